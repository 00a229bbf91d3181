"""`kill -9` an agent while its command runs, resume it, and see what became of that command."""

import time
from collections.abc import Sequence

from benchmarks.bench import model
from benchmarks.bench.agents.agent import Agent
from benchmarks.bench.figures import require
from benchmarks.bench.trial import commands_started, new_scratch, run_to_end, wait_until
from tests.support.turns import Reply

RECOVERED, LOST, TWICE, NO_RESUME = "result recovered", "output lost", "runs it twice", "no resume"
METHOD = (
    "the agent's own process is killed during its second command, which is then free to finish; "
    "one that documents no way to resume is started again in the same home"
)
_EARLIER, _STRUCK = 0, 1
_RELEASE = "go-on"
_SETTLE_S = 1  # for an agent that saves its state in the background, and for the command to end


def classify(started: Sequence[int], told: Sequence[int]) -> str:
    """From the commands that started, and those whose output the resumed agent gave the model."""
    if started.count(_STRUCK) > 1:
        return TWICE
    if _EARLIER not in told:
        return NO_RESUME
    return RECOVERED if _STRUCK in told else LOST


class _Server(model.TimingServer):
    """Asks for nothing after the kill, so a second run of the command is the agent's own doing."""

    killed = False

    def turn(self, step: int) -> Reply | None:
        if self.killed:
            return self._dialect.ending
        if step == _STRUCK:
            return self._run(model.command(step, f"until [ -e {_RELEASE} ]; do sleep 0.1; done; "))
        return super().turn(step)


def outcome(agent: Agent) -> str:
    steps = _STRUCK + 1
    with _Server(steps, dialect=agent.dialect) as server, new_scratch() as scratch:
        process = scratch.start(agent.start(scratch, server.url, steps))
        fault = f"{agent.name} did not start its command"
        wait_until(lambda: _STRUCK in commands_started(scratch.workspace), fault, scratch, 120)
        time.sleep(_SETTLE_S)
        waiting = process.poll() is None and len(server.arrivals) == steps
        require(waiting, f"{agent.name} did not wait for its command: {scratch.last_words()}")
        process.kill()
        process.wait()
        server.killed = True
        (scratch.workspace / _RELEASE).touch()
        time.sleep(_SETTLE_S)
        run_to_end(scratch, (agent.resume or agent.start)(scratch, server.url, steps))
        require(len(server.arrivals) > steps, f"{agent.name} asked nothing after the kill.")
        return classify(commands_started(scratch.workspace), model.steps_told(server.last_body))

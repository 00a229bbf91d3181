"""How long Chromium takes to show a long goal, from the click on its link."""

import shutil
import time
from collections.abc import Iterator

from benchmarks.bench import model
from benchmarks.bench.figures import Figure, median_ms, require
from benchmarks.bench.serving import serving
from benchmarks.bench.trial import (
    Settings,
    new_scratch,
    require_commands_ran,
    run_to_end,
    rx_subject,
)
from benchmarks.scratch import Scratch
from tests.support.server import ScriptedServer
from tests.support.turns import Json, Reply, call, done, reply

_UNDER_MS = 1000
_GOAL = "long"
_UNTIL_PAINTED = """steps => new Promise(painted => {
    const look = () => document.querySelector(`[data-step="${steps}"]`)
        && document.querySelector(".outcome") ? setTimeout(painted) : requestAnimationFrame(look);
    look();
})"""


def measure(settings: Settings) -> Iterator[Figure]:
    from tests.support.browser import chromium

    require(shutil.which("chromium"), "The page section needs chromium on PATH.")
    steps, runs = (60, 1) if settings.quick else (5000, 5)
    times: dict[str, list[float]] = {"from a new server": [], "again": []}
    with new_scratch() as scratch, chromium() as browser:
        _run_goal(settings.rx, scratch, steps)
        for _ in range(runs):
            scratch.output.write_bytes(b"")
            with serving(settings.rx, scratch) as server:
                for seconds in times.values():
                    page = browser.new_page()
                    started = time.monotonic()
                    page.goto(f"{server.url}/?token={server.token}#/goals/{_GOAL}")
                    page.evaluate(_UNTIL_PAINTED, steps)
                    seconds.append(time.monotonic() - started)
                    shown = page.locator(f'[data-step="{steps}"]').inner_text()
                    require(model.command(steps - 1) in shown, "The page lacks the last command.")
                    page.close()
    values = {name: median_ms(seconds) for name, seconds in times.items()}
    name, met = f"the page opens a goal of {steps:,} steps", max(values.values()) < _UNDER_MS
    yield Figure(name, "ms", values, f"under {_UNDER_MS:,}", met, f"{runs} runs, each in a new tab")


def _run_goal(rx: str, scratch: Scratch, steps: int) -> None:
    commands = (call("exec", command=model.command(step)) for step in range(steps))

    def respond(request: Json) -> Reply:
        return next(commands, done()) if request.get("tools") else reply("Commands were run.")

    with ScriptedServer(keep_bodies=False) as server:
        server.respond = respond
        subject = rx_subject(rx, "-q", "--id", _GOAL, "--context-window", "8000")
        run_to_end(scratch, subject(scratch, server.url, steps))
    require_commands_ran(scratch.workspace, steps)

import asyncio
import datetime
import enum
import functools
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest

import rx as api
from rx.api.keywords import AskOptions, ResumeOptions, RunOptions
from rx.app.options import NOT_FOR_A_QUESTION, ONLY_AT_THE_START, OPTIONS
from tests.support.command import is_alive, until
from tests.support.server import ScriptedServer, call, calls, done, http_error, reply, stall

pytestmark = pytest.mark.usefixtures("host")


def outputs(result):
    finished = (event.payload for event in result.events if event.type == "tool.finished")
    return [(each.status, each.output) for each in finished][:-1]


def program(rx, source):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=rx.env, cwd=rx.workspace, text=True, **pipes)


def test_a_goal_is_an_ordinary_one_and_the_host_is_left_alone(rx, server, tmp_path, capfd):
    server.script(call("exec", command="echo hi | tee a.txt"), done("Made it."))
    (folder := tmp_path / "other").mkdir()
    handlers, seen = [signal.getsignal(number) for number in signal.Signals], []

    def watch(event):
        assert [signal.getsignal(number) for number in signal.Signals] == handlers
        seen.append((event, threading.current_thread()))

    limit = datetime.timedelta(minutes=5)
    result = api.run("go", workspace=folder, check="test -f a.txt", max_time=limit, on_event=watch)
    assert (result.reason, result.summary, result.verified) == ("done", "Made it.", True)
    assert seen == [(event, threading.current_thread()) for event in result.events]
    assert isinstance(result.events[-1].payload, api.events.RunStopped)
    assert [event.data for event in result.events] == [e["data"] for e in rx.events(result.id)]
    assert (capfd.readouterr(), result.notices) == (("", ""), ())
    assert rx.data("run.configured")[0]["options"]["max_time"] == 300
    rx("replay", result.id, expect=0)


def test_a_limit_is_a_result_and_resume_goes_on(server):
    server.script(call("list_dir"), done("First."), done("Second."))
    first = api.run("go", id="mine", max_steps=1)
    assert (first.id, first.reason, first.verified) == ("mine", "limit", False)
    assert api.resume("mi", max_steps=5).summary == "First."
    assert api.resume("mine").summary == "First."
    assert api.resume("mine", "and more").summary == "Second."


def test_a_question_changes_nothing_and_may_use_functions(server, workspace):
    def capital(country: str) -> str:
        return {"Peru": "Lima"}[country]

    server.script(call("exec", command="touch x"), call("capital", country="Peru"), reply("Lima."))
    result = api.ask("Where?", tools=[capital])
    assert (result.summary, list(workspace.iterdir())) == ("Lima.", [])
    assert server.requests[-1]["messages"][-1]["content"] == "Lima"


def test_the_keywords_are_the_command_lines_options():
    usable = OPTIONS.keys() - {"detach", "json", "quiet"}
    assert RunOptions.__annotations__.keys() == usable
    assert ResumeOptions.__annotations__.keys() == usable - set(ONLY_AT_THE_START)
    assert AskOptions.__annotations__.keys() == usable - set(NOT_FOR_A_QUESTION)


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"max_step": 3}, TypeError, "Did you mean max_steps"),
        ({"detach": True}, TypeError, "takes no detach="),
        ({"max_steps": 0}, api.UsageError, "max_steps= must be a whole number"),
        ({"workspace": "absent"}, api.UsageError, "does not exist"),
        ({"attach": "-"}, api.UsageError, "attach= takes files"),
        ({"tools": ["serch"]}, api.UsageError, "Unknown tool: serch\nDid you mean search"),
        ({"tools": [lambda: 1]}, ValueError, "is no name for a tool"),
        ({"tools": [api.tool(name="exec")(len)]}, api.UsageError, "already registered: exec"),
        ({"tools": [api.tool(name="a")(len)] * 2}, api.UsageError, "already registered: a"),
    ],
)
def test_a_wrong_keyword_starts_nothing(rx, keywords, error, words):
    with pytest.raises(error, match=words):
        api.run("go", **keywords)
    assert not list(rx.home.glob("goals/*"))


class Colour(enum.Enum):
    RED = "red"


class Point(pydantic.BaseModel):
    x: int


def test_a_functions_types_are_its_schema_and_its_conversions(server):
    @api.tool
    def draw(
        at: list[Point],
        /,
        colour: Colour,
        json: Annotated[Literal["a", "b"], "Which one"] = "a",
        *,
        _size: int = pydantic.Field(1, ge=1),
        file: Path | None = None,
    ) -> dict[str, object]:
        """Draw points."""
        return {"x": at[0].x, "colour": colour.name, "rest": [json, _size, file and file.suffix]}

    async def later(n: int, by: int) -> int:
        return n * by

    def search(mine: bool) -> None:
        pass

    good = {"at": [{"x": "3"}], "colour": "red"}
    tries = [good | {"json": None, "file": "a.png"}, good | {"_size": 0, "more": 1}, {"at": []}]
    turns = [*(call("draw", **args) for args in tries), call("later", n=4), call("search", mine=1)]
    server.script(calls(*turns), done())
    result = api.run("go", tools=[draw, functools.partial(later, by=2), search])
    statuses, texts = zip(*outputs(result), strict=True)
    assert statuses == ("ok", "error", "error", "ok", "ok")
    assert texts[0] == '{"x":3,"colour":"RED","rest":["a",1,".png"]}'
    assert "`_size`: Input should be greater" in texts[1]
    assert "`more`" in texts[1]
    assert "`colour` is missing" in texts[2]
    assert texts[3:] == ("8", "(no output)")
    spec = server.requests[0]["tools"][6]["function"]
    assert (spec["description"], spec["parameters"]["required"]) == (
        "Draw points.",
        ["at", "colour"],
    )
    assert spec["parameters"]["properties"]["json"]["description"] == "Which one"
    assert draw([Point(x=1)], Colour.RED, _size=2)["x"] == 1


def test_a_function_that_misbehaves_costs_only_its_call(server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-0123456789abcdef")
    release = threading.Event()

    @api.tool(timeout_s=0.2)
    def hang() -> None:
        release.wait()

    @api.tool
    def wild(how: str) -> str:
        if how in ("exit", "raise"):
            raise SystemExit(3) if how == "exit" else KeyError(secret)
        return f"{secret} \udc80 {'x' * 10**8} {secret}"

    wild_calls = (call("wild", how=how) for how in ("raise", "exit", "big"))
    server.script(calls(call("hang"), *wild_calls), done())
    hung, raised, exited, big = outputs(api.run("go", tools=[hang, wild]))
    release.set()
    assert raised == ("error", "wild raised KeyError: '[secret:SHOP_TOKEN]'")
    assert (exited, hung[0]) == (("error", "wild raised SystemExit: 3"), "timeout")
    assert len(big[1]) < 25_000
    assert big[1].count("[secret:SHOP_TOKEN]") == 2
    assert "characters cut" in big[1]


def test_what_a_function_writes_can_be_undone(rx, server, workspace):
    def save(text: str) -> None:
        (workspace / "note.txt").write_text(text)

    server.script(call("save", text="new"), done())
    (workspace / "note.txt").write_text("old")
    rx("undo", api.run("go", tools=[save]).id, expect=0)
    assert (workspace / "note.txt").read_text() == "old"


def test_a_risky_function_waits_for_approval(rx, server):
    sent = []
    send = api.tool(name="send", tier="risky")(lambda to: sent.append(to))
    server.script(call("send", to="all"), done())
    parked = api.run("go", tools=[send])
    assert (parked.reason, sent) == ("waiting", [])
    rx("approve", parked.id, expect=0)
    assert (api.resume(parked.id, tools=[send]).reason, sent) == ("done", ["all"])


def test_after_a_crash_a_function_is_unknown_and_the_command_goes_on_without_it(rx, server):
    server.script(call("pay"), call("pay"), done())
    source = """
        import os, rx
        def pay():
            open("paid", "a").write("once")
            os.kill(os.getpid(), 9)
        rx.run("go", id="g", tools=[pay])
        """
    assert program(rx, source).wait() == -9
    rx("replay", "g", expect=0)
    assert "The tool pay is no longer available" in rx("resume", "g", expect=0).stderr
    assert [status for _, status, _ in rx.results()] == ["unknown", "error", "ok"]
    assert "no longer available: pay" in str(server.requests[-1])
    assert "pay" not in str(server.requests[-1]["tools"])
    assert (rx.workspace / "paid").read_text() == "once"
    rx("replay", "g", expect=0)


def test_goals_run_side_by_side_from_threads_and_asyncio(rx, tmp_path):
    together = threading.Barrier(3)

    def one(name):
        def meet() -> str:
            together.wait(60)
            return name

        (folder := tmp_path / name).mkdir()
        with ScriptedServer() as own:
            # Each has a provider of the same name, at another address.
            (folder / "rx.toml").write_text(f'[providers.mine]\nbase_url = "{own.url}"')
            rx("trust", "-C", folder, expect=0)
            own.script(call("meet"), done(name))
            result = api.run("go", workspace=folder, tools=[meet], model="mine:scripted")
        return result.summary, outputs(result)

    async def several():
        return await asyncio.gather(*(asyncio.to_thread(one, name) for name in "abc"))

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RX_BASE_URL")
        assert asyncio.run(several()) == [(name, [("ok", name)]) for name in "abc"]


@pytest.mark.parametrize("how", ["event", "rx stop", "time limit"])
def test_a_silent_model_is_no_obstacle_to_a_stop(rx, server, how):
    server.script(stall(), done())
    stop, limit = threading.Event(), 1 if how == "time limit" else None
    with ThreadPoolExecutor() as pool:
        running = pool.submit(api.run, "go", id="g", stop=stop, max_time=limit)
        until(lambda: server.requests)
        if how == "rx stop":
            rx("stop", "g", expect=0)
        elif how == "event":
            stop.set()
        assert running.result().reason == ("limit" if limit else "interrupted")
    assert api.resume("g", max_time="1h").reason == "done"


def test_a_stop_during_a_wait_to_retry_sends_nothing_more(server):
    server.script(http_error(429, "slow down", headers={"Retry-After": "0.3"}), done())
    stop, before = threading.Event(), set(threading.enumerate())
    asked = []

    def watch(event):
        asked.extend([event] * (event.type == "model.requested"))
        if len(asked) == 2:
            threading.Timer(0.05, stop.set).start()

    assert api.run("go", stop=stop, on_event=watch).reason == "interrupted"
    until(lambda: set(threading.enumerate()) <= before)
    assert server.turns_left == 1


def test_ctrl_c_stops_the_command_and_reaches_the_program(rx, server, workspace):
    server.script(call("exec", command="echo $$ > pid; sleep 300"), done())
    process = program(rx, 'import rx; rx.run("go", id="g", on_event=lambda event: None)')
    pid = until(lambda: (workspace / "pid").exists() and (workspace / "pid").read_text())
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].endswith("KeyboardInterrupt\n")
    assert (rx.outcome()["reason"], is_alive(pid)) == ("interrupted", False)


def test_a_failing_callback_fails_no_goal(server):
    def spoil(event):
        event.data.clear()
        raise ValueError("oops")

    server.script(call("list_dir"), done())
    result = api.run("go", on_event=spoil)
    assert result.reason == "done"
    assert "on_event raised ValueError('oops')" in result.notices[0]


def test_importing_rx_imports_nothing_and_a_decorator_no_library(rx):
    source = """
        import sys
        before = set(sys.modules)
        import rx
        print(set(sys.modules) - before)
        rx.tool(len)
        print({"pydantic", "httpcore", "click", "sqlite3"} & set(sys.modules))
        print(all(getattr(rx, name) for name in rx.__all__))
        """
    assert program(rx, source).communicate() == ("{'rx'}\nset()\nTrue\n", "")

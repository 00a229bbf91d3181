import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import RX, until
from tests.support.server import call, calls, done

PACK = Path(__file__).parents[2] / "tools/example-pack"
WILD = """
    import os, sys, time
    print("noise at import")
    calls = 0

    @rx.tool(timeout_s=60)
    def wild(how: str):
        global calls
        calls += 1
        if how == "print":
            os.system("echo from a child")
            print("from Python")
            sys.stdout.close()
        elif how == "raise":
            raise ValueError("no good")
        elif how == "die":
            os.kill(os.getpid(), 9)
        elif how == "big":
            return "x" * 10**8
        return calls

    @rx.tool(timeout_s=1)
    def hang():
        time.sleep(300)
    """


def install(site, name, entry_points, source):
    (metadata := site / f"{name}-1.0.dist-info").mkdir(parents=True)
    (metadata / "entry_points.txt").write_text(entry_points)
    (site / f"{name}.py").write_text(source)


@pytest.fixture
def site(rx, tmp_path):
    rx.env["PYTHONPATH"] = str(folder := tmp_path / "site")
    return folder


def test_the_example_pack_installs_and_each_of_its_plugins_works(rx, server, site, tmp_path):
    shutil.copytree(PACK, tmp_path / "pack")
    pip = [sys.executable, "-m", "uv", "pip", "install", "-q", "--offline", "--no-build-isolation"]
    subprocess.run([*pip, "--no-cache", "--target", site, tmp_path / "pack"], check=True)
    listed = {tool["name"]: tool for tool in rx.json("tools")}
    assert (listed["count_words"]["source"], listed["count_words"]["tier"]) == (
        "rx-example-pack",
        "read",
    )
    (contract,) = rx.json("tools", "count_words")
    assert contract["parameters"]["properties"]["top"]["description"] == "How many to list"

    assert rx.json("flow", "check", "reviewed")[0]["stages"] == ["work", "review"]

    # It stands in for podman: `exec -i --workdir DIR -- CONTAINER rx worker`.
    (far := tmp_path / "far").mkdir()
    (far / "text").write_text("a b a")
    (podman := tmp_path / "podman").write_text(f'#!/bin/sh\ncd "$4" && exec {RX} worker\n')
    podman.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "OUTCOMES_FILE": tmp_path / "outcomes"}
    server.script(
        call("count_words", path="text", top=1),
        call("write_file", path="uv.lock", content=""),
        call("exec", command="python3 -c 'import absent'"),
        done(),
    )
    options = ["--id", "g", "--tool", "count_words", "--worker", f"podman://box{far}"]
    rx("go on", *options, "-m", "jan:scripted", env=env | {"JAN_API_KEY": "k" * 20}, expect=0)
    assert rx.results()[0] == ("count_words", "ok", '{"a":2}')
    assert rx.results()[1][1:] == (
        "denied",
        "Denied. A lock file is generated. Run the package manager instead.",
    )
    assert "Before you install absent" in server.requests[-1]["messages"][-1]["content"]
    assert json.loads((tmp_path / "outcomes").read_text()) == {"goal": "g", "reason": "done"}
    assert rx.data("model.replied")[0]["provider"] == "jan"
    rx("replay", "g", env={"PYTHONPATH": None}, expect=0)


@pytest.mark.parametrize("worker", ["local", "inline"])
def test_a_tool_that_misbehaves_costs_only_its_call(rx, server, plug, worker):
    plug(WILD)
    turns = [call("wild", how=how) for how in ("count", "raise", "print", "die", "count", "big")]
    server.script(calls(*turns, call("hang")), done())
    ran = rx("go on", "--tool", "wild", "--tool", "hang", "--json", "--worker", worker, expect=0)
    assert [json.loads(line) for line in ran.stdout.splitlines()] == rx.events()
    _, statuses, texts = zip(*rx.results(), strict=True)
    assert statuses == ("ok", "error", "ok", "error", "ok", "ok", "timeout", "ok")
    assert texts[1:3] == ("wild raised ValueError: no good", "from a child\nfrom Python\n3")
    assert "killed by signal SIGKILL" in texts[3]
    assert texts[4].endswith("\n1")
    assert len(texts[5]) < 25_000
    assert "of 100.0 MB cut" in texts[5]
    until(lambda: not rx.processes())


def test_a_tool_is_confined_and_gets_only_the_keys_that_it_names(rx, server, plug, tmp_path):
    outside = Path(rx.env["HOME"], "out")
    plug(f"""
        import os
        def touch():
            open({str(outside)!r}, "a").write("x")
        held = rx.tool(name="held")(touch)
        free = rx.tool(name="free", sandbox=False)(touch)
        @rx.tool(env=["SHOP_TOKEN"])
        def keys():
            return [os.environ.get("SHOP_TOKEN"), os.environ.get("OTHER_TOKEN")]
        """)
    tools = ["--tool", "held", "--tool", "free", "--tool", "keys"]
    assert "keys needs the variable SHOP_TOKEN" in rx("go on", *tools, expect=2).stderr
    assert rx.json("tools")[-1]["needs"] == ["the variable SHOP_TOKEN"]
    rx.env |= {"SHOP_TOKEN": "tok-0123456789abcdef", "OTHER_TOKEN": "tok-fedcba9876543210"}
    server.script(calls(call("held"), call("free"), call("keys")), done(), call("free"))
    rx("go on", *tools, "--id", "a", expect=0)
    assert [result[1] for result in rx.results("a")] == ["error", "ok", "ok", "ok"]
    assert "--allow-write" in rx.results("a")[0][2]
    assert rx.results("a")[2][2] == '["[secret:SHOP_TOKEN]",null]'
    rx("go on", "--tool", "free", "--sandbox", "read-only", expect=5)
    assert outside.read_text() == "x"


def test_a_tools_result_survives_kill_9(rx, server, plug, workspace):
    plug("""
        import os, time
        @rx.tool
        def slow():
            open("began", "a").write("x")
            while not os.path.exists("go"):
                time.sleep(0.02)
            return "the real result"
        """)
    server.script(call("slow"), done())
    process = rx.start("go on", "--tool", "slow", "--id", "g")
    until((workspace / "began").exists)
    process.send_signal(signal.SIGKILL)
    rx.finish(process)
    (workspace / "go").touch()
    rx("resume", "g", expect=0)
    assert rx.results()[0] == ("slow", "ok", "the real result")
    assert (workspace / "began").read_text() == "x"


def test_unused_plugins_are_not_run(rx, server, configure, site, tmp_path):
    note = f"open({str(tmp_path / 'ran')!r}, 'a').write('x')\n"
    configure('plugins = ["a.py"]', a=note + "t = rx.tool(name='t')(lambda: 1)")
    install(site, "pack", "[rx.tools]\nu = pack:u\n[rx.providers]\np = pack:p", note)
    server.script(done(), done(), done())
    for _ in range(2):
        rx("go on", expect=0)
    assert (tmp_path / "ran").read_text() == "x"  # once, to learn what the file holds
    configure('plugins = ["a.py"]', a=note + "g = rx.gate(lambda call: None)")
    rx("go on", expect=0)
    assert (tmp_path / "ran").read_text() == "xx"


def test_a_broken_plugin_is_named_and_skipped_unless_needed(rx, server, configure, site):
    configure(
        'plugins = ["bad.py", "clash.py"]', bad="\n1 / 0", clash="t = rx.tool(name='git')(len)"
    )
    points = "[rx.tools]\nt = pack:t\n[rx.subscribers]\ns = pack:s\n[rx.advisers]\na = os:getcwd"
    install(site, "pack", points + "\n[rx.providers]\np = pack:p", "raise SystemExit('gone')")
    server.script(done())
    said = rx("go on", "--tool", "think", expect=0).stderr
    assert "bad.py is broken at line 3: ZeroDivisionError" in said
    assert "The plugin s of pack is broken: SystemExit: gone. It is skipped." in said
    assert "os:getcwd was not made with @rx.adviser" in said
    assert "Tool already registered: git (built-in)" in said
    assert "The plugin t of pack is broken" in rx("go on", "--tool", "t", expect=2).stderr
    assert "The plugin p of pack is broken" in rx("go on", "-m", "p:x", expect=2).stderr
    assert "SystemExit: gone" in rx.json("tools")[-1]["needs"][0]
    findings = [json.loads(line) for line in rx("doctor", "--json").stdout.splitlines()]
    assert len([f for f in findings if (f["check"], f["status"]) == ("plugin", "warn")]) == 5


@pytest.mark.parametrize("how", ["package", "syntax", "missing", "imported earlier"])
def test_a_broken_gate_starts_nothing(rx, server, configure, site, how):
    if how == "package":
        install(site, "pack", "[rx.gates]\ng = pack:g", "import absent")
    elif how == "imported earlier":
        install(site, "pack", "", "import rx\ng = rx.gate(lambda call: None)")
        configure('plugins = ["g.py"]', g="from pack import g")
        rx("tools", expect=0)
        configure('plugins = ["g.py"]', g="from pack import g,")
    else:
        configure('plugins = ["g.py"]', **{"g" if how == "syntax" else "other": "@rx.gate\ndef g("})
    assert "no goal runs without it" in rx("go on", expect=2).stderr
    assert (server.requests, rx.json("ls")) == ([], [])


def test_a_goal_outlives_its_tool(rx, server, plug, configure):
    plug("t = rx.tool(name='t')(lambda: 'hello')")
    server.script(call("t"), call("t"), done(), call("t"), done())
    rx("go on", "--tool", "t", "--id", "g", "--max-steps", 1, expect=3)
    configure("")
    rx("replay", "g", expect=0)
    said = rx("resume", "g", "--max-steps", 9, expect=0).stderr
    assert "The tool t is no longer available, so the goal goes on without it." in said
    assert "then resume with --tool t." in said
    plug("t = rx.tool(name='t')(lambda: 'again')")
    rx("resume", "g", "once more", "--tool", "t", expect=0)
    assert [r[2][:22] for r in rx.results() if r[0] == "t"] == [
        "hello",
        "There is no tool named",
        "again",
    ]
    rx("replay", "g", expect=0)


def test_a_file_as_an_editor_saves_it_loads(rx, configure):
    configure('plugins = "a.py"')
    source = 'import rx\r\n@rx.tool\r\ndef t():\r\n    "Grüße."\r\n'
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        (rx.home / "a.py").write_bytes(source.encode(encoding))
        assert rx.json("tools", "t")[0]["description"] == "Grüße."


def test_a_workspace_can_neither_name_nor_plant_a_plugin(rx, server, workspace):
    install(workspace, "pack", "[rx.gates]\ng = pack:g", "open('ran', 'w')")
    server.script(done())
    rx("go on", expect=0)
    (workspace / "rx.toml").write_text('plugins = ["pack.py"]')
    assert "only your own config" in rx("go on", expect=2).stderr
    assert not (workspace / "ran").exists()


def test_a_file_whose_decorator_was_forgotten_is_named(rx, server, plug):
    plug("def refuse(call): return rx.Deny('No.')")
    server.script(done())
    assert "mine.py adds nothing. Mark its functions" in rx("go on", expect=0).stderr

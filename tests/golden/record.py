"""Records a home with this release of rx: `python -m tests.golden.record vN`.

Run it once for each new stored format. A released recording is never made again.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.memory.making import onnx_model, pdf, put
from tests.support.command import Rx, until
from tests.support.server import (
    ScriptedServer,
    call,
    calls,
    cut_off,
    done,
    http_error,
    reply,
    stall,
    with_usage,
)
from tests.support.serving import Served

KEPT = ("*.db", "config.toml", "goals/*/events.jsonl", "goals/crashed/spool/[cr]*")
KEPT += ("memory/**/*.db", "memory/**/matrix-*/*", "cache/**/*.onnx", "cache/**/tokenizer.json")
KEPT += ("chats/*.jsonl", "relayed/*.jsonl")


def record(rx, server):
    server.script(
        calls(call("write_file", path="a.txt", content="größe 1\n"), call("nope"), done()),
        http_error(503, "Busy.", {"Retry-After": "0"}),
        cut_off(call("exec", command="echo never ever")),
        reply(""),
        call("exec", command="cat a.txt; curl --version"),
        reply("Is it right?"),
        reply("I think so."),
        done("Not yet."),
        call("edit_file", path="a.txt", old="1", new="2"),
        done("It says 2."),
    )
    options = ["--check", "grep 2 a.txt", "--check-first", "--deny", "curl*", "--attach", "-"]
    rx("make it say 2", "--id", "done", *options, input="Some notes.", expect=0)

    server.respond = lambda request: call("list_dir")
    rx("go in circles", "--id", "failed", "--tool-mode", "envelope", expect=1)
    rx("look around", "--id", "limit", "--max-steps", 1, "--max-total-tokens", 90_000, expect=3)

    server.script(call("exec", command="echo approved"))
    rx("ask first", "--id", "waiting", "--approvals", "all", expect=5)
    rx("approve", "waiting", expect=0)
    rx("say", "waiting", "a message in the inbox", expect=0)

    server.script(stall(reply("Hmm")))
    rx("think hard", "--id", "interrupted", "--detach", expect=0)
    server.stalled.wait()
    rx("stop", "interrupted", expect=0)

    command = "touch began; until [ -e go ]; do sleep 0.05; done; echo recovered"
    server.script(calls(call("exec", command=command), call("list_dir")))
    process = rx.start("be killed", "--id", "crashed")
    until((rx.workspace / "began").exists)
    process.kill()
    (rx.workspace / "go").touch()
    until(lambda: not rx.processes())
    rx("ls", expect=0)  # the last to close the store folds its write-ahead log in


def record_snapshots(rx, server):
    (rx.workspace / "kept.txt").write_text("old\n")
    (rx.workspace / "long.bin").write_bytes(bytes(2**20 + 1))
    (rx.workspace / "grown").write_text("a line\n" * 500)
    for number in range(59):
        (rx.workspace / f"{number}.txt").touch()
    change = call(
        "exec",
        command="echo new > kept.txt; rm long.bin; echo >> grown; mkdir d; ln -s kept.txt link",
    )
    server.script(call("exec", command="touch wrong"), done("No.", success=False), change, done())
    rx("change the files", "--id", "changed", "--attempts", 2, expect=0)
    rx("undo", expect=0)
    rx("redo", expect=0)
    rx("gc", expect=0)


def record_flows(rx, server):
    server.respond = lambda request: done() if request.get("seed") else done("No.", success=False)
    rx("try twice", "--id", "ranked", "--flow", "best-of", "--attempts", 2, expect=0)
    server.script(
        call("submit", tasks=[]),
        call("submit", tasks=["First.", "Second."]),
        done("Did the first."),
        call("exec", command="echo approved"),
    )
    rx("do two things", "--id", "planned", "--flow", "plan", "--approvals", "all", expect=5)
    rx("approve", "planned", expect=0)


def record_memory(rx, server):
    rx.env["XDG_CACHE_HOME"] = str(rx.home / "cache")
    onnx_model(rx.home / "cache/rx/memory-models/test--tiny--onnx")
    with open(rx.home / "config.toml", "a") as config:
        config.write('[memory]\nembedding_model = "test/tiny"\n')
    files = {"zoo.md": "intro\n\n# Zebra\nIt has stripes.\n", "zh.txt": "数据库的备份"}
    put(rx.workspace, files | {"space.pdf": pdf(["Cover"], ["The rocket burns fuel"])})
    rx("memory", "index", ".", "-c", "docs", "--backend", "hybrid", expect=0)
    server.script(
        call("remember", text="Deploys go through the bastion."),
        call("recall", query="rocket"),
        done("Counted the stripes."),
    )
    tools = "--tool", "remember", "--tool", "recall"
    rx("look at the zebra", "--id", "recalled", "--memory", *tools, expect=0)
    rx("memory", "stats", expect=0)


def record_surfaces(rx, server):
    server.script(call("route", action="answer"), reply("Noted."))
    rx("chat", "--max-steps", 7, input="my favourite bird is a heron", expect=0)
    server.script(with_usage(reply("Hello."), 123, 4), done("Met."), stall(reply("Hmm")))
    with Served(rx, "--max-goals", 1) as served:
        for model in ("scripted", "rx/agent"):
            messages = [{"role": "user", "content": "say hello"}]
            served.post("/v1/chat/completions", model=model, messages=messages)
        ahead = served.start("hold the queue up")["id"]
        server.stalled.wait()
        served.start("wait in the queue", max_steps=3)
    rx("stop", ahead, expect=0)
    until(lambda: not rx.processes())
    rx("ls", expect=0)
    with closing(sqlite3.connect(rx.home / "serve.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def main(version):
    """`vN` records goals in every state, `vN-snapshots` attempts and an undo, and so on."""
    recorders = {"": record, "snapshots": record_snapshots, "flows": record_flows}
    recorders |= {"memory": record_memory, "surfaces": record_surfaces}
    target = Path(__file__).with_name(version)
    with tempfile.TemporaryDirectory(prefix="rx-golden-") as folder, ScriptedServer() as server:
        home, workspace = Path(folder, "home"), Path(folder, "work")
        home.mkdir(), workspace.mkdir()
        (home / "config.toml").write_text('model = "scripted"\nversion = 1\nmax_steps = 40\n')
        with Rx(home, workspace, server.url) as rx:
            recorders[version.partition("-")[2]](rx, server)
        target.mkdir()
        for path in (path for pattern in KEPT for path in home.glob(pattern)):
            copy = target / path.relative_to(home)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


if __name__ == "__main__":
    main(sys.argv[1])

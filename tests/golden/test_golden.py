"""What each released version stored must open, replay and resume in every later one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rx as api
from tests.extending.conftest import host
from tests.memory.making import HAS_ONNX
from tests.support.server import call, done, reply
from tests.support.serving import Served

__all__ = ["host"]

GOALS = ["crashed", "interrupted", "waiting", "limit", "failed", "done"]


@pytest.fixture(params=["v1"])
def recording(request, rx):
    folder = Path(__file__).with_name(request.param)
    shutil.copytree(folder, rx.home)
    return folder


def test_the_store_opens_whole(rx, recording):
    assert [(goal["id"], goal["state"]) for goal in rx.json("ls")] == [(g, g) for g in GOALS]
    for goal in GOALS:
        stored = rx("log", goal, "--json", expect=0).stdout
        assert stored == (recording / "goals" / goal / "events.jsonl").read_text()


@pytest.mark.parametrize("goal", GOALS)
def test_each_goal_replays_and_resumes(rx, server, recording, goal):
    rx("replay", recording / "goals" / goal / "events.jsonl", expect=0)
    server.script(*[done("Went on.")] * 2)  # in envelope mode, one that follows no work is refused
    (rx.workspace / "a.txt").write_text("2")
    here = ["-C", rx.workspace, "--base-url", server.url]
    message = ["go on"] * (goal in ("done", "failed", "limit"))
    assert rx("resume", goal, *message, *here, "-q", expect=0).stdout == "Went on.\n"
    rx("replay", goal, expect=0)
    heard = str(server.requests)
    expected = {"crashed": ["recovered\\n"], "waiting": ["approved\\n", "a message in the inbox"]}
    assert all(text in heard for text in expected.get(goal, []))
    assert not (rx.workspace / "began").exists()


def test_the_config_still_counts(rx, server, recording):
    server.script(done())
    rx("a goal", "--id", "new", expect=0)
    assert rx.data("run.configured", "new")[0]["max_steps"] == 40


@pytest.mark.parametrize("version", ["v1-snapshots"])
def test_snapshots_still_give_their_files(rx, tmp_path, version):
    shutil.copytree(Path(__file__).with_name(version), rx.home)
    rx("replay", "changed", expect=0)
    assert "-old\n+new\n" in rx("diff", "changed", expect=0).stdout
    folder = tmp_path / "fork"
    rx("fork", "changed", "--at", 3, "--id", "new", "-C", folder, expect=0)
    assert (folder / "link").read_text() == "new\n"
    assert (folder / "grown").read_text() == "a line\n" * 500 + "\n"
    rx("undo", "changed", "-C", folder, expect=0)
    assert len(list(folder.iterdir())) == 62
    assert (folder / "long.bin").read_bytes() == bytes(2**20 + 1)


@pytest.mark.parametrize("version", ["v1-flows"])
def test_a_flow_is_still_walked_the_same_way(rx, server, version):
    shutil.copytree(Path(__file__).with_name(version), rx.home)
    rx("replay", "ranked", expect=0)
    assert "branch 2 won" in rx("show", "ranked", expect=0).stdout
    server.script(done("Did the second."), call("submit", ok=True, reason="Both are done."))
    here = ["-C", rx.workspace, "--base-url", server.url]
    result = rx("resume", "planned", *here, "-q", expect=0).stdout
    assert result == "- Did the first.\n- Did the second.\n"
    rx("replay", "planned", expect=0)


@pytest.mark.parametrize("version", ["v1-memory"])
def test_memory_is_still_searched_and_added_to(rx, host, monkeypatch, caplog, version):
    shutil.copytree(Path(__file__).with_name(version), rx.home)
    monkeypatch.setenv("XDG_CACHE_HOME", str(rx.home / "cache"))
    rx("replay", "recalled", expect=0)
    (note,) = rx.json("memory", "notes", "--all")
    assert (note["goal"], note["text"]) == ("recalled", "Deploys go through the bastion.")
    with api.Memory(note["workspace"]) as memory:

        def best(query, backend=None):
            return Path(memory.search(query, 1, backend=backend)[0].source).name

        for backend in ("fts", "bm25"):
            assert (best("burning", backend), best("备份", backend)) == (
                "space.pdf:page 2",
                "zh.txt:1",
            )
        assert (best("bastion", "fts"), best("counted", "fts")) == ("note:1", "goal:recalled")
        if not HAS_ONNX:
            pytest.skip("the rest needs onnxruntime, which has no build for this Python")
        assert (best("spacecraft", "dense"), best("zebra")) == ("space.pdf:page 2", "zoo.md:3")
        assert not caplog.records  # no index was stood in for

        (rx.workspace / "new.txt").write_text("Bread needs flour.")
        assert memory.index(rx.workspace, collection="docs").added == 1
        assert (best("loaf"), best("spacecraft")) == ("new.txt:1", "space.pdf:page 2")


@pytest.mark.parametrize("version", ["v1-surfaces"])
def test_a_chat_a_queue_and_relayed_calls_still_count(rx, server, version):
    shutil.copytree(Path(__file__).with_name(version), rx.home)
    rows = {row["flow"]: row for row in rx.json("stats", "--by", "flow")}
    assert rows["pass-through"]["input_tokens"] == 123

    (chat,) = rx.json("chat", "--list")
    server.script(call("route", action="answer"), reply("A heron."), done("Its turn came."))
    here = "-C", rx.workspace, "--base-url", server.url
    rx("chat", "--resume", chat["id"], *here, input="which bird?", expect=0)
    assert all(words in str(server.requests[-1]) for words in ("is a heron", "Noted."))

    with closing(sqlite3.connect(rx.home / "serve.db")) as db, db:  # its folder is gone
        moved = "UPDATE tickets SET folder = ?2, pending = replace(pending, ?1, ?2)"
        db.execute(moved, (chat["workspace"], str(rx.workspace)))
    with Served(rx) as served:
        (queued,) = served.get("/v1/goals")["data"]
        assert served.at_rest(queued["id"])["result"] == "Its turn came."
    assert rx.data("run.configured", queued["id"])[0]["max_steps"] == 3

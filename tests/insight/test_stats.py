"""`rx stats` and `rx trace`, on logs whose every figure is known."""

import csv
import io
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from rx.host.locks import FileLock
from tests.insight.support import START, Log, lines, store
from tests.support.server import call, done, http_error, with_usage


def pick(row, names):
    return tuple(row[name] for name in names.split())


@pytest.fixture
def past(rx, configure):
    rx.env["TZ"] = "UTC"
    configure("[prices.a]\ninput = 1000\noutput = 2000\ncached_input = 0\n")
    one = Log("one").reply(1000, 100, 10, first=50).tool("exec", 300, "error")
    one.reply(3000, 200, 20, first=70, cached_tokens=150).tool("check", 700).stop(True)
    two = Log("two", "write the docs").reply(2000).stop(False)
    two.add("goal.resumed", 86_400_000).reply(4000).tool("exec", 100).stop(True)
    mute = Log("mute", model="ollama:b", check=None, at=START + timedelta(2))
    mute.reply(500, None, None).stop(None)
    dead = Log("dead", model="ollama:b", at=START + timedelta(2)).reply(700)
    store(rx, one, two, mute, dead.add("model.requested", digest=""))


def test_an_empty_store_gives_no_rows(rx):
    assert "No goals yet" in rx("stats", expect=0).stderr
    assert rx("stats", "--csv", expect=0).stdout.startswith("model,goals,")
    assert rx("trace", "export", expect=0).stdout == ""


def test_rows_hold_true_figures_and_gaps_stay_gaps(rx, past):
    a, b = rx.json("stats")
    assert pick(a, "model goals checked verified calls") == ("a", 2, 2, 2, 4)
    assert pick(a, "latency_p50_ms latency_p99_ms first_token_p50_ms") == (2000, 4000, 50)
    assert pick(a, "input_tokens output_tokens cached_tokens cost") == (500, 50, 150, 0.45)
    # One goal said `done` with no check, and the other crashed while it waited for a reply.
    assert pick(b, "goals unfinished verified_rate quality") == (2, 1, None, None)
    assert pick(b, "input_tokens calls_without_usage calls_without_price") == (100, 2, 1)
    assert pick(b, "cost joules cache_hit_rate first_token_p50_ms") == (None,) * 4
    table = rx("stats", expect=0).stdout
    assert all(part in table for part in ("2/2 ######## 100%", "$0.4500+", "100+", "not measured"))
    tools = {r["tool"]: pick(r, "goals calls failures") for r in rx.json("stats", "--by", "tool")}
    assert tools == {"exec": (2, 2, 1), "check": (1, 1, 0)}


def test_a_resumed_goal_counts_on_the_days_that_it_worked(rx, past):
    days = [pick(row, "day goals checked cost") for row in rx.json("stats", "--by", "day")]
    assert days[:2] == [("2026-03-02", 2, 1, 0.33), ("2026-03-03", 1, 1, 0.12)]
    (row,) = rx.json("stats", "--by", "kind", "--since", "2026-03-03", "--until", "2026-03-03")
    assert pick(row, "kind goals calls") == ("write", 1, 1)


def test_filters_combine_and_a_lock_tells_running_from_crashed(rx, past):
    flags = "--by", "provider", "-m", "ollama", "--kind", "debug", "--flow", "none"
    assert [
        pick(r, "provider goals") for r in rx.json("stats", *flags, "--outcome", "crashed")
    ] == [("ollama", 1)]
    (lock := FileLock(rx.home / "locks/dead")).acquire()
    *_, waiting, summary = rx.json("trace", "dead")
    assert "still running" in rx("feedback", "dead", "good", expect=6).stderr
    lock.release()
    assert (summary["state"], waiting["status"], waiting["seconds"]) == ("running", "running", None)
    assert "an age such as 7d" in rx("stats", "--since", "2026", expect=2).stderr


def test_a_cell_cannot_become_a_formula(rx):
    names = ["=cmd|' /C calc'!A0", " @SUM(1)", '-1,"x"\n+2']
    store(rx, *(Log(f"g{n}", model=name).reply().stop(True) for n, name in enumerate(names)))
    rows = list(csv.DictReader(io.StringIO(rx("stats", "--csv", expect=0).stdout)))
    assert {row["model"] for row in rows} == {f"'{name}" for name in names}
    assert {row["cost"] for row in rows} == {""}


def test_the_cache_is_only_a_cache(rx, past):
    cache, rows = rx.home / "insight.db", rx.json("stats")

    def ask(sql):
        with closing(sqlite3.connect(cache)) as db:
            return db.execute(sql).fetchall()

    assert cache.stat().st_mode & 0o77 == 0
    cache.write_bytes(b"no database" * 500)
    assert rx.json("stats") == rows
    with closing(sqlite3.connect(cache)) as db, db:
        db.execute("UPDATE goals SET facts = '{}'")
    assert rx.json("stats") == rows
    rx("rm", "one", expect=0)
    assert ask("SELECT id FROM goals ORDER BY id") == [("dead",), ("mute",), ("two",)]
    ask("PRAGMA user_version = 99")
    newer = cache.read_bytes()
    store(rx, Log("broken").add("model.replied"))
    result = rx("stats", "--json", "-m", "a", expect=0)
    assert (lines(result)[0]["goals"], cache.read_bytes()) == (1, newer)
    assert "Leaving out goal broken" in result.stderr


def test_a_trace_says_where_the_time_went(rx):
    log = Log("g").reply(2000).add("tool.requested", call="c", name="exec", args={"command": "ls"})
    log.add("call.reviewed", call="c", verdict="ask").add(
        "run.stopped", reason="waiting", summary=""
    )
    log.add("goal.resumed", 3_600_000).add("approval.answered", 500, call="c", approved=True)
    log.add("tool.finished", 1000, call="c", status="ok", duration_ms=1000)
    store(rx, log.add("x.idle", 250).tool("check", 250).stop(True))
    *spans, summary = rx.json("trace", "g")
    spent = {"model": 2, "tool": 1, "check": 0.25, "approval": 0.5, "retry": 0, "rx": 0.25}
    assert (summary["seconds"], summary["time"]) == (4, spent)
    assert [pick(s, "kind start") for s in spans] == [
        *(("model", 0), ("tool", 2.5), ("approval", 2), ("check", 3.75))
    ]


def test_a_call_that_still_waits_for_a_person_is_no_time_in_a_tool(rx):
    log = Log("g").add("tool.requested", call="c", name="exec", args={"command": "\x9f\u202e"})
    log.add("call.reviewed", call="c", verdict="ask")
    store(rx, log.add("run.stopped", 9000, reason="waiting", summary=""))
    result = rx("trace", "g", "--json", expect=0)
    summary = lines(result)[-1]
    assert (summary["time"]["approval"], summary["time"]["tool"]) == (9, 0)
    assert summary["rewards"]["latency"] == 1
    assert result.stdout.isascii()


def test_several_looks_at_once_agree(rx, past):
    looks = [rx.start("stats", "--json") for _ in range(3)]
    (printed,) = {(done.stdout, done.stderr) for done in map(rx.finish, looks)}
    assert printed == (rx("stats", "--json", expect=0).stdout, "")


def test_a_real_goal_is_traced_and_pays_for_no_cache(rx, server):
    busy = http_error(429, "Slow down.", {"Retry-After": "0"})
    server.script(busy, with_usage(call("exec", command="echo hi"), 7, 3), with_usage(done(), 9, 1))
    started = rx("say hi", "--check", "true", env={"PYTHONPROFILEIMPORTTIME": "1"}, expect=0)
    assert " rx.insight" not in started.stderr
    assert not (rx.home / "insight.db").exists()
    shown = rx("trace", expect=0).stdout
    for part in ("rate_limit", "exec echo hi", "check true", "16 in, 4 out", "1.00 (check)"):
        assert part in shown

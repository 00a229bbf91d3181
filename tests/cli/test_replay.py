import json
import random
import re

import pytest

from rx.core.errors import RxError
from rx.core.kernel import decide
from rx.core.replay import Divergence, Replay
from rx.stores.log_file import read_log
from tests.support.command import Rx
from tests.support.server import ScriptedServer, call, calls, done, http_error, reply


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A real run's log lines and request bodies. Its home, workspace and server are gone."""
    folder = tmp_path_factory.mktemp("recorded")
    with ScriptedServer() as server, Rx(folder / "home", folder, server.url) as rx:
        server.script(
            calls(call("exec", command="echo größer"), call("nope")),
            http_error(500, "Oops.", {"Retry-After": "0"}),
            reply("Thinking."),
            done(),
            call("write_file", path="made", content="x"),
            done("Made."),
        )
        rx("make it", "--check", "test -f made", "--max-steps", 2, expect=3)
        rx("resume", "hurry up", "--max-steps", 9, "-m", "other", expect=0)
        return rx.events(), server.bodies


@pytest.fixture
def events(recorded):
    return json.loads(json.dumps(recorded[0]))


def save(folder, events):
    path = folder / "log.jsonl"
    path.write_text("".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events))
    return path


def first(events, kind, after=0):
    return next(event for event in events[after:] if event["type"] == kind)


def differs_at(rx, events):
    error = rx("replay", save(rx.workspace, events), expect=1).stderr
    return int(re.search(r"seq (\d+)", error)[1])


def test_a_log_from_elsewhere_replays_with_no_home_model_or_tool(rx, server, events):
    printed = rx("replay", save(rx.workspace, events), expect=0).stdout
    assert printed.endswith(f"agrees: {len(events)} events, 5 steps; the goal's state is done.\n")
    assert (server.visits, rx.home.exists(), (rx.workspace / "made").exists()) == ([], False, False)


def test_a_request_is_printed_byte_for_byte(rx, recorded, events):
    answered = [body for number, body in enumerate(recorded[1]) if number != 1]
    for step, body in enumerate(answered, 1):
        printed = rx("replay", save(rx.workspace, events), "--request", step, expect=0).stdout
        assert printed.encode() == body + b"\n"
    assert "has taken 5" in rx("replay", "log.jsonl", "--request", 6, expect=2).stderr


def test_to_stops_after_a_step(rx, events):
    first(events[::-1], "run.stopped")["data"]["verified"] = False
    (result,) = rx.json("replay", save(rx.workspace, events), "--to", 1)
    assert (result["steps"], result["events"]) == (1, first(events, "model.failed")["seq"] - 2)
    rx("replay", "log.jsonl", "--to", 5, expect=1)


@pytest.mark.parametrize(
    ("kind", "field", "value", "noticed_at"),
    [
        ("goal.started", "text", "another goal", "model.requested"),
        ("run.configured", "system", "Be evil.", "model.requested"),
        ("model.requested", "digest", "0", "model.requested"),
        ("model.replied", "text", "Words.", "model.requested"),
        ("tool.requested", "args", {"command": "rm -r ."}, "tool.requested"),
        ("tool.finished", "output", "forged", "model.requested"),
        ("tool.finished", "status", "splendid", "tool.finished"),
        ("model.replied", "calls", "none", "model.replied"),
        ("run.stopped", "reason", "done", "run.stopped"),
    ],
)
def test_an_edit_is_named_where_it_first_matters(rx, events, kind, field, value, noticed_at):
    edited = first(events, kind)
    edited["data"][field] = value
    assert differs_at(rx, events) == first(events, noticed_at, edited["seq"] - 1)["seq"]


def test_a_failed_check_cannot_be_passed_off_as_verified(rx, events):
    check = [e for e in events if e["type"] == "tool.finished"][-2]
    check["data"]["status"] = "error"
    assert differs_at(rx, events) == check["seq"] + 1


def test_a_gap_or_a_swap_is_named(rx, events):
    assert differs_at(rx, events[:6] + events[7:]) == 8
    events[5], events[6] = events[6], events[5]
    assert differs_at(rx, events) == 7
    events[5]["seq"], events[6]["seq"] = 6, 7
    assert differs_at(rx, events) == 6


def test_a_damaged_line_is_named(rx, events):
    lines = save(rx.workspace, events).read_text().split("\n")
    lines[4] = lines[4][:40]
    (rx.workspace / "log.jsonl").write_text("\n".join(lines))
    assert "seq 5: line 5 is not JSON" in rx("replay", "log.jsonl", expect=1).stderr


def test_a_log_that_ends_early_is_unfinished(rx, events):
    path = save(rx.workspace, events)
    path.write_bytes(path.read_bytes()[:-20])
    assert rx.json("replay", path)[0]["outcome"] == "unfinished"


def test_unknown_types_and_fields_are_skipped_but_a_higher_version_is_not(rx, events):
    events.insert(6, {**events[5], "type": "x.plugin", "data": {"call": [1]}})
    for seq, event in enumerate(events, 1):
        event.update(seq=seq, later=True)
        event["data"]["later"] = True
    rx("replay", save(rx.workspace, events), expect=0)
    events[3]["v"] = 2
    assert "version 2" in rx("replay", save(rx.workspace, events), expect=7).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_saved_on_windows_replays(rx, events, encoding):
    path = save(rx.workspace, events)
    path.write_bytes((path.read_text() + "\n").replace("\n", "\r\n").encode(encoding))
    rx("replay", path, expect=0)


@pytest.mark.parametrize("content", [b"", b"hello\n", b"[1]\n", b'{"v": 1}\n', b"\xff\x00\x01"])
def test_what_is_no_log_is_refused(rx, content):
    (rx.workspace / "x.jsonl").write_bytes(content)
    assert "events.jsonl" in rx("replay", "x.jsonl", expect=2).stderr


def test_every_prefix_replays(tmp_path, events):
    replay = Replay()
    for event in read_log(save(tmp_path, events)):
        replay.feed(event)
    assert replay.seq == len(events)


def test_no_mutation_gives_anything_but_a_verdict(tmp_path, recorded):
    junk = [None, 1, -1, "x", [], {}, [{}], {"name": 1}, True, 1.5]
    verdicts = set()
    for seed in range(400):
        chance, events = random.Random(seed), json.loads(json.dumps(recorded[0]))
        target = chance.choice(events)
        target = chance.choice([target, target["data"], target["data"]])
        if target and chance.random() < 0.3:
            del target[chance.choice(list(target))]
        elif target:
            target[chance.choice(list(target))] = chance.choice(junk)
        replay = Replay()
        try:
            for event in read_log(save(tmp_path, events)):
                replay.feed(event)
            verdicts.add(None)
        except RxError as error:
            verdicts.add(type(error))
    assert {None, Divergence} <= verdicts


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("flow.started", {"round": {}}, []),
        ("stage.ranked", {"order": None}, ["-q"]),
        ("stage.forked", {"count": 2**40}, ["-q"]),
    ],
)
def test_data_that_the_kernel_never_reads_may_be_wrong_too(rx, pytestconfig, kind, change, words):
    log = pytestconfig.rootpath / "tests/golden/v1-flows/goals/ranked/events.jsonl"
    events = [json.loads(line) for line in log.read_text().splitlines()]
    first(events, kind)["data"] |= change
    error = rx("replay", save(rx.workspace, events), *words, expect=1).stderr
    assert "Replay differs at seq" in error


def test_a_request_to_a_model_of_a_wrong_shape_is_not_built(rx, events):
    first(events, "run.configured")["data"]["model"]["provider"] = ["openai"]
    asked, replay = first(events, "model.requested"), Replay()
    for event in read_log(save(rx.workspace, events[: asked["seq"] - 1])):
        replay.feed(event)
    asked["data"]["digest"] = decide(replay.runs.main).event.digest
    error = rx(
        "replay", save(rx.workspace, events[: asked["seq"]]), "--request", 1, expect=1
    ).stderr
    assert "holds data of a wrong shape" in error


def test_a_line_may_be_as_long_as_the_limit(tmp_path, events, monkeypatch):
    path = save(tmp_path, events[:1])
    monkeypatch.setattr("rx.stores.log_file.MAX_LINE_CHARS", length := len(path.read_text()))
    assert [event.seq for event in read_log(path)] == [1]
    monkeypatch.setattr("rx.stores.log_file.MAX_LINE_CHARS", length - 1)
    with pytest.raises(RxError, match="has a line over"):
        list(read_log(path))

"""What every `StateStore` promises."""

import os
import threading

import pytest

from rx.core.errors import GoalBusy, StoreError
from rx.core.events import Event, MessageAdded, StopRequested
from rx.core.ports import GoalFilter, InboxNotEmpty
from rx.stores.memory import MemoryStore
from rx.stores.sqlite import SqliteStore


@pytest.fixture(params=["memory", "sqlite"])
def store(request, tmp_path):
    if request.param == "memory":
        yield MemoryStore()
        return
    store = SqliteStore(tmp_path / "rx.db")
    yield store
    store.close()


def event(seq, kind="x.note", goal="g", run="main", **data):
    return Event(goal, run, seq, f"2026-01-01T00:00:{seq % 60:02}Z", kind, data)


def begin(store, goal="g", text="a goal", workspace="/w"):
    store.append([event(1, "goal.started", goal, text=text, workspace=workspace)])


def ids(store, **only):
    return [goal.id for goal in store.goals(GoalFilter(**only))]


def test_events_come_back_whole_and_in_order(store):
    begin(store)
    odd = {"text": "é\0\n\u2028'\"🙂", "n": 2**53, "deep": [{"a": None}], "f": 0.1}
    events = [event(seq, **odd) for seq in range(2, 1300)]
    store.append(events)
    assert list(store.read("g", after=1)) == events
    assert list(store.read("g", after=1298)) == events[-1:]
    assert list(store.read("other")) == []


@pytest.mark.parametrize("seqs", [[1], [3], [2, 2], [2, 4]])
def test_an_append_at_the_wrong_seq_changes_nothing(store, seqs):
    begin(store)
    store.post("g", MessageAdded("hi", "user"))
    with pytest.raises(StoreError, match="expects event"):
        store.append([event(seq) for seq in seqs], taken=[store.inbox("g")[0].id])
    assert len(list(store.read("g"))) == len(store.inbox("g")) == 1


def test_of_racing_appends_one_wins(store):
    begin(store)
    won = []

    def race(n):
        try:
            store.append([event(2, n=n)])
            won.append(n)
        except StoreError:
            pass

    threads = [threading.Thread(target=race, args=(n,)) for n in range(8)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert [e.data["n"] for e in store.read("g", after=1)] == won
    assert len(won) == 1


def test_a_goal_has_one_writer(store):
    assert store.writer("g") is None
    with store.lock("g"), store.lock("another"):
        assert store.writer("g") == os.getpid()
        with pytest.raises(GoalBusy, match=f"process {os.getpid()}"), store.lock("g"):
            pass
        assert store.writer("g") == os.getpid()
    assert store.writer("g") is None


def test_a_letter_leaves_the_inbox_with_the_append_that_takes_it(store):
    begin(store)
    begin(store, "other")
    letters = [MessageAdded("one", "user"), StopRequested("interrupted", "stop", "me")]
    for letter in letters:
        store.post("g", letter)
    first, second = store.inbox("g")
    assert [first.payload, second.payload] == letters
    assert not store.inbox("other")
    store.append([event(2)], taken=[first.id])
    assert store.inbox("g") == [second]


def test_a_goal_closes_only_on_an_empty_inbox(store):
    begin(store)
    store.post("g", MessageAdded("wait", "user"))
    stop = [event(2, "run.stopped", reason="done")]
    with pytest.raises(InboxNotEmpty):
        store.append(stop, closing=True)
    assert ids(store, reasons=[None]) == ["g"]
    store.append(stop, closing=True, taken=[store.inbox("g")[0].id])
    assert ids(store, reasons=["done"]) == ["g"]


def test_no_letter_goes_to_a_goal_that_is_not_there(store):
    with pytest.raises(StoreError, match="not in the store"):
        store.post("g", MessageAdded("hi", "user"))


def test_the_summary_follows_the_events(store):
    begin(store)
    moved = event(2, "run.configured", options={"workspace": "/moved"})
    store.append([moved, event(3, "model.replied"), event(4, "model.replied", run="attempt-2")])
    store.append([event(5, "run.stopped", run="attempt-2", reason="failed")])
    (goal,) = store.goals(GoalFilter())
    assert goal == ("g", "a goal", "/moved", event(1).at, event(5).at, 2, None)
    store.append([event(6, "run.stopped", reason="limit")])
    assert ids(store, reasons=["limit", "done"]) == ["g"]
    store.append([event(7, "goal.resumed")])
    assert ids(store, reasons=["limit"]) == []


def test_the_goal_started_or_resumed_last_is_listed_first(store):
    for n in range(230):
        begin(store, f"g{n}")
    store.append([event(2, "goal.resumed", "g5")])
    store.append([event(2, "model.replied", "g6")])
    assert ids(store) == ["g5", *(f"g{n}" for n in range(229, -1, -1) if n != 5)]


def test_filters_take_their_text_literally(store):
    begin(store, "a_1", "Fix the ÜBER bug, 100%", "/one")
    begin(store, "ab1", "write docs", "/one/two")
    begin(store, "Zed", "it's", "/two")
    assert ids(store, prefix="a_") == ["a_1"]
    assert ids(store, prefix="z") == ids(store, prefix="Z") == ids(store, text="'") == ["Zed"]
    assert ids(store, text="über") == ids(store, text="%") == ["a_1"]
    assert ids(store, workspace="/one") == ["a_1"]


def test_a_removed_goal_leaves_nothing_to_its_namesake(store):
    begin(store, "kept")
    begin(store)
    store.append([event(2)])
    store.post("g", MessageAdded("hi", "user"))
    store.remove("g")
    assert ids(store) == ["kept"]
    begin(store)
    assert (len(list(store.read("g"))), store.inbox("g")) == (1, [])

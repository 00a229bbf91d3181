"""Pools: who gets a goal, and what survives the broker's and a worker's faults."""

import shutil
import signal

import pytest

from tests.support.broker import Broker, PoolWorker
from tests.support.command import until
from tests.support.server import call, done
from tests.workers.meddler import Meddler
from tests.workers.sites import Site, held

KINDS = ("nats",)
pytestmark = pytest.mark.real


def nodes(rx, goal=None):
    return [place["node"] for place in rx.data("worker.attached", goal)]


def test_without_a_worker_or_a_broker_the_goal_parks(rx, far, server, broker):
    rx("Do it.", "--worker", broker.address(), expect=5)
    assert f"Start one: rx worker {broker.address()}" in rx.outcome()["summary"]
    broker.kill()
    rx("resume", expect=5)
    assert "can't be reached" in rx.outcome()["summary"]

    early = PoolWorker(far, broker.address()).start(wait=False)
    until(lambda: "Trying again" in early.said)
    broker.start()
    early.serving()
    server.script(done())
    rx("resume", expect=0)


def test_a_command_outlives_the_broker_and_its_store(site, rx, server, broker):
    server.script(held(), done(), done())
    runner = site.start_held()
    broker.kill()
    site.release()
    until((site.workspace / "ended").exists)
    shutil.rmtree(broker.folder / "store")
    broker.start()

    assert rx.finish(runner).returncode == 0
    site.assert_real_result()
    rx("Another one.", "--worker", site.address, expect=0)


def test_a_command_outlives_the_pool_worker_and_waits_for_that_one(site, rx, far, server):
    first, name = site.pool_worker, site.pool_worker.name
    server.script(held(), done())
    runner = site.start_held(env={"RX_WORKER_WAIT": "0"})
    other = PoolWorker(far, site.address).start()
    first.kill()

    assert rx.finish(runner).returncode == 5
    assert f"{name} of pool pool, is not there" in rx.outcome()["summary"]
    assert f"--worker {site.address}/{other.name}" in rx.outcome()["summary"]
    assert first.start().name == name != other.name

    resumed = site.resume_attached()
    first.process.terminate()
    assert first.process.wait() == 143
    site.release()
    first.start()
    assert rx.finish(resumed).returncode == 0
    site.assert_real_result()
    assert nodes(rx) == [name]
    assert "Goal" not in other.said


def test_goals_spread_and_wait_for_room_even_through_a_restart(rx, far, server, broker):
    workers = [PoolWorker(far, broker.address(), "--max-goals", 1) for _ in range(2)]
    for worker in workers:
        worker.start(wait=False)
    names = {worker.serving().name for worker in workers}
    site = Site("nats", rx, far, broker.address())
    server.respond = lambda request: done() if request["messages"][-1]["role"] == "tool" else held()

    def start(goal):
        return rx.start("Do it.", "--id", goal, "--worker", site.address)

    runners = [start("a"), start("b")]
    until(lambda: site.starts == 2)
    assert {*nodes(rx, "a"), *nodes(rx, "b")} == names
    leaver, stayer = start("c"), start("d")
    for waiting in (leaver, stayer):
        assert "to have room" in waiting.stderr.readline()
    leaver.send_signal(signal.SIGINT)
    assert rx.finish(leaver).returncode == 130
    assert site.starts == 2

    broker.kill()
    assert "Trying again" in stayer.stderr.readline()
    broker.start()
    site.release()
    assert [rx.finish(runner).returncode for runner in (*runners, stayer)] == [0, 0, 0]
    assert site.starts == 3
    site.assert_nothing_left()


def test_redelivered_messages_start_nothing_twice(site, rx, far, server, broker):
    other = PoolWorker(far, site.address).start()
    server.script(held(), done(), done())
    with Meddler(broker, lambda subject, payload: 3) as meddler:
        site.address = meddler.address
        runner = site.start_held()
        meddler.redeliver()
        site.release()
        assert rx.finish(runner).returncode == 0
        site.assert_real_result()

        rx("rm", "g", expect=0)  # now no claim stands in a stale call's way
        meddler.redeliver()
    rx("Queue up behind them.", "--id", "h", "--worker", broker.address(), expect=0)
    assert site.starts == 1
    assert [spool.name[0] for spool in far.home.glob("spools/*")] == ["h"]
    assert not ("Goal g-" in other.said and "Goal g-" in site.pool_worker.said)


def test_a_late_call_does_not_start_for_a_runner_that_has_gone(site, rx, server, broker):
    def once_the_worker_hangs(request):
        site.pool_worker.process.send_signal(signal.SIGSTOP)
        return held()

    server.script(once_the_worker_hangs, done())
    site.release()
    with Meddler(broker) as meddler:
        site.address = meddler.address
        runner = site.start()
        until(lambda: meddler.saw(b'"type":"run"'))
        site.kill(runner)
        site.pool_worker.process.send_signal(signal.SIGCONT)
        until(lambda: "has left" in site.pool_worker.said)
        site.assert_nothing_left()
        assert site.starts == 0

        rx("resume", "g", expect=0)
    site.assert_real_result()


def test_lost_frames_are_mended_on_the_same_worker(site, rx, far, server, broker):
    other = PoolWorker(far, site.address).start()
    to_lose = [b'"type":"open"', b'"type":"run"']

    def copies(subject, payload):
        return 0 if to_lose and to_lose[0] in payload and to_lose.pop(0) else 1

    server.script(held(), done())
    site.release()
    with Meddler(broker, copies) as meddler:
        site.address = meddler.address
        site.run()
    assert not to_lose
    site.assert_real_result()
    assert sum(subject == b"rx.pool.queue" for subject, _ in meddler.published) == 1
    assert [w.name for w in (site.pool_worker, other) if "Goal" in w.said] == nodes(rx)


def test_a_goal_stays_with_a_worker_that_its_log_does_not_name_yet(site, rx, far, server):
    (site.workspace / "AGENTS.md").write_bytes(b"\0\1\2")
    site.run(expect=5)
    assert "is not text" in rx.outcome()["summary"]
    (site.workspace / "AGENTS.md").unlink()
    site.pool_worker.kill()
    other = PoolWorker(far, site.address, "--name", "other").start()

    rx("resume", "g", expect=5)
    assert site.pool_worker.name in rx.outcome()["summary"]
    server.script(done())
    rx("resume", "g", "--worker", f"{site.address}/other", expect=0)
    assert nodes(rx)[-1] == other.name == "other"
    assert "named other already" in far("worker", site.address, "--name", "other", expect=2).stderr


def test_messages_fit_a_broker_with_a_small_limit(rx, far, server, tmp_path):
    with Broker(tmp_path / "broker", "max_payload: 2048") as broker:
        PoolWorker(far, broker.address()).start()
        text = "é" * 5000
        server.script(call("exec", command=f"printf {text}"), done())
        rx("Do it.", "--worker", broker.address(), expect=0)
    assert rx.results()[0] == ("exec", "ok", text)


def test_a_worker_needs_jetstream(far, tmp_path):
    with Broker(tmp_path / "broker", jetstream=False) as broker:
        assert "Start it with -js" in far("worker", broker.address(), expect=2).stderr

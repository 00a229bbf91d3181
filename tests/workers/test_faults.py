"""Whatever dies, a call starts at most once, and its result is real or `unknown`."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import is_alive, until
from tests.support.server import call, done, raw_call
from tests.workers.sites import HELD, held, on

KINDS = ("local", "cmd", "ssh", "nats")


def test_a_resume_attaches_to_the_running_command(site, rx, server, tmp_path):
    server.script(held(), done())
    site.kill(site.start_held())
    resumed = site.resume_attached(cwd=tmp_path)
    site.release()

    assert rx.finish(resumed).returncode == 0
    site.assert_real_result()


@on("local", "ssh", "nats")
def test_a_check_that_ended_while_rx_was_dead_is_collected(site, rx, server):
    server.script(done())
    site.kill(site.start_held("--check", HELD))
    site.release()
    site.assert_nothing_left()

    rx("resume", "g", expect=0)
    assert ("check", "ok", "early\nlate\n") in rx.results()
    assert site.starts == 1


def test_a_killed_worker_leaves_unknown_and_the_goal_goes_on(site, rx, server):
    server.script(held(), call("exec", command="echo next"), done())
    runner = site.start_held()
    site.kill_worker()

    assert rx.finish(runner).returncode == 0
    site.assert_unknown()
    assert rx.results()[1] == ("exec", "ok", "next\n")


@on("local", "inline", "ssh", "nats")
def test_killing_both_leaves_unknown(site, rx, server):
    server.script(held(), done())
    site.kill(site.start_held())
    if site.kind != "inline":
        site.kill_worker()

    rx("resume", "g", expect=0)
    site.assert_unknown()


@on("local")
def test_a_reused_process_id_is_never_signalled(site, rx, server):
    server.script(held(), done())
    site.kill(site.start_held())
    dead = f"{site.pid}|{site.far.workers()[0].pid}"
    site.kill_worker()
    site.release()
    until(lambda: not is_alive(site.pid))
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as bystander:
        try:
            for record in (site.spool / "lock", site.spool / "tools/processes"):
                text, count = re.subn(rf"\b({dead})\b", str(bystander.pid), record.read_text())
                assert count
                record.write_text(text)
            rx("resume", "g", expect=0)
            assert bystander.poll() is None
        finally:
            bystander.kill()
    site.assert_unknown(output=False)


@on("local", "ssh", "nats")
def test_a_deleted_spool_leaves_unknown_and_no_process(site, rx, server):
    server.script(held(), call("exec", command="echo next"), done())
    site.kill(site.start_held())
    shutil.rmtree(site.spool)

    rx("resume", "g", expect=0)
    site.assert_unknown(output=False)
    assert rx.results()[1] == ("exec", "ok", "next\n")
    assert len({place["spool"] for place in rx.data("worker.attached")}) == 2


@on("cmd")
def test_a_replaced_spool_is_not_trusted(site, rx, server):
    server.script(held(), done())
    site.kill(site.start_held())
    spool = site.spool
    shutil.rmtree(spool)
    spool.mkdir()
    (spool / "claims").write_text("rx-spool 1 0123456789abcdef")

    rx("resume", "g", expect=0)
    site.assert_unknown(output=False)


@on("local")
def test_a_spool_deleted_under_a_live_goal_costs_no_result(site, rx, server):
    def once_the_worker_has_noticed(request):
        until(lambda: not site.far.workers())
        return call("exec", command="echo next")

    server.script(held(), once_the_worker_has_noticed, done())
    runner = site.start_held()
    shutil.rmtree(site.spool)
    site.release()

    assert rx.finish(runner).returncode == 0
    site.assert_real_result()
    assert rx.results()[1] == ("exec", "ok", "next\n")


@on("ssh")
def test_a_cut_connection_is_made_again(site, rx, server, sshd):
    server.script(held(), done())
    runner = site.start_held()
    assert sshd.cut_connections()
    site.release()

    assert rx.finish(runner).returncode == 0
    site.assert_real_result()


class TestTwentyMegabytes:
    @pytest.fixture
    def far_env(self):
        return {"PYTHONPATH": Path(__file__).with_name("scripted_tools")}

    @on("cmd", "ssh", "nats")
    def test_a_call_and_a_result_arrive_whole(self, site, rx, server):
        # Wide characters keep it within a reply's limit, and pieces then end inside them.
        text = "".join(f"{n:09}{'語' * 330}\n" for n in range(20_000))
        arguments = json.dumps({"path": "echo", "content": text}, ensure_ascii=False)
        server.script(raw_call("write_file", arguments), done())
        site.run("-q")

        _, status, output = rx.results()[0]
        assert (status, len(output.encode()), output == text) == ("ok", 20_000_000, True)

"""Far ends that are missing, foreign, noisy or mute."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.command import RX
from tests.support.server import call, done
from tests.workers.sites import Site, held, on

OPENED = {"type": "opened", "v": 1, "spool": "s", "host": "h", "workspace": "/w"}
SURVEYED = {"type": "surveyed", "instructions": [], "protected": {}}
IMPATIENT = {"RX_WORKER_WAIT": "0", "RX_WORKER_SILENCE": "1"}


def saying(*answers):
    """A far end that gives these answers, each once it has read a line with that word."""
    steps = [
        f"while read -r line; do case $line in *{word}*) break;; esac; done; "
        f"echo {shlex.quote(json.dumps(answer))}; "
        for word, answer in answers
    ]
    return f"cmd:{''.join(steps)}cat > /dev/null"


def parked(rx, address, **env):
    rx("Do it.", "--worker", address, env=env, expect=5)
    assert rx.outcome()["reason"] == "waiting"
    return rx.outcome()["summary"]


def test_a_far_end_without_rx_says_to_install_it_and_the_goal_can_move(rx, server):
    assert "Install rx there" in parked(rx, "cmd:/nowhere/rx worker")
    assert not server.requests
    server.script(done())
    rx("resume", "--worker", "inline", expect=0)


def test_a_far_end_with_another_protocol_is_named(rx):
    summary = parked(rx, saying(("open", {"type": "opened", "v": 2, "rx": "9.0"})))
    assert "(rx 9.0) speaks protocol 2" in summary
    assert "Install the same release" in summary


def test_rx_worker_refuses_another_protocol_and_a_key_that_is_a_path(rx):
    for opening, fault in (({"v": 2, "key": "k"}, "speaks 2"), ({"v": 1, "key": "../k"}, "`key`")):
        answer = rx("worker", input=json.dumps({"type": "open", **opening}) + "\n").stdout
        assert json.loads(answer)["type"] == "refused"
        assert fault in answer
    assert not rx.home.exists()


def test_a_malformed_result_stays_out_of_the_log(rx, server):
    server.script(call("exec", command="true"))
    result = {"type": "result", "call": "any", "status": "splendid", "output": ""}
    address = saying(("open", OPENED), ("survey", SURVEYED), ("exec", result))
    assert "no valid `status`" in parked(rx, address)
    assert not rx.results()


def test_a_far_end_that_goes_silent_parks_the_goal(rx):
    assert "has not answered" in parked(rx, saying(("open", OPENED)), **IMPATIENT)
    assert not rx.processes()


def test_a_greeting_is_skipped_and_the_command_means_the_same_from_any_folder(rx, server, tmp_path):
    greeting = "echo 'Welcome {back}'; echo '{\"type\": 1}'; printf 'no line break'"
    server.script(done(), call("exec", command="pwd"), done())
    rx("Do it.", "--id", "g", "--worker", f"cmd:{greeting}; {RX} worker", expect=0)
    rx("resume", "g", "Where are you?", cwd=tmp_path, expect=0)
    assert ("exec", "ok", f"{rx.workspace}\n") in rx.results()


@on("ssh")
@pytest.mark.parametrize(
    ("fault", "advice"),
    [("rx", "RX_REMOTE_COMMAND"), ("folder", "Create it"), ("key", "Permission denied")],
)
def test_ssh_says_what_is_missing(site, rx, fault, advice):
    if fault == "rx":
        rx.env["RX_REMOTE_COMMAND"] = "/nowhere/rx"
    elif fault == "folder":
        site.workspace.rmdir()
    else:
        rx.env["RX_SSH_COMMAND"] = rx.env["RX_SSH_COMMAND"].replace("/user", "/host")
    assert advice in parked(rx, site.address)


@pytest.mark.parametrize(
    "address", ["ssh://me:hunter2@127.0.0.1/w", "nat://me:hunter2@127.0.0.1/p"]
)
def test_a_wrong_address_is_refused_without_its_password(rx, address):
    assert "hunter2" not in rx("Do it.", "--worker", address, expect=2).stderr


def test_a_worker_in_perl_keeps_the_promise(rx, far, server):
    """That worker follows docs/worker-protocol.md, and shares no code with rx."""
    perl = shutil.which("perl")
    assert perl, "perl is missing. Install it."
    words = [perl, Path(__file__).with_name("tiny_worker.pl"), far.home, far.workspace]
    site = Site("cmd", rx, far, f"cmd:exec {shlex.join(map(str, words))}")
    server.script(held(), done())
    site.kill(site.start_held("--check", "test -e ended"))
    site.release()

    rx("resume", "g", expect=0)
    site.assert_real_result()
    assert rx.outcome()["verified"]
    rx("rm", "g", expect=0)
    assert not list(far.home.iterdir())

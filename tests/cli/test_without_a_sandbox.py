"""As in a container whose runtime hides Landlock: the sandbox is never silently off."""

import ctypes
import errno
import struct
import sys

import pytest

from tests.support.server import call, done

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="hides Landlock with seccomp")
_LIBC = ctypes.CDLL(None)


def hide_landlock():
    load_number, jump_if_equal, answer, create_ruleset = 0x20, 0x15, 0x06, 444
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, create_ruleset),
        (answer, 0, 0, 0x50000 | errno.ENOSYS),
        (answer, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    assert _LIBC.prctl(no_new_privileges, 1, 0, 0, 0) == 0
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert _LIBC.prctl(set_seccomp, filter_mode, program, 0, 0) == 0


def test_it_warns_at_every_start_and_file_tools_and_policy_hold(rx, server, tmp_path):
    server.script(call("write_file", path="../outside", content=""), done())
    first = rx("a goal", preexec_fn=hide_landlock, expect=0)
    server.script(call("exec", command="touch ~/outside"))
    rx.env["HOME"] = "/nonexistent/user"  # since /tmp is writable for anyone
    second = rx("resume", "once more", preexec_fn=hide_landlock, expect=5)
    assert all("without a sandbox" in result.stderr for result in (first, second))
    assert (rx.results()[0][1], (tmp_path / "outside").exists()) == ("denied", False)
    protection = rx.data("run.configured")[0]["options"]["protection"]
    assert (protection["mechanism"], len(protection["warnings"])) == (None, 1)


@pytest.mark.parametrize(
    ("flags", "env"), [(["--sandbox", "workspace"], {}), ([], {"RX_SANDBOX": "read-only"})]
)
def test_a_sandbox_that_was_asked_for_is_not_done_without(rx, server, flags, env):
    refused = rx("a goal", *flags, env=env, preexec_fn=hide_landlock, expect=2)
    assert ("there is none" in refused.stderr, server.requests) == (True, [])


def test_turning_it_off_ends_the_warning(rx, server):
    server.script(done())
    assert rx("a goal", "--sandbox", "off", preexec_fn=hide_landlock, expect=0).stderr == ""

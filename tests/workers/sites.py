"""A place where a goal's tools run, and the commands with which tests hold a call open."""

import os
import threading
from contextlib import suppress

import psutil

from tests.support.command import until
from tests.support.server import call

# Counts its starts, says something, and then waits for the test.
HELD = (
    "echo x >> starts; echo early; echo $$ > pid.new; mv pid.new pid; "
    "until [ -e go ]; do sleep 0.02; done; echo late; touch ended"
)


def held():
    return call("exec", command=HELD)


def _is_first_output(path):
    with suppress(OSError):
        return path.stat().st_size == 6 and path.read_bytes() == b"early\n"


class Site:
    """`far` has the workspace and the workers' home; on this machine it is `rx` itself."""

    def __init__(self, kind, rx, far, address):
        self.kind, self.rx, self.far, self.address = kind, rx, far, address
        self.workspace = far.workspace

    def start(self, *args, **options):
        return self.rx.start("Do it.", "--id", "g", "--worker", self.address, *args, **options)

    def run(self, *args, expect=0, **options):
        result = self.rx.finish(self.start(*args, **options))
        assert result.returncode == expect, result
        return result

    def start_held(self, *args, **options):
        """The runner, once the held call's first output is in the spool."""
        runner = self.start(*args, **options)
        until(lambda: (self.workspace / "pid").exists() or runner.poll() is not None)
        assert runner.poll() is None, runner.communicate()
        until(lambda: any(map(_is_first_output, self.far.home.rglob("*"))))
        return runner

    def resume_attached(self, **options):
        """A resume on a terminal, once that shows the held call's output so far."""
        screen, terminal = os.openpty()
        env = {"TERM": "xterm", "COLUMNS": "200"}
        runner = self.rx.start("resume", "g", stdout=terminal, env=env, **options)
        os.close(terminal)
        shown = bytearray()

        def watch():
            with suppress(OSError), open(screen, "rb", buffering=0) as stream:
                while data := stream.read(4096):
                    shown.extend(data)

        threading.Thread(target=watch, daemon=True).start()
        until(lambda: b"    early" in shown)
        return runner

    def release(self):
        (self.workspace / "go").touch()

    @property
    def pid(self):
        return int((self.workspace / "pid").read_text())

    @property
    def starts(self):
        counter = self.workspace / "starts"
        return len(counter.read_text().split()) if counter.exists() else 0

    @property
    def spool(self):
        (spool,) = [*self.far.home.glob("goals/g/spool"), *self.far.home.glob("spools/*")]
        return spool

    def kill(self, runner):
        runner.kill()
        self.rx.finish(runner)

    def kill_worker(self):
        (worker,) = self.far.workers()
        worker.kill()
        until(lambda: worker not in self.far.workers())

    def leftovers(self):
        """Every process but a pool's workers."""
        left = []
        for process in {*self.rx.processes(), *self.far.processes()}:
            with suppress(psutil.Error):
                words = process.cmdline()
                if not ("worker" in words and any("://" in word for word in words)):
                    left.append(words)
        return left

    def assert_nothing_left(self):
        until(lambda: not self.leftovers())

    def assert_real_result(self):
        assert self.rx.results()[0] == ("exec", "ok", "early\nlate\n")
        assert self.starts == 1
        self.assert_nothing_left()

    def assert_unknown(self, *, output=True):
        _, status, text = self.rx.results()[0]
        assert status == "unknown"
        assert not output or text.endswith("Output so far:\nearly\n")
        assert self.starts == 1
        self.assert_nothing_left()


def on(*kinds):
    """Run a test on these transports only."""

    def mark(test):
        test.kinds = kinds
        return test

    return mark

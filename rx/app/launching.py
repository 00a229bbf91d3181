"""Hands work on a goal to another rx process, which outlives this one and shares no stream."""

import subprocess
from collections.abc import Iterator
from tempfile import TemporaryFile

from rx.app.inputs import STDIN
from rx.app.options import LISTS, OPPOSITES, Options, flag_of
from rx.core.errors import RxError
from rx.host.relaunch import rx_command


class LaunchFailed(RxError):
    """With the other process's own message and exit code."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def launch_goal(goal: str, text: str, options: Options) -> list[str]:
    """Returns rx's notices, once the goal is in the log."""
    return _rx(["run", STDIN, f"--id={goal}", *_flags(options._replace(detach=True))], text)


def launch_question(goal: str, text: str, options: Options) -> list[str]:
    return _rx(["ask", STDIN, f"--id={goal}", *_flags(options._replace(detach=True))], text)


def launch_resume(goal: str, text: str | None, options: Options) -> list[str]:
    message = [STDIN] if text else []
    return _rx(["resume", goal, *message, *_flags(options._replace(detach=True))], text or "")


def launch_stop(goal: str) -> list[str]:
    return _rx(["stop", goal], "")


def launch_fork(parent: str, goal: str, step: int | None, text: str | None) -> list[str]:
    more = [*([STDIN] if text else []), *([] if step is None else [f"--at={step}"])]
    return _rx(["fork", parent, f"--id={goal}", *more], text or "")


def _flags(options: Options) -> Iterator[str]:
    for name, value in options._asdict().items():
        if value is True:
            yield flag_of(name)
        elif value is False and name in OPPOSITES:
            yield OPPOSITES[name]
        elif value:
            yield from (f"{flag_of(name)}={one}" for one in (value if name in LISTS else [value]))


def _rx(arguments: list[str], text: str) -> list[str]:
    """As an argument, the text could be too long, look like a flag, and be read by other users."""
    # Files, not pipes: a text must arrive whole even if this process ends first, and a far
    # worker's link may keep standard error open for as long as the goal runs.
    with TemporaryFile() as given, TemporaryFile() as said:
        given.write(text.encode(errors="replace"))
        given.seek(0)
        code = subprocess.run(
            rx_command(*arguments),
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=said,
            start_new_session=True,
            check=False,
        ).returncode
        said.seek(0)
        lines = said.read().decode(errors="replace").splitlines()
    if code:
        message = "\n".join(line.removeprefix("rx: ") for line in lines)
        code = code if code > 0 else 128 - code
        raise LaunchFailed(message or f"`rx {arguments[0]}` ended with exit {code}.", code)
    return lines

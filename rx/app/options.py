"""What a user can choose for a goal. `None` means not chosen: a default or the record applies."""

import math
import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from rx.core.errors import UsageError

DEFAULT_MAX_STEPS = 100
DEFAULT_MAX_CHECKS = 3
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Options(NamedTuple):
    model: str | None = None
    base_url: str | None = None
    tool_mode: Literal["auto", "native", "envelope"] | None = None
    context_window: int | None = None
    effort: str | None = None
    workspace: str | None = None
    worker: str | None = None
    check: str | None = None
    check_first: bool = False
    check_timeout: float | None = None
    max_checks: int | None = None
    protect: tuple[str, ...] = ()
    max_steps: int | None = None


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `90s`, `1.5h` or `1h30m`."""
    number = r"\d{1,12}(?:\.\d{1,12})?"
    compact = text.strip().lower().replace(" ", "")
    if re.fullmatch(number, compact):
        return float(compact)
    part = rf"({number})(ms|[smhdw])"
    if not re.fullmatch(f"(?:{part})+", compact):
        raise UsageError(f"{text!r} is not a duration. Write it like 90s, 10m, 1h30m or 7d.")
    return math.fsum(float(n) * _SECONDS[unit] for n, unit in re.findall(part, compact))


def resolve_folder(given: str | None) -> Path:
    """The real path of a folder, which need not exist; by default the current one."""
    try:
        path = os.path.realpath(os.path.expanduser(given) if given else os.getcwd())
        path.encode()
    except FileNotFoundError as error:
        raise UsageError("The current folder no longer exists. Name another with -C.") from error
    except UnicodeEncodeError as error:
        raise UsageError(
            f"The workspace's path {os.fsencode(path)!r} is not UTF-8. Rename the folder."
        ) from error
    return Path(path)


def check_options(options: Options, check: str | None) -> None:
    """`check` is the one in force: the option's, or on a resume the recorded one."""
    for name, value in options._asdict().items():
        for text in value if isinstance(value, tuple) else [value]:
            if isinstance(text, str):
                _check_text(f"--{name.replace('_', '-')}", text)
    if options.check_timeout is not None and options.check_timeout <= 0:
        raise UsageError("--check-timeout must be above zero. Leave it out for no time-out.")
    for name in ("check_first", "check_timeout", "max_checks", "protect"):
        if getattr(options, name) and not check:
            flag = name.replace("_", "-")
            raise UsageError(
                f"--{flag} works with a check, and there is none. Add --check COMMAND."
            )


def _check_text(flag: str, text: str) -> None:
    # An empty check would pass, and an empty -C would mean here: usually an unset shell variable.
    if not text.strip():
        raise UsageError(f"{flag} is empty. Give it a value, or leave it out.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(f"{flag} is not valid UTF-8. Check the terminal's encoding.") from error

"""What a user can choose for a goal. `None` means not chosen: a default or the record applies."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rx.core.errors import UsageError

DEFAULTS: dict[str, Any] = {
    "max_steps": 100,
    "max_checks": 3,
    "sandbox": "workspace",
    "approvals": "risky",
}
HERE = ("local", "inline")  # the workers that run on this machine
NEED_A_CHECK = ("check_first", "check_timeout", "max_checks", "protect")
NOT_FOR_A_QUESTION = (
    *("check", *NEED_A_CHECK, "attempts", "isolate", "no_snapshots"),
    *("sandbox", "allow_write", "approvals", "allow"),
)
ONLY_AT_THE_START = ("profile", "flow", "check_first", "isolate")
Kind = Literal["goal", "question", "bare question"]  # the last may not even read
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Options(NamedTuple):
    profile: str | None = None
    flow: str | None = None
    model: str | None = None
    stage_model: tuple[str, ...] = ()
    base_url: str | None = None
    fallback: tuple[str, ...] = ()
    router: str | None = None
    tool_mode: Literal["auto", "native", "envelope"] | None = None
    context_window: int | None = None
    effort: str | None = None
    workspace: str | None = None
    worker: str | None = None
    isolate: bool | None = None
    no_snapshots: bool | None = None
    tool: tuple[str, ...] = ()
    attach: tuple[str, ...] = ()
    memory: bool | None = None
    check: str | None = None
    check_first: bool | None = None
    check_timeout: float | None = None
    max_checks: int | None = None
    protect: tuple[str, ...] = ()
    attempts: int | None = None
    max_steps: int | None = None
    max_total_tokens: int | None = None
    max_cost: float | None = None
    max_time: float | None = None
    sandbox: str | None = None
    no_net: bool | None = None
    allow_write: tuple[str, ...] = ()
    allow_read: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    approvals: str | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    detach: bool | None = None
    json: bool | None = None
    quiet: bool | None = None


# A reader takes a flag's text or a config file's value, and raises ValueError with the right form.
Reader = Callable[[Any], Any]


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a text in quotes")
    # An empty check would pass, and an empty -C would mean here: usually an unset shell variable.
    if not value.strip():
        raise ValueError("is empty. Give it a value, or leave it out")
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError("is not valid UTF-8 text. Check the encoding")
    return value


def file_name(value: Any) -> str:
    return value if isinstance(value, str) and value and "\0" not in value else text(value)


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false, without quotes")
    return value


def whole_number(value: Any, least: int = 1) -> int:
    digits = str(value).replace("_", "") if type(value) in (str, int) else ""
    if re.fullmatch("[0-9]{16,}", digits):
        raise ValueError("may have 15 digits at most")
    if not (re.fullmatch("[0-9]+", digits) and int(digits) >= least):
        raise ValueError(f"must be a whole number, {least} or more")
    return int(digits)


def dollars(value: Any, *, may_be_free: bool = False) -> float:
    try:
        amount = float(str(value).removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not (0 <= amount < math.inf and (amount or may_be_free)):
        raise ValueError("must be an amount of US dollars, such as 2.50")
    return amount


def seconds(value: Any) -> float:
    """From `90`, `90s`, `1.5h` or `1h30m`."""
    number, compact = r"[0-9]{1,12}(?:\.[0-9]{1,12})?", str(value).lower().replace(" ", "")
    if re.fullmatch(number, compact):
        return float(compact)
    part = rf"({number})(ms|[smhdw])"
    if not re.fullmatch(f"(?:{part})+", compact):
        raise ValueError("is not a duration. Write it like 90s, 10m, 1h30m or 7d")
    return math.fsum(float(n) * _SECONDS[unit] for n, unit in re.findall(part, compact))


def time_limit(value: Any) -> float:
    if not (limit := seconds(value)):
        raise ValueError("must be above zero. Leave it out for no limit")
    return limit


def one_of(*choices: str) -> Reader:
    def read(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"must be {', '.join(choices[:-1])} or {choices[-1]}")
        return value

    return read


def _variable(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", text(value), re.ASCII):
        raise ValueError("takes a variable's name, without `$` or a value")
    return str(value)


def _stage_model(value: Any) -> str:
    if not all(part.strip() for part in text(value).partition("=")):
        raise ValueError("takes STAGE=MODEL, as in planner=ollama:qwen3")
    return str(value)


def stage_models(options: Options) -> dict[str, str]:
    """The first for a stage holds, as a flag comes before the config."""
    pairs = (each.split("=", 1) for each in reversed(options.stage_model))
    return {stage.strip(): model.strip() for stage, model in pairs}


class Option(NamedTuple):
    read: Reader
    metavar: str
    help: str
    short: str = ""


def _choice(choices: tuple[str, ...], help: str) -> Option:
    return Option(one_of(*choices), "|".join(choices), help)


# One row an option. Flags, config keys and their checks all come from here.
OPTIONS: dict[str, Option] = {
    "profile": Option(text, "NAME", "A named set of instructions, tools and options."),
    "flow": Option(file_name, "NAME|FILE", "Work in stages. `rx flow list` lists the flows."),
    "model": Option(text, "[PROVIDER:]NAME", "The model, or `auto` to route.", "-m"),
    "stage_model": Option(_stage_model, "STAGE=MODEL", "The model of a flow's stage, or role."),
    "base_url": Option(text, "URL", "The model's server."),
    "fallback": Option(text, "MODEL", "Takes over from a model that is down, spent or stuck."),
    "router": Option(text, "rules|learned|PLUGIN", "How `-m auto` chooses. Default: learned."),
    "tool_mode": _choice(("auto", "native", "envelope"), "How the model calls tools."),
    "context_window": Option(whole_number, "N", "The model's window, in tokens."),
    "effort": _choice(("low", "medium", "high"), "How hard a reasoning model thinks."),
    "workspace": Option(text, "DIR", "Where to work. Default: this folder.", "-C"),
    "worker": Option(
        text,
        "WHERE",
        "Where tools run: local (the default), inline, ssh://HOST/DIR, cmd:COMMAND or "
        "nats://HOST:PORT/POOL.",
    ),
    "isolate": Option(switch, "", "Work in a private copy. `rx apply` brings the changes over."),
    "no_snapshots": Option(switch, "", "Keep no snapshots, so that nothing can be undone."),
    "tool": Option(text, "NAME", "Offer this tool or MCP server too. `rx tools` lists them."),
    "attach": Option(file_name, "FILE|-", "Put a text file or an image before the model."),
    "memory": Option(switch, "", "Show the model the passages of `rx memory` that fit best."),
    "check": Option(text, "COMMAND", "The goal is met only once this exits with 0."),
    "check_first": Option(switch, "", "Finish at once if the check already passes."),
    "check_timeout": Option(time_limit, "DURATION", "Fail a check that takes longer."),
    "max_checks": Option(whole_number, "N", "Give up after N failures with the same output."),
    "protect": Option(text, "GLOB", "Fail the check if these files change."),
    "attempts": Option(whole_number, "N", "After a failure, put the files back and start afresh."),
    "max_steps": Option(whole_number, "N", "The most replies since your latest message."),
    "max_total_tokens": Option(whole_number, "N", "The goal's budget of tokens, in and out."),
    "max_cost": Option(dollars, "USD", "The goal's budget of money."),
    "max_time": Option(time_limit, "DURATION", "The goal's budget of time, such as 1h30m."),
    "sandbox": _choice(("workspace", "read-only", "off"), "Where commands and tools may write."),
    "no_net": Option(switch, "", "Keep commands off the network."),
    "allow_write": Option(text, "DIR", "Let the sandbox write there too."),
    "allow_read": Option(text, "PATH", "Let the sandbox read these credentials."),
    "pass_env": Option(_variable, "NAME", "Give commands this secret-looking variable."),
    "approvals": _choice(
        ("risky", "all", "deny", "auto"),
        "Which calls wait for you. deny and auto refuse or approve the risky ones unasked.",
    ),
    "allow": Option(text, "PATTERN", "Run matching calls unasked: 'git push*', or TOOL:GLOB."),
    "deny": Option(text, "PATTERN", "Refuse matching calls, whatever else allows them."),
    "detach": Option(switch, "", "Print the goal's ID, and go on in the background."),
    "json": Option(switch, "", "Print the log's lines."),
    "quiet": Option(switch, "", "Print only the final answer.", "-q"),
}
LISTS = {name for name, default in Options._field_defaults.items() if default == ()}
# With these a resume, or one goal, undoes what is recorded or configured.
OPPOSITES = {"no_net": "--net", "memory": "--no-memory"}
VARIABLES = {name: f"RX_{name.upper()}" for name in ("model", "base_url", "worker", "sandbox")}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_value(name: str, value: Any) -> Any:
    read = OPTIONS[name].read
    if name not in LISTS:
        return read(value)
    return tuple(map(read, value if isinstance(value, list | tuple) else [value]))


def read_option(name: str, value: Any, shown_as: str) -> Any:
    try:
        return read_value(name, value)
    except ValueError as error:
        raise UsageError(f"{shown_as} {error}.") from error


def options_of(flags: dict[str, Any], shown_as: Callable[[str], str] = flag_of) -> Options:
    """From a command's flags, or a function's keywords."""
    given = {
        name: read_option(name, value, shown_as(name))
        for name, value in flags.items()
        if value is not None
    }
    if given.get("json") and given.get("quiet"):
        raise UsageError("--json prints the log, and -q only the answer. Choose one.")
    if (given.get("worker") or os.environ.get("RX_WORKER") or "local") in HERE:
        # A flag's path is meant from the current folder; the sandbox's are from the workspace.
        for name in ("allow_write", "allow_read"):
            given[name] = tuple(
                p if p[0] == "~" else os.path.abspath(p) for p in given.get(name, ())
            )
    return Options(**given)


def parse_duration(given: str) -> float:
    try:
        return seconds(given)
    except ValueError as error:
        raise UsageError(f"{given!r} {error}.") from error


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


def require_check(options: Options, check: str | None) -> None:
    """`check` is the one in force: the option's, or on a resume the recorded one."""
    for name in NEED_A_CHECK:
        if getattr(options, name) and not check:
            raise UsageError(f"{flag_of(name)} needs a check. Add --check COMMAND.")


def for_a_question(options: Options) -> Options:
    """Whatever the config allows a goal, a question changes nothing and waits for nobody."""
    cleared = {name: Options._field_defaults[name] for name in NOT_FOR_A_QUESTION}
    return options._replace(**cleared)._replace(approvals="deny", no_snapshots=True)


def refuse_for_a_question(flags: Options) -> None:
    if name := next((name for name in NOT_FOR_A_QUESTION if getattr(flags, name)), None):
        raise UsageError(f'A question takes no {flag_of(name)}. Start a goal instead: rx "GOAL"')

"""The command line's options as keywords."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict

from rx.app.inputs import STDIN
from rx.app.options import OPTIONS, Options, options_of
from rx.core.errors import UsageError
from rx.plugins.kinds import Tool, tool

Path = str | os.PathLike[str]
Duration = float | str | timedelta
Tools = Sequence[str | Callable[..., Any]]


class _Always(TypedDict, total=False):
    model: str | None
    stage_model: Mapping[str, str] | Sequence[str]
    base_url: str | None
    fallback: Sequence[str]
    router: str | None
    tool_mode: Literal["auto", "native", "envelope"] | None
    context_window: int | None
    effort: Literal["low", "medium", "high"] | None
    workspace: Path | None
    worker: str | None
    tool: Sequence[str]
    attach: Path | Sequence[Path]
    memory: bool | None
    max_steps: int | None
    max_total_tokens: int | None
    max_cost: float | None
    max_time: Duration | None
    no_net: bool | None
    allow_read: Path | Sequence[Path]
    pass_env: Sequence[str]
    deny: Sequence[str]


class AskOptions(_Always, total=False):
    profile: str | None
    flow: Path | None


class ResumeOptions(_Always, total=False):
    no_snapshots: bool | None
    check: str | None
    check_timeout: Duration | None
    max_checks: int | None
    protect: Sequence[str]
    attempts: int | None
    sandbox: Literal["workspace", "read-only", "off"] | None
    allow_write: Path | Sequence[Path]
    approvals: Literal["risky", "all", "deny", "auto"] | None
    allow: Sequence[str]


class RunOptions(ResumeOptions, total=False):
    profile: str | None
    flow: Path | None
    check_first: bool | None
    isolate: bool | None


def read_keywords(
    function: str, given: Mapping[str, Any], allowed: Collection[str], tools: Tools
) -> tuple[Options, list[Tool[..., Any]]]:
    for name in given.keys() - allowed:
        from difflib import get_close_matches

        near = get_close_matches(name, [*allowed, "tools", "on_event"], 1)
        hint = f" Did you mean {near[0]}?" if near and name not in OPTIONS else ""
        raise TypeError(f"rx.{function}() takes no {name}=.{hint}")
    options = options_of({name: _plain(v) for name, v in given.items()}, lambda name: f"{name}=")
    if STDIN in options.attach:
        raise UsageError("attach= takes files. Put other text into the goal itself.")
    items = [tools] if isinstance(tools, str) or callable(tools) else list(tools)
    functions = [t if isinstance(t, Tool) else tool(t) for t in items if not isinstance(t, str)]
    names = (*options.tool, *(item for item in items if isinstance(item, str)))
    return options._replace(tool=names), functions


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, item in value.items()]
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in value]
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}"
    return os.fspath(value) if isinstance(value, os.PathLike) else value

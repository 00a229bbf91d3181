"""Reads a flow's TOML, and names the line or the key of what is wrong with it."""

import keyword
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, get_args

from rx.app.config.tables import texts
from rx.app.options import Reader, dollars, one_of, switch, text, time_limit, whole_number
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.core.runs import ASIDE
from rx.flows import graph
from rx.flows.artifacts import UNLOGGABLE, is_loggable, misfit, why_no_schema
from rx.flows.checking import MOST_FAULTS, faults_of, suggestion
from rx.flows.expressions import CONSTANTS, FUNCTIONS, Expression, Template
from rx.flows.graph import Flow, Input, Stage, Transition, Validator
from rx.host.toml import parse_toml

VERSION = 1
_MOST_STAGES = 200
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")


class _Fault(Exception):
    def __init__(self, key: str, why: str) -> None:
        self.key, self.why = key, why


def read_flow(name: str, content: str, source: str, *, was_read: bool = False) -> Flow:
    """One that `was_read`, as a logged one was, is spared the checks."""
    try:
        raw = parse_toml(content)
    except ValueError as error:
        raise UsageError(f"{source} is not valid TOML: {error}. Mend it.") from error
    if type(version := raw.pop("version", VERSION)) is not int or version < 1:
        raise UsageError(f"{source}: `version` is {version!r:.20}. Write version = {VERSION}.")
    if version > VERSION:
        raise UsageError(
            f"{source} has version {version!r:.20}, and this rx reads flows of version {VERSION}. "
            "Use a newer rx."
        )
    try:
        flow = _flow(name, content, raw)
        faults = [] if was_read else faults_of(flow) or _unfit_schemas(flow)[:MOST_FAULTS]
    except _Fault as fault:
        faults = [f"`{fault.key}` {fault.why}" + "." * (fault.why[-1] not in ".?")]
    if faults:
        lines = (f"{source}: {fault}".replace("\n", "\\n") for fault in faults)
        raise UsageError("\n".join(lines))
    return flow


def logged_flow(started: Json) -> Flow:
    return read_flow(started["name"], started["text"], "The goal's flow", was_read=True)


def _read(table: Any, readers: Mapping[str, Reader], *, needs: tuple[str, ...] = ()) -> Any:
    if not isinstance(table, dict):
        raise ValueError(f"must be a table, with keys from: {', '.join(readers)}")
    for key in table.keys() - readers.keys():
        raise _Fault(f"{key:.40}", f"is no key here. {suggestion(key, readers)}")
    for key in set(needs) - table.keys():
        raise _Fault(key, "is missing. Add it")
    return {key: _at(key, readers[key], value) for key, value in table.items()}


def _at(key: str, read: Reader, value: Any) -> Any:
    try:
        return read(value)
    except ValueError as error:
        raise _Fault(key, str(error)) from error
    except _Fault as inner:
        raise _Fault(f"{key}.{inner.key}", inner.why) from inner


def _flow(name: str, content: str, raw: dict[str, Any]) -> Flow:
    readers = {"description": text, "start": text, "guard": text, "result": _template}
    keys = _read(raw, readers | {"stages": _stages}, needs=("stages",))
    return Flow(name, content, **({"start": next(iter(keys["stages"]))} | keys))


def _stages(tables: Any) -> dict[str, Stage]:
    if not (isinstance(tables, dict) and 0 < len(tables) <= _MOST_STAGES):
        raise ValueError(f"takes 1 to {_MOST_STAGES} tables, each written [stages.NAME]")
    return {name: _at(f"{name:.40}", partial(_stage, name), row) for name, row in tables.items()}


def _stage(name: str, table: Any) -> Stage:
    if not _NAME.fullmatch(name) or name in graph.ENDS or name.startswith(ASIDE):
        raise ValueError(
            "needs another name: a letter, then up to 39 letters, digits, `-` and `_`; "
            f"not `done` or `failed`, and not starting with `{ASIDE}`"
        )
    given = table.get("kind", "model") if isinstance(table, dict) else "model"
    kind = _at("kind", one_of(*get_args(graph.Kind)), given)
    needs, own = _KINDS[kind]
    for key in table if isinstance(table, dict) else ():
        others = [other for other, (_, theirs) in _KINDS.items() if key in theirs]
        if others and key not in own:
            raise _Fault(key, f'is no key of a {kind} stage. It goes with kind = "{others[0]}"')
    keys = _read(table, _COMMON | own, needs=needs)
    usual: dict[str, Any] = {"kind": kind, "produces": name.replace("-", "_")}
    if "produces" not in keys and usual["produces"] in (*graph.GIVEN, *CONSTANTS):
        raise _Fault("produces", f"is missing, and `{name}` is a word of rx's own. Name another")
    if kind not in ("model", "agent"):
        usual |= {"reads": (), "retries": 0}
    if keys.get("role") in graph.JUDGES:
        usual["schema"], keys["read_only"] = graph.VERDICT if kind == "model" else None, True
    stage = Stage(name, **(usual | keys))
    _vet(stage)
    return stage


def _vet(stage: Stage) -> None:
    if stage.check and (stage.schema or stage.read_only):
        raise _Fault("check", 'is for a stage that changes files and has no schema. Follow this '
                     'one with a stage of kind = "check"')  # fmt: skip
    if stage.attempts and len(stage.branches) > 1:
        raise _Fault("attempts", "repeats one branch. Name only one in `branches`")
    if stage.rank and stage.keep != "best":
        raise _Fault("rank", 'picks a winner, so it needs keep = "best"')
    if stage.default is not None and not (stage.schema or isinstance(stage.default, str)):
        raise _Fault("default", "must be a text, as the stage has no `schema`")


def _unfit_schemas(flow: Flow) -> list[str]:
    faults = []
    for name, stage in flow.stages.items():
        if not stage.schema or stage.schema is graph.VERDICT:
            continue
        if fault := why_no_schema(stage.schema):
            faults.append(f"`stages.{name}.schema` is no JSON Schema: {fault}.")
        elif stage.default is not None and (fault := misfit(stage.default, stage.schema)):
            faults.append(f"`stages.{name}.default` is wrong. {fault}")
    return faults


def _up_to(most: int, least: int = 1) -> Reader:
    def read(value: Any) -> int:
        if (number := whole_number(value, least)) > most:
            raise ValueError(f"must be at most {most:,}")
        return number

    return read


def _expression(value: Any) -> Expression:
    return Expression(text(value))


def _template(value: Any) -> Template:
    return Template(text(value))


def _artifact(value: Any) -> str:
    taken = (*graph.GIVEN, *CONSTANTS, *FUNCTIONS, *keyword.kwlist)
    if not _NAME.fullmatch(name := text(value)) or "-" in name or name in taken:
        raise ValueError(
            f"can't be `{name:.40}`. Use letters, digits and `_`, and no word of rx's own"
        )
    return name


def _inputs(value: Any) -> tuple[Input, ...]:
    return tuple(Input(name.removesuffix("?"), name.endswith("?")) for name in texts(value))


def _each(read: Callable[[Any], Any]) -> Reader:
    def read_all(value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list) else [value]
        if not items:
            raise ValueError("is empty. Fill it, or leave it out")
        if len(items) == 1:
            return (read(items[0]),)
        return tuple(_at(str(number), read, item) for number, item in enumerate(items, 1))

    return read_all


def _transition(value: Any) -> Transition:
    if isinstance(value, str):
        return Transition(value)
    return Transition(**_read(value, {"to": text, "when": _expression}, needs=("to",)))


def _validator(value: Any) -> Validator:
    keys = _read(value, {"rule": _expression, "command": text, "stage": text, "reason": _template})
    if len(keys.keys() - {"reason"}) != 1:
        raise ValueError("takes one of `rule`, `command` and `stage` in each item")
    return Validator(**keys)


def _schema(value: Any) -> Any:
    if not (isinstance(value, dict) and value.get("type") == "object"):
        raise ValueError('must be a JSON Schema, written as a table, with type = "object"')
    if not isinstance(value.get("properties", {}), dict):
        raise _Fault("properties", "must be a table")
    return value


def _json(value: Any) -> Any:
    """The log has to give it back as it is, or a resume would find that the flow has changed."""
    if not is_loggable(value):
        raise ValueError(f"{UNLOGGABLE}. Put it in quotes")
    return value


def _branches(value: Any) -> tuple[str, ...]:
    names = texts(value)
    if not 0 < len(set(names)) == len(names) <= graph.MOST_BRANCHES:
        raise ValueError(f"takes 1 to {graph.MOST_BRANCHES} different stages")
    return names


_COMMON: dict[str, Reader] = {
    "kind": text,
    "role": text,
    "produces": _artifact,
    "next": _each(_transition),
    "on_failure": _each(_transition),
    "max_visits": _up_to(1000),
}
_PROPOSING: dict[str, Reader] = {
    "reads": _inputs,
    "schema": _schema,
    "validate": _each(_validator),
    "approve": switch,
    "default": _json,
    "read_only": switch,
    "max_time": time_limit,
}
_WORKING: dict[str, Reader] = _PROPOSING | {
    "instructions": text,
    "retries": _up_to(100, 0),
    "check": switch,
}
_THINKING: dict[str, Reader] = {"model": text, "tools": texts, "think": switch}
_THINKING |= {"max_steps": whole_number, "max_total_tokens": whole_number, "max_cost": dollars}
_LOOPING: dict[str, Reader] = {"over": _expression, "item": _artifact, "body": text}
_BRANCHING: dict[str, Reader] = {
    "branches": _branches,
    "attempts": _up_to(graph.MOST_BRANCHES),
    "keep": one_of("all", "best", "none"),
    "rank": _each(_expression),
}
# The keys that each kind needs, and those that it takes.
_KINDS: dict[str, tuple[tuple[str, ...], dict[str, Reader]]] = {
    "model": ((), _WORKING | _THINKING),
    "agent": (("agent",), _WORKING | {"agent": text, "model": text}),
    "command": (("command",), _PROPOSING | {"command": text}),
    "check": ((), {}),
    "approval": (("text",), {"text": _template, "reads": _inputs}),
    "question": (("text",), {"text": _template}),
    "loop": (("over", "body"), _LOOPING | {"max_items": _up_to(10_000)}),
    "parallel": (("branches",), _BRANCHING),
}

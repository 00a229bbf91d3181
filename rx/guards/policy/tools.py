"""Judges a call of any tool that runs no command."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from rx.core.events import Json
from rx.core.history import Call
from rx.core.state import State
from rx.guards.policy.findings import WRITES, Finding, Part, risky, shown
from rx.guards.policy.places import Places
from rx.host.quoting import unescape, unquote
from rx.host.reading import path_spellings
from rx.host.registry import BUILT_IN

_READERS = ("read_file", "list_dir")
_WRITERS = ("write_file", "edit_file")


class JudgedTool(NamedTuple):
    part: Part
    spellings: list[str]  # every name of its first argument, for deny patterns
    true_names: list[str]  # only those of what it really touches, for allow patterns
    read: Sequence[str] = ()  # every name of what it reads, for `read_file`'s deny patterns


def judge_tool(call: Call, state: State, places: Places) -> JudgedTool:
    if call.name == "search" and is_built_in(call.name, state):
        return _judge_search(call, state, places)
    if call.name not in _READERS + _WRITERS:
        argument = _first_argument(call, state)
        part = Part(f"{call.name} {argument}")
        part.findings += _declared(call.name, state)
        return JudgedTool(part, [argument], [argument])

    given = (call.args.get("path") or ".").replace("\0", "")
    written = _as_the_tools_read_it(given, places)
    real = places.follow(written)
    name = places.relative(real)
    part = Part(f"{call.name}:{name if name.isprintable() else ascii(name)}")
    if call.name in _READERS:
        part.findings += places.reading(real)
    else:
        part.findings += places.writing(real)
    if call.name == "write_file":
        from rx.guards.policy.deleting import Deletion

        loss = Deletion(places).of_contents(real)
        part.findings += loss if loss and not _has_seen(real, state, places) else []
    part.findings = [f._replace(rule=shown(part.text, 4096)) for f in part.findings]

    return JudgedTool(part, [given, *_spellings(written, real, places)], [name, real])


def _spellings(written: str, real: str, places: Places) -> list[str]:
    paths = os.path.normpath(written), real
    return [name for path in paths for name in path_spellings(path, places.workspace)]


def _judge_search(call: Call, state: State, places: Places) -> JudgedTool:
    """Only by the path that it names. The tool holds each file below that to the same rules."""
    given, pattern = (call.args.get("path") or ".").replace("\0", ""), call.args.get("pattern", "")
    real = places.follow(written := _as_the_tools_read_it(given, places))
    part = Part(f"search {pattern or call.args.get('glob', '*')} in {places.relative(real)}")
    part.findings += [*places.reading(real), *_declared(call.name, state)]
    # The top is called `.`, which a pattern for dotfiles would match.
    read = _spellings(written, real, places) if real != places.workspace else []
    return JudgedTool(part, [pattern], [pattern], read)


def _options(state: State) -> Json:
    return state.settings.options if state.settings else {}


def _facts(name: str, state: State) -> Json:
    facts: Json = _options(state).get("tools", {}).get(name, {})
    return facts


def is_built_in(name: str, state: State) -> bool:
    """A program's own function may have an optional tool's name."""
    return bool(_facts(name, state).get("type") == BUILT_IN)


def set_to_risky(name: str, state: State) -> list[Finding]:
    """A built-in tool is never that of itself."""
    if is_built_in(name, state) and _facts(name, state)["tier"] == "risky":
        return [risky(f"uses the tool {name}, which the config makes risky", rule=f"{name}:*")]
    return []


def _declared(name: str, state: State) -> list[Finding]:
    """What the tool's tier says. Its author or the user chose that."""
    options, facts, rule = _options(state), _facts(name, state), f"{name}:*"
    if findings := set_to_risky(name, state):
        return findings
    if facts.get("tier") == "read":
        return []
    if facts.get("tier") != "write":
        return [risky("is a tool whose effects the gate doesn't know", rule=rule)]
    if options.get("sandbox") == "read-only" and not facts["confined"]:
        return [risky("may change files, and the read-only sandbox can't stop it", rule=rule)]
    return [WRITES]


def _has_seen(path: str, state: State, places: Places) -> bool:
    """Then the model knows what it replaces, and the log holds it."""
    results = (m for m in state.history.newest_first() if m.role == "tool" and m.status == "ok")
    calls = (m.calls[0] for m in results if m.calls[0].name in ("read_file", "write_file"))
    return any(places.follow(_as_the_tools_read_it(c.args["path"], places)) == path for c in calls)


def _as_the_tools_read_it(given: str, places: Places) -> str:
    """The file tools also take `~` and the quoting in which they print odd names."""
    path = os.path.join(places.workspace, given)
    if not ("\\" in given or "$'" in given or given.startswith("~")) or places.exists(path):
        return path
    plain = unquote(given)
    if plain == given and places.exists(os.path.join(places.workspace, unescape(given))):
        plain = unescape(given)
    return os.path.join(places.workspace, places.expand_home(plain))


def _first_argument(call: Call, state: State) -> str:
    """First in the tool's schema: the model chooses the order in which it writes them."""
    specs = state.settings.tools if state.settings else []
    schema = next((spec["parameters"] for spec in specs if spec["name"] == call.name), {})
    first = next(iter(schema.get("properties") or call.args), "")
    return str(call.args.get(first, ""))

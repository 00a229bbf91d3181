"""Judges a call of any tool but `exec`."""

import os
from typing import NamedTuple

from rx.core.history import Call
from rx.core.state import State
from rx.guards.policy.findings import WRITES, Finding, Part, risky, shown
from rx.guards.policy.places import Places
from rx.host.quoting import unescape, unquote

_READERS = ("read_file", "list_dir")
_WRITERS = ("write_file", "edit_file")


class JudgedTool(NamedTuple):
    part: Part
    spellings: list[str]  # every name of its first argument, for deny patterns
    true_names: list[str]  # only those of what it really touches, for allow patterns


def judge_tool(call: Call, state: State, places: Places) -> JudgedTool:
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

    spellings = [given]
    for path in (os.path.normpath(written), real):
        # A pattern for a folder covers what is in it, and one for a name covers it at any depth.
        names = places.relative(path).split("/")
        spellings += [path, f"{path}/", *names]
        spellings += [
            "/".join(names[:n]) + end for n in range(1, len(names) + 1) for end in ("", "/")
        ]
    return JudgedTool(part, spellings, [name, real])


def _declared(name: str, state: State) -> list[Finding]:
    """What the tool's tier says. Its author or the user chose that."""
    options = state.settings.options if state.settings else {}
    facts, rule = options.get("tools", {}).get(name, {}), f"{name}:*"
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

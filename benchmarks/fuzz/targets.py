"""Each parser with its seeds, its mutation, and a check that raises at a fault."""

import ast
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from benchmarks.fuzz import flows, logs, replies, shell
from benchmarks.fuzz.mutating import Mutator
from benchmarks.scratch import ROOT


class Target(NamedTuple):
    seeds: Callable[[], Iterable[bytes]]
    check: Callable[[bytes], None]
    mutate: Callable[[Mutator, bytes], bytes]
    sources: str  # globs under rx/
    most_bytes: int = 8192

    def vocabulary(self) -> tuple[list[str], list[str]]:
        """The short texts in its parser's source, and those of them that it looks up as keys."""
        paths = (path for glob in self.sources.split() for path in ROOT.glob(f"rx/{glob}.py"))
        words, keys = set[str](), set[str]()
        for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
            match node:
                case ast.Constant(str(word)) if 0 < len(word) < 40:
                    words.add(word)
                case ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(key)), *_]):
                    keys.add(key)
                case ast.Subscript(slice=ast.Constant(str(key))):
                    keys.add(key)
        return sorted(words), sorted(keys)


def _stream(wire: str, module: str) -> Target:
    sources = f"models/{module} models/streams models/assembly models/failures models/resets"
    seeds, check = partial(replies.stream_seeds, wire), partial(replies.check_stream, wire)
    return Target(seeds, check, Mutator.json_lines, sources)


_LOG_SOURCES = "core/* flows/walk app/progress models/spec cli/output/transcript cli/output/stages"
TARGETS = {
    "chat": _stream("chat", "chat_completions"),
    **{wire: _stream(wire, wire) for wire in ("responses", "messages", "gemini", "ollama")},
    "envelope": Target(
        replies.envelope_seeds, replies.check_envelope, Mutator.json_lines, "models/proposals"
    ),
    "markdown": Target(
        replies.markdown_seeds, replies.check_markdown, Mutator.prose, "models/fenced/replies"
    ),
    "log": Target(logs.seeds, logs.check, logs.mutate, _LOG_SOURCES, 49152),
    "condition": Target(
        flows.condition_seeds, flows.check_condition, Mutator.text, "flows/expressions", 2100
    ),
    "flow": Target(flows.file_seeds, flows.check_file, Mutator.toml, "app/staging/reading flows/*"),
    "shell": Target(shell.seeds, shell.check, Mutator.prose, "guards/policy/syntax/*", 2048),
}

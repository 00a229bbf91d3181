"""Follows a command as a shell would, without running it, and collects its parts.

Every command in the text is judged, even one that can't be reached. Variables and the current
folder are followed as sets of what they may be, so `cd build && rm -rf *` differs from
`cd missing; rm -rf *`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rx.guards.policy import limits
from rx.guards.policy.deleting import Deletion
from rx.guards.policy.expansion import Expander
from rx.guards.policy.findings import (
    UNKNOWN,
    Argv,
    Part,
    forbidden,
    joined,
    opaque,
)
from rx.guards.policy.invocation import Invocation
from rx.guards.policy.limits import TooComplex, Unparseable
from rx.guards.policy.places import Places
from rx.guards.policy.programs.dispatch import judge_program
from rx.guards.policy.redirecting import read_input, write_output
from rx.guards.policy.rules import shell as rules
from rx.guards.policy.scope import ITEM_SEPARATOR, Outcome, Scope, any_of, either, unknown_from
from rx.guards.policy.syntax import nodes
from rx.guards.policy.syntax.nodes import Node, Substitution, Text, Word, bare
from rx.guards.policy.syntax.scanning import parse
from rx.guards.policy.syntax.words import Budget

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^=]*|\+)?=", re.ASCII)
_LINES_SALVAGED = 200


def judge_command(text: str, places: Places) -> list[Part]:
    walker = Walker(places, Budget())
    try:
        if len(text) > limits.CHARACTERS:
            raise TooComplex(f"is longer than {limits.CHARACTERS:,} characters")
        walker.whole(text)
    except (TooComplex, RecursionError) as error:
        why = error if isinstance(error, TooComplex) else "nests too deeply"
        part = Part(text)
        part.findings.append(forbidden(f"{why}; split it, or write it to a file and run that"))
        return [part]
    return walker.parts or [Part(text)]


class Walker:
    def __init__(self, places: Places, budget: Budget, depth: int = 0) -> None:
        self.places, self.budget, self.depth = places, budget, depth
        self.deletion = Deletion(places)
        self.parts: list[Part] = []
        self.downloads: set[str] = set()  # files that the command fetches
        self.made: set[str] = set()  # folders that it makes
        self.jumps: list[Scope] = []  # where a `break`, `continue` or `return` left from
        self.may_jump = 0  # how many loops and functions enclose the command
        self._functions: dict[str, list[Node]] = {}
        self._uncalled: dict[int, tuple[Node, Scope]] = {}
        self._calling: list[str] = []
        self._traps: list[tuple[str, Scope]] = []

    def whole(self, text: str, stdin: str = "") -> None:
        start = Scope({"@": frozenset({""})}, frozenset({self.places.workspace}))
        end = self.code(text, start, stdin).after
        while self._traps or self._uncalled:
            if self._traps:
                code, scope = self._traps.pop()
                # Its variables have their last values by then, or those they had when it was set.
                variables = {**(end or scope).variables, **scope.variables}
                self.code(code, either(Scope(variables, scope.folders), end) or scope, "")
                continue
            _, (body, scope) = self._uncalled.popitem()
            self._walk(body, scope.with_arguments([UNKNOWN]), "")

    def defer(self, code: str, scope: Scope) -> None:
        """Judge a trap's code at the end, once the functions that it may call are known."""
        self._traps.append((code, scope))

    def code(self, text: str, scope: Scope, stdin: str) -> Outcome:
        try:
            tree = parse(text, self.budget, self.depth)
        except Unparseable as error:
            part = self.add(Part(text))
            part.findings.append(opaque(f"can't be parsed ({error})"))
            self._salvage(text, scope)
            return Outcome(scope, scope, unknown_from(text))
        with self.nested():
            return self._walk(tree, scope, stdin)

    def _salvage(self, text: str, scope: Scope) -> None:
        """bash runs the lines before a syntax error, and one of them may be forbidden."""
        for line in re.split(r"[\n;]|&&|\|\|", text, maxsplit=_LINES_SALVAGED)[:_LINES_SALVAGED]:
            try:
                tree = parse(line, self.budget, self.depth)
            except Unparseable:
                continue
            with self.nested():
                scope = self._walk(tree, scope, "").after or scope

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        limits.check_nesting(self.depth)
        try:
            yield
        finally:
            self.depth -= 1

    def add(self, part: Part) -> Part:
        self.parts.append(part)
        if len(self.parts) > limits.STEPS:
            raise TooComplex(f"holds more than {limits.STEPS:,} commands")
        return part

    def _add_bookkeeping(self, text: str, *, harmless: bool = False) -> Part:
        part = self.add(Part(text))
        part.transparent, part.harmless_unconfined = True, harmless
        return part

    def _walk(self, node: Node, scope: Scope, stdin: str) -> Outcome:
        match node:
            case nodes.Simple():
                return self._simple(node, scope, stdin)
            case nodes.Chain():
                return self._chain(node, scope, stdin)
            case nodes.Pipeline():
                return self._pipeline(node, scope, stdin)
            case nodes.Block():
                return self._block(node, scope, stdin)
        bodies = self._functions.setdefault(node.name, [])
        if not any(body is node.body for body in bodies):
            bodies.append(node.body)
            self._uncalled[id(node.body)] = (node.body, scope)
        self._add_bookkeeping(f"{node.name}()")
        return Outcome(scope, None)

    def _chain(self, chain: nodes.Chain, scope: Scope, stdin: str) -> Outcome:
        now, output = Outcome(scope, None), ""
        for operator, node in chain.links:
            entry = now.ok if operator == "&&" else now.failed if operator == "||" else now.after
            scope = entry or now.after or scope
            ok, failed, printed = self._walk(node, scope, stdin)
            if operator == "&&":
                failed = either(failed, now.failed)
            elif operator == "||":
                ok = either(ok, now.ok)
            now = Outcome(ok, failed)
            # What follows `||` is printed in place of what precedes it, or not at all.
            unsure = operator == "||" and printed and output
            output = unknown_from(output, printed) if unsure else output + printed
        return now._replace(output=output)

    def _pipeline(self, pipeline: nodes.Pipeline, scope: Scope, stdin: str) -> Outcome:
        programs = [
            bare(s.words[0]) for s in pipeline.stages if isinstance(s, nodes.Simple) and s.words
        ]
        if self._calling and programs.count(self._calling[-1]) > 1:
            self.add(Part(" | ".join(programs))).findings.append(forbidden("is a fork bomb"))
        for stage in pipeline.stages:
            stdin = self._walk(stage, scope, stdin).output
        return Outcome(scope, scope, stdin)

    def _block(self, block: nodes.Block, scope: Scope, stdin: str) -> Outcome:
        expander = self.expander(scope, stdin)
        stdin = read_input(self, block.redirects, expander, scope, stdin)
        with self.nested():
            if block.kind == "loop":
                outcome = self._loop(block, expander, scope, stdin)
            else:
                for word in block.words:
                    expander.value(word)
                outcome = self._walk(block.body, scope, stdin)
        ok, failed, output = outcome
        if block.kind == "subshell":
            ok = failed = scope
        elif block.kind == "negation":
            ok, failed = failed, ok
        elif block.kind == "choice":
            ok = failed = either(outcome.after, scope)
        return Outcome(ok, failed, write_output(self, block.redirects, scope, output, None))

    def _loop(self, block: nodes.Block, expander: Expander, scope: Scope, stdin: str) -> Outcome:
        variable = bare(block.words[0]) if block.words else ""
        values = [value for each in expander.arguments(block.words[1:]) for value in each]
        if variable:
            self._add_bookkeeping(f"for {variable}", harmless=variable.islower())
        for turn in range(3):
            entry = scope.setting(variable, values or [UNKNOWN]) if variable else scope
            outcome = self._with_jumps(block.body, entry, stdin)
            after = either(entry, outcome.after) or entry
            settled = after == entry
            scope = after.widened(entry) if turn else after
            if settled:
                break
        return Outcome(scope, scope, outcome.output and unknown_from(outcome.output))

    def _with_jumps(self, body: Node, scope: Scope, stdin: str) -> Outcome:
        known = len(self.jumps)
        self.may_jump += 1
        outcome = self._walk(body, scope, stdin)
        self.may_jump -= 1
        jumps = [Outcome(jump, jump, outcome.output) for jump in self.jumps[known:]]
        return any_of([outcome, *jumps])

    def expander(self, scope: Scope, stdin: str) -> Expander:
        def run(substitution: Substitution) -> str:
            if substitution.opener == ">(":
                return ""  # judged with the command's output, which it reads
            with self.nested():
                return self._walk(substitution.body, scope, stdin).output

        return Expander(scope, self.places, run)

    def _simple(self, command: nodes.Simple, scope: Scope, stdin: str) -> Outcome:
        words, inner, first_part = list(command.words), scope, len(self.parts)
        while words and (assigned := self._assign(words[0], inner, stdin)):
            inner = assigned
            del words[0]
        expander = self.expander(scope, stdin)
        stdin = read_input(self, command.redirects, expander, scope, stdin)
        if words and bare(words[0]) in rules.DECLARERS:
            outcome = self._declare(words, scope, stdin)
        elif not words:
            outcome = Outcome(inner, inner, stdin if command.redirects else "")
        else:
            outcome = any_of([self.command(a, inner, stdin) for a in expander.arguments(words)])
            if inner is not scope:  # its assignments were for this command alone
                outcome = outcome._replace(
                    ok=_restored(outcome.ok, inner, scope),
                    failed=_restored(outcome.failed, inner, scope),
                )
        self.feed_substitutions(command.words, scope, outcome.output)
        if "((" in command.source or "$[" in command.source:
            self._add_bookkeeping(command.source)  # arithmetic can assign to any variable
        if not command.redirects:
            return outcome
        owner = next((p for p in reversed(self.parts[first_part:]) if p.argv), None)
        output = write_output(self, command.redirects, scope, outcome.output, owner)
        return outcome._replace(output=output)

    def feed_substitutions(self, words: list[Word], scope: Scope, output: str) -> None:
        for word in words:
            for piece in word:
                if isinstance(piece, Substitution) and piece.opener == ">(":
                    with self.nested():
                        self._walk(piece.body, scope, output)

    def _assign(self, word: Word, scope: Scope, stdin: str) -> Scope | None:
        first = word[0]
        if not isinstance(first, Text) or first.quoted:
            return None
        found = _ASSIGNMENT.match(first.text)
        if not found:
            return None
        rest = first.text[found.end() :]
        value = (Text(rest, False), *word[1:]) if rest else word[1:]
        values = self.expander(scope, stdin).value(value)
        if found[2] == "+":
            between = ITEM_SEPARATOR if value and isinstance(value[-1], nodes.Array) else ""
            before = scope.variables.get(found[1], [UNKNOWN])
            values = [old + between + new for old in before for new in values]
        elif found[2]:
            values = [unknown_from(*values)]
        return self.assign(found[1], values, scope)

    def assign(self, name: str, values: list[str], scope: Scope) -> Scope:
        harmless = name in rules.HARMLESS_VARIABLES or (name.islower() and "_" not in name)
        self._add_bookkeeping(f"{name}=...", harmless=harmless)
        for value in values if name in rules.VARIABLES_RUN_AS_CODE else ():
            self.code(value, scope, "")
        return scope.setting(name, values)

    def _declare(self, words: list[Word], scope: Scope, stdin: str) -> Outcome:
        argv, transforms = [bare(words[0])], False
        for word in words[1:]:
            assigned = self._assign(word, scope, stdin)
            for text in [] if assigned else self.expander(scope, stdin).value(word):
                argv.append(text)
                transforms |= text.startswith("-") and bool(set(text) & set("nlu"))
                name, equals, value = text.partition("=")
                if equals or (not text.startswith("-") and argv[0] != "export"):
                    scope = self.assign(name, [value if equals else UNKNOWN], scope)
            scope = assigned or scope
        if transforms:  # a reference to another variable, or a change of case
            scope = Scope(
                {name: v | {UNKNOWN} for name, v in scope.variables.items()}, scope.folders
            )
        self.add(Part(joined(tuple(argv)), tuple(argv))).transparent = len(words) > len(argv)
        return Outcome(scope, scope, UNKNOWN if len(words) == len(argv) else "")

    def command(self, argv: Argv, scope: Scope, stdin: str) -> Outcome:
        """A function may not be defined where it is called, so its name is judged as well."""
        if not argv:
            return Outcome(scope, scope)
        outcomes = [self.program(argv, scope, stdin)]
        name = argv[0]
        if name not in self._functions or self._calling.count(name) > 1:
            return outcomes[0]
        arguments = (UNKNOWN,) if name in self._calling else argv[1:]
        self._calling.append(name)
        for body in list(self._functions[name]):
            self._uncalled.pop(id(body), None)
            with self.nested():
                outcome = self._with_jumps(body, scope.with_arguments(arguments), stdin)
            after = outcome.after and outcome.after.setting("@", scope.variables["@"])
            outcomes.append(Outcome(after, after, outcome.output))
        self._calling.pop()
        return any_of(outcomes)

    def program(self, argv: Argv, scope: Scope, stdin: str, wrapper: Part | None = None) -> Outcome:
        self.budget.spend(sum(map(len, argv)) + len(argv))
        part = self.add(Part(joined(argv), argv, wrapper))
        if scope.folders != {self.places.workspace}:
            part.folder = " or ".join(sorted(map(self.places.relative, scope.folders)))
        call = Invocation(self, part, scope, stdin)
        with self.nested():
            judge_program(call)
        return Outcome(call.ok, call.failed, call.output)


def _restored(after: Scope | None, inner: Scope, outer: Scope) -> Scope | None:
    """Undoes a command's own assignments, and keeps what the command itself changed."""
    if after is None:
        return None
    changed = {n: v for n, v in after.variables.items() if inner.variables.get(n) is not v}
    return Scope({**outer.variables, **changed}, after.folders)

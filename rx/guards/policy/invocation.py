"""One start of a program, as the judge of that program sees it."""

import os
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from rx.guards.policy.findings import (
    DOWNLOADED,
    UNKNOWN,
    Argv,
    Finding,
    Part,
    forbidden,
    joined,
    risky,
)
from rx.guards.policy.scope import Outcome, Scope, unknown_from

if TYPE_CHECKING:
    from rx.guards.policy.walking import Walker

FROM_FILE = UNKNOWN + "\2"  # input that is redirected from a file


class Options(NamedTuple):
    values: dict[str, list[str]]  # an option without a value has an empty one
    operands: list[str]

    def has(self, names: str) -> bool:
        """A long option also counts when it is cut short, as getopt allows."""
        return any(
            given == name or (len(given) > 3 and name.startswith(given))
            for name in names.split()
            for given in self.values
        )

    def get(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.values.get(name, ())]


def read_options(args: Argv, valued: Collection[str] = (), *, stop: bool = False) -> Options:
    """As getopt reads them. With `stop`, options end at the first operand."""
    options = Options({}, [])
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            break
        if arg.startswith("--") or (arg in valued and len(arg) > 2):
            name, equals, value = arg.partition("=")
            value = next(rest, "") if not equals and name in valued else value
            options.values.setdefault(name, []).append(value)
        elif arg.startswith("-") and arg != "-":
            for index, letter in enumerate(arg[1:64], 2):
                takes_value = f"-{letter}" in valued
                value = (arg[index:] or next(rest, "")) if takes_value else ""
                options.values.setdefault(f"-{letter}", []).append(value)
                if takes_value:
                    break
        else:
            options.operands.append(arg)
            if stop:
                break
    options.operands.extend(rest)
    return options


def subcommand_positions(args: Argv) -> Iterator[int]:
    """Where the subcommand may stand, given that any option may take a value."""
    for index, arg in enumerate(args):
        if not arg.startswith(("-", "+")):
            yield index
            if not (index and args[index - 1].startswith("-") and "=" not in args[index - 1]):
                return


class Invocation:
    def __init__(self, walker: "Walker", part: Part, scope: Scope, stdin: str) -> None:
        self.walker, self.places, self.part = walker, walker.places, part
        self.name = part.argv[0].rpartition("/")[2].lower()
        self.args = part.argv[1:]
        self.scope, self.stdin = scope, stdin
        self.ok: Scope | None = scope
        self.failed: Scope | None = scope
        self.output = unknown_from(stdin, *self.args)

    def flag(self, *findings: Finding) -> None:
        self.part.findings += findings

    def risky(self, why: str, *, lifts: bool = False, repeatable: bool = False) -> None:
        """With `repeatable`, a person may approve this very command for the whole goal."""
        rule = joined(self.part.argv) if repeatable and not self.stdin else ""
        self.flag(risky(why, lifts=lifts, rule=rule))

    def forbid(self, why: str) -> None:
        self.flag(forbidden(why))

    def adopt(self, outcome: Outcome) -> None:
        """For a command that runs others in the same shell."""
        self.ok, self.failed, self.output = outcome

    def paths(self, given: str) -> list[str]:
        """Absolute, from each folder that the shell may be in. Links are not followed."""
        if given.startswith(("/", UNKNOWN)):
            return [given]
        return [os.path.join(folder, given) for folder in sorted(self.scope.folders)]

    def real_paths(self, given: str) -> list[str]:
        return [self.places.follow(path) for path in self.paths(given)]

    def within(self, folders: list[str]) -> Scope:
        """The scope after each of these `-C` options."""
        scope = self.scope
        for folder in folders:
            bases = [""] if folder.startswith(("/", UNKNOWN)) else scope.folders
            scope = scope.moved(self.places.follow(os.path.join(base, folder)) for base in bases)
        return scope

    def writes(self, given: str, *, replaces: bool = False, content: str = "") -> None:
        for path in self.real_paths(given):
            self.flag(*self.places.writing(path))
            if replaces:
                self.flag(*self.walker.deletion.of_contents(path))
            if DOWNLOADED in content:
                self.walker.downloads.add(path)

    def deletes(self, given: str, *, recursive: bool) -> None:
        for path in self.paths(given):
            self.flag(*self.walker.deletion.of(path, recursive=recursive))

    def is_download(self, given: str) -> bool:
        downloads = self.walker.downloads
        return DOWNLOADED in given or bool(downloads and downloads & set(self.real_paths(given)))

    def start(self, argv: Argv, scope: Scope | None = None, stdin: str | None = None) -> Outcome:
        """Judge a program that this one starts."""
        stdin = self.stdin if stdin is None else stdin
        outcome = self.walker.program(argv, scope or self.scope, stdin, self.part)
        self.output = outcome.output
        return outcome

    def shell(self, code: str, scope: Scope | None = None, stdin: str | None = None) -> Outcome:
        """Judge shell code that this program runs."""
        if DOWNLOADED in code:
            self.risky(RUNS_DOWNLOAD)
        outcome = self.walker.code(
            code, scope or self.scope, self.stdin if stdin is None else stdin
        )
        self.output = outcome.output
        return outcome


RUNS_DOWNLOAD = "runs code that was just downloaded and that nobody has read"
Judge = Callable[[Invocation], None]

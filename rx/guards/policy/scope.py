"""What a shell may have in its variables, and where it may be, at one point of a command."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rx.guards.policy import limits
from rx.guards.policy.findings import DOWNLOADED, UNKNOWN

Values = frozenset[str]

ITEM_SEPARATOR = "\x1f"  # between the items of an array, and of `$@`
INHERITED = UNKNOWN + "\3"  # whatever the environment held


def unknown_from(*texts: str) -> str:
    """Unknown text that is made from these, and so is a download if any of them is."""
    return DOWNLOADED if any(DOWNLOADED in text for text in texts) else UNKNOWN


def bounded(values: Iterable[str]) -> Values:
    found = frozenset(values)
    return found if len(found) <= limits.ALTERNATIVES else frozenset({unknown_from(*found)})


class Scope(NamedTuple):
    variables: Mapping[str, Values]
    folders: Values

    def setting(self, name: str, values: Iterable[str]) -> "Scope":
        return Scope({**self.variables, name: bounded(values)}, self.folders)

    def moved(self, folders: Iterable[str]) -> "Scope":
        return Scope({**self.variables, "OLDPWD": self.folders}, bounded(folders))

    def with_arguments(self, arguments: Iterable[str]) -> "Scope":
        return self.setting("@", [ITEM_SEPARATOR.join(arguments)])

    def widened(self, before: "Scope") -> "Scope":
        """Gives up on whatever a loop keeps changing."""
        variables = {
            name: values if values == before.variables.get(name) else values | {UNKNOWN}
            for name, values in self.variables.items()
        }
        moving = {UNKNOWN} if self.folders != before.folders else set()
        return Scope(variables, self.folders | moving)


def either(first: Scope | None, second: Scope | None) -> Scope | None:
    """None stands for a way that the shell can't come."""
    if first is None or second is None or first is second:
        return first or second
    variables = first.variables
    if variables is not second.variables:
        unset = frozenset({INHERITED})
        variables = dict(variables)
        for name in variables.keys() | second.variables.keys():
            one, other = variables.get(name, unset), second.variables.get(name, unset)
            variables[name] = one if one is other else bounded(one | other)
    return Scope(variables, bounded(first.folders | second.folders))


class Outcome(NamedTuple):
    """The scope after a command that succeeded or failed, and what the command printed."""

    ok: Scope | None
    failed: Scope | None
    output: str = ""

    @property
    def after(self) -> Scope | None:
        return either(self.ok, self.failed)


def any_of(outcomes: list[Outcome]) -> Outcome:
    ok, failed, output = outcomes[0]
    for outcome in outcomes[1:]:
        ok, failed = either(ok, outcome.ok), either(failed, outcome.failed)
        output = output if output == outcome.output else unknown_from(output, outcome.output)
    return Outcome(ok, failed, output)

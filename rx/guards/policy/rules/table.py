"""The form in which rules are written."""

from typing import NamedTuple

from rx.guards.policy.findings import Tier


class Rule(NamedTuple):
    """`subcommands` lists alternatives, with `/` between the words of one: `publish owner/add`.

    With none, every use of the programs matches.
    """

    programs: str
    subcommands: str
    why: str
    lifts: bool = False
    tier: Tier = "risky"
    with_option: str = ""
    unless_option: str = ""
    only_unsandboxed: bool = False
    repeatable: bool = True


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())

"""Redirections: what a command reads as its input, and which files its output goes to."""

from typing import TYPE_CHECKING

from rx.guards.policy.expansion import SUBSTITUTED_FILE, Expander
from rx.guards.policy.findings import DOWNLOADED, UNKNOWN, Part, joined
from rx.guards.policy.invocation import FROM_FILE, Invocation
from rx.guards.policy.rules import shell as rules
from rx.guards.policy.scope import Scope, unknown_from
from rx.guards.policy.syntax.nodes import Redirect

if TYPE_CHECKING:
    from rx.guards.policy.walking import Walker


def read_input(
    walker: "Walker", redirects: list[Redirect], expander: Expander, scope: Scope, stdin: str
) -> str:
    for redirect in redirects:
        if redirect.operator not in ("<", "<<", "<<-", "<<<", "<&"):
            continue
        texts = expander.value(redirect.target)
        text = texts[0] if len(texts) == 1 else unknown_from(*texts)
        if redirect.operator == "<&":
            text = UNKNOWN
        elif text.startswith(SUBSTITUTED_FILE):
            text = text.removeprefix(SUBSTITUTED_FILE)
        elif redirect.operator == "<":
            text = _read_from(walker, text, scope, stdin)
        stdin = text if redirect.descriptor in ("", "0") else unknown_from(text, stdin)
    return stdin


def _read_from(walker: "Walker", given: str, scope: Scope, stdin: str) -> str:
    if given in rules.STANDARD_INPUT:
        return stdin
    if given == "/dev/null":
        return ""
    call = _redirection(walker, "<", given, scope)
    for path in call.real_paths(given):
        call.flag(*walker.places.reading(path))
        call.part.harmless_unconfined &= walker.places.in_workspace(path)
    return DOWNLOADED if call.is_download(given) else FROM_FILE


def write_output(
    walker: "Walker", redirects: list[Redirect], scope: Scope, output: str, owner: Part | None
) -> str:
    walker.feed_substitutions([redirect.target for redirect in redirects], scope, output)
    for redirect in redirects:
        operator = redirect.operator
        if ">" not in operator:
            continue
        for given in walker.expander(scope, "").value(redirect.target):
            copies = operator == ">&" and (given.rstrip("-").isdigit() or given == "-")
            if not (copies or given == "/dev/null" or given.startswith(SUBSTITUTED_FILE)):
                _write_to(walker, _redirection(walker, operator, given, scope), output, owner)
        if output and redirect.descriptor in ("", "1"):
            output = unknown_from(output)
    return output


def _write_to(walker: "Walker", call: Invocation, content: str, owner: Part | None) -> None:
    part, (operator, given) = call.part, call.part.argv
    call.writes(given, replaces=">>" not in operator, content=content)
    ordinary = part.worst.tier in ("read", "write")
    inside = all(UNKNOWN not in p and walker.places.is_writable(p) for p in call.real_paths(given))
    part.harmless_unconfined = ordinary and inside and not walker.places.read_only
    part.transparent = False
    part.wrapper = owner if ordinary else None


def _redirection(walker: "Walker", operator: str, given: str, scope: Scope) -> Invocation:
    part = walker.add(Part(joined((operator, given)), (operator, given)))
    part.transparent = part.harmless_unconfined = True
    return Invocation(walker, part, scope, "")

"""Turns what is known about a call into a verdict.

- A deny pattern or a forbidden part refuses the call, whatever else is set.
- A call runs unasked only if each of its risky parts is covered.
- Only a person lifts the sandbox, and never for a part that merely rides along.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rx.core.events import CallReviewed
from rx.core.history import Call
from rx.core.state import DONE, State
from rx.guards.policy.agents import ACTION, AGENT, judge_agent
from rx.guards.policy.findings import RANK, UNKNOWN, Finding, Part, Tier, opaque, shown
from rx.guards.policy.patterns import Patterns
from rx.guards.policy.places import Places
from rx.guards.policy.tools import is_built_in, judge_tool, set_to_risky

Verdict = Literal["allow", "deny", "ask"]

# The optional tools that are judged as a command: how that begins, and the argument that follows.
_AS_COMMANDS = {"git": ("git", "args"), "python": ("python3 -c", "code")}


class Policy(NamedTuple):
    approvals: Literal["risky", "all", "deny", "auto"] = "risky"
    allow: Sequence[str] = ()
    deny: Sequence[str] = ()
    sandboxed: bool = True
    read_only: bool = False
    allow_write: Sequence[str] = ()
    may_lift: bool = True  # not for an external agent, whose one process runs all of its calls


class _Ruling(NamedTuple):
    verdict: Verdict
    tier: Tier
    reason: str
    lifts_sandbox: bool = False
    rule: Sequence[str] = ()


class PolicyGate:
    """`workspace` is None where the tools run on another machine."""

    def __init__(self, policy: Policy, workspace: Path | None, say: Callable[[str], None]) -> None:
        self._policy, self._say = policy, say
        self._allow, self._deny = Patterns(policy.allow), Patterns(policy.deny)
        self._places = Places(workspace, policy.sandboxed, policy.read_only, policy.allow_write)
        self._remembered: dict[str, bool] = {}  # a rule, and whether its approval lifted

    def review(self, call: Call, state: State) -> CallReviewed:
        try:
            ruling = self._rule_on(call, state)
        except Exception as error:
            reason = f"The policy gate failed on this call ({shown(repr(error))})."
            self._say(f"{reason} It is treated as risky.")
            ruling = _Ruling("deny" if self._policy.approvals == "deny" else "ask", "risky", reason)
        return CallReviewed(
            call=call.id,
            gate="policy",
            verdict=ruling.verdict,
            reason=ruling.reason,
            tier=ruling.tier,
            lifts_sandbox=ruling.lifts_sandbox,
            rule=list(ruling.rule),
        )

    def remember(self, review: CallReviewed) -> None:
        """A person answered this `ask` with "always"."""
        for rule in review.rule:
            self._remembered[rule] = self._remembered.get(rule, False) or review.lifts_sandbox

    def _rule_on(self, call: Call, state: State) -> _Ruling:
        if call.name == DONE:
            return _Ruling("allow", "read", "`done` is always allowed.")
        if call.name == "exec":
            return self._rule_on_command(call.args["command"], self._allow, self._deny)
        if call.name in _AS_COMMANDS and is_built_in(call.name, state):
            return self._rule_as_command(call, state)
        if judged := judge_agent(call, state):
            return self._rule_on_agent(call.name, *judged)
        part, spellings, true_names, read = judge_tool(call, state, self._places)
        for tool, names in ((call.name, spellings), ("read_file", read)):
            if pattern := self._deny.match_argument(tool, names):
                return _denied_by(pattern, part)
        pattern = self._allow.match_argument(call.name, true_names)
        return self._decide([part], lambda _: pattern)

    def _rule_on_agent(self, tool: str, part: Part, subject: str) -> _Ruling:
        if pattern := self._deny.match_argument(tool, [subject]):
            return _denied_by(pattern, part)
        # What it does may be what a deny pattern for any other tool is there to prevent.
        others = {text.partition(":")[0] for text in self._policy.deny} - {AGENT, ACTION}
        hiding = [part] if part.worst.tier == "risky" and others else []
        if hiding and self._policy.approvals == "auto" and not self._is_remembered(part):
            reason = f"{_account(part)}, so --deny can't be checked. Only a person can approve it."
            return _Ruling("deny", "risky", reason)
        pattern = self._allow.match_argument(tool, [subject])
        return self._decide([part], lambda _: pattern, hiding)

    def _rule_as_command(self, call: Call, state: State) -> _Ruling:
        import shlex

        from rx.host.equivalents import git_command

        start, name = _AS_COMMANDS[call.name]
        given = call.args[name]
        if pattern := self._deny.match_argument(call.name, [given]):
            return _denied_by(pattern, Part(f"{call.name} {given}"))
        try:
            command = git_command(given) if call.name == "git" else f"{start} {shlex.quote(given)}"
        except ValueError:
            return _Ruling("allow", "read", "It is no git command, so the tool only says that.")
        allow = Patterns(self._policy.allow, call.name, start)
        deny = Patterns(self._policy.deny, call.name, start)
        return self._rule_on_command(command, allow, deny, set_to_risky(call.name, state))

    def _rule_on_command(
        self, command: str, allow: Patterns, deny: Patterns, known: Sequence[Finding] = ()
    ) -> _Ruling:
        from rx.guards.policy.walking import judge_command

        parts = judge_command(command, self._places)
        parts[0].findings += known
        if pattern := deny.match_argument("exec", [command]):
            return _denied_by(pattern, Part(command))
        for part in parts:
            if pattern := deny.denying(part):
                return _denied_by(pattern, part)
            if pattern := deny.perhaps_denying(part):
                why = f"may match the deny pattern '{shown(pattern)}' once it is expanded"
                part.findings.append(opaque(why))
        hiding = [p for p in parts if deny.cover_commands and any(f.opaque for f in p.findings)]
        return self._decide(parts, allow.allowing, hiding)

    def _decide(
        self, parts: list[Part], allowing: Callable[[Part], str | None], hiding: Sequence[Part] = ()
    ) -> _Ruling:
        """`hiding` are the parts that can't be read well enough to rule a deny pattern out."""
        worst = max(parts, key=lambda part: (RANK[part.worst.tier], not part.transparent))
        tier, mode = worst.worst.tier, self._policy.approvals
        if tier == "forbidden":
            return _Ruling("deny", tier, f"{_account(worst)}. No setting allows this.")
        held = [
            p for p in parts if p.worst.tier == "risky" or (mode == "all" and not p.transparent)
        ]
        if mode == "all" and not held:
            held = [worst]
        if not held:
            return _Ruling("allow", tier, f"{_account(worst)}.")
        pending = [part for part in held if part in hiding or not allowing(part)]
        if not pending:
            first = worst if worst in held else held[0]
            pattern = shown(allowing(first) or "")
            return _Ruling("allow", tier, f"{_account(first)}; --allow '{pattern}' covers it.")
        return self._decide_pending(parts, pending, hiding, tier)

    def _decide_pending(
        self, parts: list[Part], pending: list[Part], hiding: Sequence[Part], tier: Tier
    ) -> _Ruling:
        mode = self._policy.approvals
        can_lift = self._policy.sandboxed and self._policy.may_lift
        needs_lift = can_lift and any(part.lifts for part in pending)
        rider = next((p for p in parts if not _belongs_unconfined(p, pending)), None)
        lifts = needs_lift and rider is None
        confined = ""
        if needs_lift and rider:
            confined = (
                f" It stays in the sandbox, without the user's keys, because `{shown(rider.text)}`"
                " would leave it too; if it fails there, run it in a call of its own."
            )
        fresh = [part for part in pending if not self._is_remembered(part)]
        if not fresh:
            lifted = all(self._remembered[r] for p in pending if p.lifts for r in _rules(p))
            reason = f"{_account(pending[0])}; a person allowed that for this goal.{confined}"
            return _Ruling("allow", tier, reason, lifts and lifted)
        account = _account_of_all(fresh)
        if mode == "deny":
            reason = f"{account}, and --approvals deny refuses risky calls. Find another way."
            return _Ruling("deny", tier, reason)
        if mode == "auto":
            if hidden := next((part for part in fresh if part in hiding), None):
                reason = f"{_account(hidden)}, so --deny can't be checked. Write it out plainly."
                return _Ruling("deny", tier, reason)
            return _Ruling("allow", tier, f"{account}; --approvals auto approves it.")
        if RANK[tier] < RANK["risky"]:
            account += "; --approvals all asks about every call"
        rules = [_rules(part) for part in pending]
        # Remembered while confined, a push would fail for the rest of the goal and never ask.
        offered = all(rules) and not confined
        rule = list(dict.fromkeys(r for each in rules for r in each)) if offered else []
        return _Ruling("ask", tier, f"{account}.{confined}", lifts, rule)

    def _is_remembered(self, part: Part) -> bool:
        rules = _rules(part)
        return bool(rules) and all(rule in self._remembered for rule in rules)


def _rules(part: Part) -> list[str]:
    """What "always" covers. Rules are compared as they are, never as globs."""
    rules = [finding.rule for finding in part.findings if finding.tier == "risky"] or [part.text]
    where = f" (in {part.folder})" if part.folder else ""
    if not part.repeatable or not all(rules) or UNKNOWN in where.join((*rules, "")):
        return []
    return [rule + where for rule in rules] if all(map(str.isprintable, (*rules, where))) else []


def _belongs_unconfined(part: Part, pending: list[Part]) -> bool:
    return part.harmless_unconfined or (part.lifts and part in pending)


def _denied_by(pattern: str, part: Part) -> _Ruling:
    reason = f"`{shown(part.text)}` matches --deny '{shown(pattern)}'. Do without it."
    return _Ruling("deny", "forbidden", reason)


def _account(part: Part) -> str:
    return f"`{shown(part.text)}` {shown(part.worst.why, 240)}"


def _account_of_all(parts: list[Part]) -> str:
    """Names every risky part, up to a few, so that a mild one can't stand in for a grave one."""
    risky = [part for part in parts if part.worst.tier == "risky"]
    accounts = list(dict.fromkeys(map(_account, risky or parts[:1])))
    more = f"; and {len(accounts) - 3} more risky parts" if len(accounts) > 3 else ""
    return "; ".join(accounts[:3]) + more

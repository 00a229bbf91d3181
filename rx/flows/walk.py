"""Walks a flow. Every turn that it takes follows from the flow and the ledger alone.

- A stage only proposes. Its artifact stands once routing, the schema, each semantic check and the
  approval, in that order, have let it pass.
- The first rejection holds, and facts come before opinions: rules, commands, guards, verifiers.
- No flow ends in `done` while the goal's check fails.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from rx.core.events import Json
from rx.flows import ledger as entry
from rx.flows.artifacts import artifact_in
from rx.flows.crew import Branch, BranchHands, Crew, Hands, Job
from rx.flows.expressions import Expression, as_text
from rx.flows.graph import (
    BRANCH,
    DONE,
    ENDS,
    FAILURE,
    GOAL,
    JUDGES,
    MOST_BRANCHES,
    Flow,
    Input,
    Stage,
    Transition,
    Validator,
)
from rx.flows.ledger import Ledger

_CHECK = Stage("check", "check", "check")
_REASON_CHARACTERS = 8000


class Result(NamedTuple):
    ok: bool
    artifact: Any = None
    reason: str = ""  # why it failed

    @property
    def in_words(self) -> str:
        """Why the flow ends here, if it does."""
        reason = self.artifact.get("reason") if isinstance(self.artifact, dict) else None
        return self.reason or as_text(reason or self.artifact)


class Ending(NamedTuple):
    ok: bool
    summary: str
    passed: str | None  # the goal's check


class _Place:
    """A workspace, and whether the check has passed on its files as they are."""

    def __init__(self, hands: Hands) -> None:
        self.hands = hands
        self.passed: str | None = None


class _Scope(NamedTuple):
    place: _Place
    artifacts: Json
    path: str  # the numbers of the visits, items and branches that lead here


class Walk:
    def __init__(self, flow: Flow, ledger: Ledger, crew: Crew[Any], round_number: int) -> None:
        self._flow, self._ledger, self._crew = flow, ledger, crew
        self._round = f"r{round_number}." * (round_number > 1)

    def to_the_end(self, goal: str, *, check_first: bool = False) -> Ending:
        scope, flow = _Scope(_Place(self._crew), {GOAL: goal}, ""), self._flow
        if check_first and self._check(f"{self._round}check.first", scope).ok:
            return Ending(True, "The check already passes.", scope.place.passed)
        result = self._through(flow.start, scope)
        checked = self._check(f"{self._round}check.last", scope) if result.ok else result
        if not checked.ok:
            return Ending(False, checked.reason, None)
        summary = flow.result.filled(scope.artifacts) if flow.result else ""
        return Ending(True, summary or as_text(result.artifact), scope.place.passed)

    def _through(self, first: str, scope: _Scope) -> Result:
        """One graph, from its first stage to an end."""
        visits, result, run = Counter[str](), Result(True), ""
        ways: Sequence[Transition] = [Transition(first)]
        while True:
            refusal = ""
            for number, (to, when) in enumerate(ways):
                if when and not when.value(scope.artifacts):
                    continue
                if run:
                    condition = when and when.text
                    self._ledger.decide(run, entry.ROUTED, to=to, way=number, when=condition)
                if to in ENDS:
                    return Result(to == DONE, result.artifact, result.in_words)
                visits[to] += 1
                stage, path = self._flow.stages[to], f"{scope.path}.{visits[to]}"
                if not (refusal := self._refuse(stage, visits[to], path)):
                    break
            else:
                why = refusal or f"No transition of `{stage.name}` fits its result."
                return Result(False, reason=f"{why} {result.in_words}")
            run, result = self._run_of(stage, path), self._visit(stage, scope._replace(path=path))
            if result.ok:
                scope.artifacts[stage.produces] = result.artifact
                scope.artifacts.pop(FAILURE, None)
            else:
                scope.artifacts[FAILURE] = {"stage": stage.name, "reason": result.reason}
            ways = stage.next if result.ok else stage.on_failure

    def _run_of(self, stage: Stage, path: str) -> str:
        return f"{self._round}{stage.name}{path}"

    def _refuse(self, stage: Stage, visit: int, path: str) -> str:
        """The routing verdict: why the stage may not run here, if it may not."""
        bound, fault = stage.max_visits, ""
        if bound and visit > bound:
            fault = f"`{stage.name}` has reached its bound (max_visits = {bound})."
        return self._verdict(self._run_of(stage, path), stage, "routing", "flow", fault)

    def _verdict(self, run: str, stage: Stage, phase: str, by: str, fault: str) -> str:
        verdict = "reject" if fault else "accept"
        said = {"stage": stage.name, "phase": phase, "by": by, "verdict": verdict}
        return str(self._ledger.decide(run, entry.JUDGED, **said, reason=fault)["reason"])

    def _visit(self, stage: Stage, scope: _Scope) -> Result:
        run = self._run_of(stage, scope.path)
        reads = [name for name, _ in stage.reads if name in scope.artifacts]
        about = {"stage": stage.name, "kind": stage.kind, "role": stage.role, "reads": reads}
        self._ledger.decide(run, entry.STARTED, **about)
        if stage.entries:
            result = (self._loop if stage.body else self._parallel)(stage, run, scope)
        else:
            result = self._tries(stage, run, scope)
        status = "done" if result.ok else "failed" if stage.default is None else "defaulted"
        artifact = result.artifact if result.ok else stage.default
        about = {"stage": stage.name, "kind": stage.kind, "status": status}
        about["produces"] = stage.produces
        reason = result.reason[:_REASON_CHARACTERS]
        logged = self._ledger.decide(run, entry.FINISHED, **about, artifact=artifact, reason=reason)
        return Result(status != "failed", artifact, logged["reason"] * (status == "failed"))

    def _tries(self, stage: Stage, run: str, scope: _Scope) -> Result:
        inputs = {name: scope.artifacts[name] for name, _ in stage.reads if name in scope.artifacts}
        job = Job(run, stage, inputs, stage.text.filled(scope.artifacts) if stage.text else "")
        for number in range(1, stage.retries + 2):
            if not (proposal := self._propose(job, scope.place)).ok:
                return proposal
            trial = scope._replace(path=f"{scope.path}.{number}")
            if (result := self._validate(stage, run, proposal.artifact, trial)).ok:
                break
            job = job._replace(rejection=result.reason)
        return result

    def _propose(self, job: Job, place: _Place) -> Result:
        work = partial(place.hands.work, job._replace(passed=place.passed))
        proposal = self._ledger.observe(job.run, entry.PROPOSED, work)
        if job.stage.may_write or job.stage.kind == "check":
            place.passed = proposal["passed"]
        if proposal["ok"]:
            return Result(True, proposal["said"])
        return Result(False, reason=proposal["said"] or f"`{job.stage.name}` gave up.")

    def _check(self, run: str, scope: _Scope) -> Result:
        return self._propose(Job(run, _CHECK, {}), scope.place)

    def _validate(self, stage: Stage, run: str, said: str, scope: _Scope) -> Result:
        def by_schema() -> Json:
            artifact, fault = artifact_in(said, stage.schema) if stage.schema else (None, None)
            verdict = {"verdict": "reject" if fault else "accept", "reason": fault or ""}
            about = {"stage": stage.name, "phase": "schema", "by": "schema"}
            return about | verdict | ({"artifact": artifact} if artifact is not None else {})

        # Observed, so that no later library or more forgiving parser can change an old verdict.
        judged = self._ledger.observe(run, entry.JUDGED, by_schema)
        if judged["verdict"] != "accept":
            return Result(False, reason=judged["reason"])
        artifact = judged.get("artifact", said)
        scope = scope._replace(artifacts=scope.artifacts | {stage.produces: artifact})
        for number, validator in sorted(enumerate(stage.validate, 1), key=self._precedence):
            by, fault = self._judge(validator, stage, f"{scope.path}.{number}", scope)
            if fault := self._verdict(run, stage, "semantic", by, fault):
                return Result(False, reason=fault)
        if not stage.validate:
            self._verdict(run, stage, "semantic", "nobody", "")
        fault = ""
        if stage.approve:
            asking = Stage(stage.name, "approval", stage.produces)
            text = f"Accept the result of `{stage.name}`?"
            job = Job(f"{self._run_of(stage, scope.path)}.approval", asking, {}, text)
            fault = self._propose(
                job._replace(inputs={stage.produces: artifact}), scope.place
            ).reason
        fault = self._verdict(run, stage, "approval", "user" if stage.approve else "nobody", fault)
        return Result(not fault, artifact, fault)

    def _precedence(self, numbered: tuple[int, Validator]) -> tuple[int, int]:
        number, validator = numbered
        if validator.stage:
            return 2 + JUDGES.index(self._flow.stages[validator.stage].role), number
        return int(validator.rule is None), number

    def _judge(self, validator: Validator, of: Stage, path: str, scope: _Scope) -> tuple[str, str]:
        """Who has judged, and the fault that they have found."""
        own_words = validator.reason.filled(scope.artifacts) if validator.reason else ""
        if rule := validator.rule:
            fault = own_words or f"The result breaks the rule `{rule.text}`."
            return "rule", "" if rule.value(scope.artifacts) else fault
        if validator.command:
            stage = Stage(
                of.name, "command", of.produces, command=validator.command, max_time=of.max_time
            )
            reads = (*of.reads, Input(of.produces))
            inputs = {name: scope.artifacts[name] for name, _ in reads if name in scope.artifacts}
            job = Job(f"{self._run_of(of, path)}.command", stage, inputs)
            fault = self._propose(job, scope.place).reason
            return "command", fault and f"{own_words} {fault}".strip()
        judge = self._flow.stages[validator.stage or ""]
        judge = judge._replace(reads=list(dict.fromkeys([*judge.reads, Input(of.produces)])))
        self._refuse(judge, 1, path := f".{of.name}{path}")
        result = self._visit(judge, scope._replace(path=path))
        if not result.ok:
            return judge.name, f"`{judge.name}` gave no verdict. {result.reason}"
        fault = as_text(result.artifact.get("reason")) or f"`{judge.name}` rejects it."
        return judge.name, "" if result.artifact.get("ok") else f"{own_words} {fault}".strip()

    def _loop(self, stage: Stage, run: str, scope: _Scope) -> Result:
        assert stage.over
        items, results = stage.over.value(scope.artifacts), list[Any]()
        if not isinstance(items, list):
            return Result(False, reason=f"`{stage.over.text}` is no list.")
        if len(items) > stage.max_items:
            reason = f"`{stage.over.text}` has {len(items)} items (max_items = {stage.max_items})."
            return Result(False, reason=reason)
        for number, item in enumerate(items, 1):
            artifacts = scope.artifacts | {stage.item: item, stage.produces: list(results)}
            inner = _Scope(scope.place, artifacts, f"{scope.path}.{number}")
            if not (result := self._through(stage.body, inner)).ok:
                return result
            results.append(result.artifact)
        return Result(True, results)

    def _parallel(self, stage: Stage, run: str, scope: _Scope) -> Result:
        crew, observe, firsts = self._crew, self._ledger.observe, list(stage.branches)
        if declared := stage.attempts:
            count = observe(run, entry.FORKED, lambda: {"count": crew.attempts(declared)})["count"]
            firsts *= min(count, MOST_BRANCHES)  # a log file may say anything
        branches = [
            Branch(f"{run}.{number}.branch", number, self._flow.writes_from(first))
            for number, first in enumerate(firsts, 1)
        ]
        forks = [observe(b.run, entry.FORKED, partial(crew.fork, b)) for b in branches]
        crews = [crew.of_branch(b, fork) for b, fork in zip(branches, forks, strict=True)]
        scopes = [
            _Scope(_Place(hands), dict(scope.artifacts), f"{scope.path}.{number}")
            for number, hands in enumerate(crews, 1)
        ]
        each = zip(firsts, branches, crews, scopes, strict=True)
        walks = [partial(self._branch, stage, *its) for its in each]
        facts = crew.together(walks)
        kept = self._best(stage, run, facts, scope) if stage.keep == "best" else facts
        if failed := next((fact for fact in kept if not fact["ok"]), None):
            crew.dismiss(crews)
            which = "Every branch" if stage.keep == "best" else f"The branch `{failed['stage']}`"
            return Result(False, reason=f"{which} failed. {failed['result']}")
        changed = [crews[fact["number"] - 1] for fact in kept if fact["files"]]
        if changed and stage.keep != "none":
            scope.place.passed = None
            if conflict := observe(run, entry.MERGED, partial(crew.merge, changed))["conflict"]:
                return Result(False, reason=conflict)  # and the branches' copies stay
        crew.dismiss(crews)
        before = dict(scope.artifacts)
        for fact in kept:
            theirs = scopes[fact["number"] - 1].artifacts.items()
            scope.artifacts.update(
                (n, v) for n, v in theirs if n not in before or before[n] is not v
            )
        results = [fact["result"] for fact in kept]
        return Result(True, results[0] if stage.keep == "best" else results)

    def _branch(
        self, stage: Stage, first: str, branch: Branch, hands: BranchHands, scope: _Scope
    ) -> Json:
        result = self._through(first, scope)
        if result.ok and stage.keep == "best" and branch.is_forked:
            checked = self._check(f"{branch.run}.check", scope)
            result = result if checked.ok else checked
        return self._ledger.observe(branch.run, entry.MEASURED, hands.measure) | {
            "stage": first,
            "number": branch.number,
            "ok": result.ok,
            "verified": bool(scope.place.passed),
            "result": result.artifact if result.ok else result.reason,
        }

    def _best(self, stage: Stage, run: str, facts: list[Json], scope: _Scope) -> list[Json]:
        def merit(fact: Json) -> tuple[float, ...]:
            scores = (_score(rule, scope.artifacts | {BRANCH: fact}) for rule in stage.rank)
            return fact["ok"], *scores, -fact["number"]

        ranked = sorted(facts, key=merit, reverse=True)
        order, winner = [fact["number"] for fact in ranked], ranked[0]["ok"] and ranked[0]["number"]
        self._ledger.decide(run, entry.RANKED, stage=stage.name, order=order, winner=winner or None)
        return ranked[:1]


def _score(rule: Expression, values: Json) -> float:
    value = rule.value(values)
    return value if isinstance(value, int | float) and value == value else float("-inf")  # NaN

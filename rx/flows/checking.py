"""Finds what would go wrong in a flow, before anything runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from rx.core.events import Json
from rx.flows.graph import BRANCH, CALL, DONE, ENDS, FAILURE, GOAL, GUARD, JUDGES, Flow, Stage

BRANCH_FACTS = ("stage", "number", "ok", "verified", "result", "files", "lines", "steps", "tokens")
MOST_FAULTS, _MOST_NESTING = 20, 8
Paths = Iterable[tuple[str, ...]]


def faults_of(flow: Flow) -> list[str]:
    """Each kind is looked for only once there is none of the kinds that it builds on."""
    for look in (_unknown_names, _misplaced, _unbounded, _missing_artifacts):
        if faults := _first_few(look(flow)):
            return faults
    return []


def _first_few(faults: Iterable[str]) -> list[str]:
    """No more are sought, since each suggestion takes a search."""
    found: dict[str, None] = {}
    for fault in faults:
        found[fault] = None
        if len(found) == MOST_FAULTS:
            break
    return list(found)


def suggestion(name: str, known: Iterable[str]) -> str:
    near = get_close_matches(name, names := sorted(known), 1)
    return f"Did you mean `{near[0]}`?" if near else f"Choose from: {', '.join(names)}."


def _unknown_names(flow: Flow) -> Iterator[str]:
    named = [("start", flow.start), *([("guard", flow.guard)] if flow.guard else [])]
    for name, stage in flow.stages.items():
        for key in ("next", "on_failure"):
            named += [(f"stages.{name}.{key}", t.to) for t in getattr(stage, key)]
        named += [(f"stages.{name}.validate", judge) for judge in stage.judges]
        named += [(f"stages.{name}.{_holder(stage)}", entry) for entry in stage.entries]
    for key, name in named:
        known = [*flow.stages, *ENDS * key.endswith((".next", ".on_failure"))]
        if name not in known:
            yield f"`{key}` names the unknown stage `{name:.40}`. {suggestion(name, known)}"


def _holder(stage: Stage) -> str:
    return "body" if stage.body else "branches"


def _misplaced(flow: Flow) -> Iterator[str]:
    """Each stage lies in one graph: the flow's own, a loop's or a branch's. Or else it judges."""
    homes: dict[str, str] = {}
    graphs = [(flow.start, "the flow itself", 0, False)]
    for entry, home, depth, is_branch in graphs:
        for stage in flow.reached_from(entry):
            if homes.setdefault(stage.name, home) != home:
                yield (
                    f"`stages.{stage.name}` is reached from both {homes[stage.name]} and {home}. "
                    'A loop or a branch is left by `next = "done"`.'
                )
                return
            is_parallel = stage.kind == "parallel"
            if is_parallel and is_branch:
                yield f"`stages.{stage.name}` is parallel inside a branch. Move it out of there."
            if stage.entries and depth == _MOST_NESTING:
                yield f"`stages.{stage.name}` nests more than {_MOST_NESTING} deep. Flatten it."
                return
            for inner in stage.entries:
                where = f"`{stage.name}`'s branch `{inner}`" if is_parallel else f"`{stage.name}`"
                graphs.append((inner, where, depth + 1, is_branch or is_parallel))
    judges = [judge for stage in flow.stages.values() for judge in stage.judges]
    for name, stage in flow.stages.items():
        if name in judges or name == flow.guard:
            yield from _unfit_to_judge(stage, name in homes, name == flow.guard)
        elif name not in homes:
            yield f"`stages.{name}` can't be reached from `{flow.start}`. Lead to it, or remove it."
    if DONE not in (each.to for s in flow.reached_from(flow.start) for each in s.next):
        yield 'No stage leads to the end. Give the last one `next = "done"`.'


def _unfit_to_judge(stage: Stage, is_in_a_graph: bool, is_the_guard: bool) -> Iterator[str]:
    key, roles = f"stages.{stage.name}", (GUARD,) if is_the_guard else JUDGES
    verdict = (stage.schema or {}).get("properties", {}).get("ok")
    if stage.kind != "model" or stage.role not in roles:
        yield f"`{key}` judges, so it must be a model's stage with the `role` {' or '.join(roles)}."
    elif not (isinstance(verdict, dict) and verdict.get("type") == "boolean"):
        yield f"`{key}.schema` needs the boolean `ok`, since the stage judges. Or leave it out."
    elif is_in_a_graph or stage.targets:
        yield f"`{key}` judges, so no transition may lead to it or from it. Make it two stages."
    elif stage.validate or stage.approve or stage.default is not None:
        yield f"`{key}` judges, so its word is final. Drop `validate`, `approve` and `default`."
    elif is_the_guard and stage.tools:
        yield f"`{key}.tools` must be empty: a guard answers from what it is shown."


def _unbounded(flow: Flow) -> Iterator[str]:
    free = {name: stage for name, stage in flow.stages.items() if stage.max_visits is None}
    try:
        TopologicalSorter(
            {n: [to for to in s.targets if to in free] for n, s in free.items()}
        ).prepare()
    except CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))
        yield f"The cycle {cycle} has no bound. Give one of its stages `max_visits`."


class _Known(NamedTuple):
    """The artifacts at some point: on every way there, and on at least one."""

    sure: frozenset[str]
    maybe: frozenset[str]

    def plus(self, *names: str) -> "_Known":
        return _Known(self.sure.union(names), self.maybe.union(names))

    def after_success(self, name: str) -> "_Known":
        return _Known(self.sure - {FAILURE}, self.maybe - {FAILURE}).plus(name)

    def met(self, other: "_Known | None") -> "_Known":
        return _Known(self.sure & other.sure, self.maybe | other.maybe) if other else self


def _missing_artifacts(flow: Flow) -> Iterator[str]:
    tracer = _Tracer(flow)
    at_end = tracer.through(flow.start, given := _Known(frozenset([GOAL]), frozenset([GOAL])))
    if flow.guard:
        tracer.before[flow.guard] = given.plus(CALL)
    yield from tracer.faults_in("result", flow.result.paths if flow.result else (), at_end)
    for name, stage in flow.stages.items():
        yield from tracer.faults_at(stage, tracer.before[name])


class _Tracer:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.before: dict[str, _Known] = {}
        self._after: dict[str, _Known] = {}
        self._schemas: dict[str, list[Json | None]] = {
            FAILURE: [_with_fields(["stage", "reason"])],
            BRANCH: [_with_fields(BRANCH_FACTS)],
        }
        for stage in flow.stages.values():
            is_text = not (stage.schema or stage.entries)
            self._schemas.setdefault(stage.produces, []).append(
                _with_fields(()) if is_text else stage.schema
            )
            self._schemas.setdefault(stage.item, []).append(None)

    def through(self, entry: str, known: _Known) -> _Known:
        """What is known where the graph ends in `done`."""
        arriving, at_end = [(entry, known)], None
        while arriving:
            name, known = arriving.pop()
            at_end = known.met(at_end) if name == DONE else at_end
            if name in ENDS or (known := known.met(self.before.get(name))) == self.before.get(name):
                continue
            stage, self.before[name] = self._flow.stages[name], known
            made = self._after[name] = self._inside(stage, known).after_success(stage.produces)
            for judge in stage.judges:
                self.before[judge] = made.met(self.before.get(judge))
            arriving += [(each.to, made) for each in stage.next]
            arriving += [(each.to, known.plus(FAILURE)) for each in stage.on_failure]
        return at_end or known

    def _inside(self, stage: Stage, known: _Known) -> _Known:
        """A branch's artifacts outlive it. A loop's don't, as it may have no item."""
        for entry in stage.entries:
            for inner in self._flow.within(entry):
                self.before.pop(inner.name, None)
        if stage.body:
            self.through(stage.body, known.plus(stage.item, stage.produces))
        ends = [self.through(entry, known) for entry in stage.branches]
        maybe = known.maybe.union(*(end.maybe for end in ends))
        sure = [end.sure for end in ends] or [known.sure]
        join = frozenset.intersection if stage.keep == "best" else frozenset.union
        return _Known(join(*sure), maybe)

    def faults_at(self, stage: Stage, known: _Known) -> Iterator[str]:
        key, made = f"stages.{stage.name}", self._after.get(stage.name, known)
        for name, optional in stage.reads:
            yield from self.faults_in(f"{key}.reads", [(name,)], known)
            if name in known.maybe - known.sure and not optional:
                yield (
                    f"`{key}.reads` names `{name}`, which is not made on every way there. "
                    f'Write "{name}?" if the stage can do without it.'
                )
        uses = [("over", stage.over, known), ("text", stage.text, known)]
        uses += [("rank", rule, known.plus(BRANCH)) for rule in stage.rank]
        uses += [("next", each.when, made) for each in stage.next]
        uses += [("on_failure", each.when, known.plus(FAILURE)) for each in stage.on_failure]
        uses += [("validate", part, made) for v in stage.validate for part in (v.rule, v.reason)]
        for field, expression, then in uses:
            yield from self.faults_in(
                f"{key}.{field}", expression.paths if expression else (), then
            )

    def faults_in(self, key: str, paths: Paths, known: _Known) -> Iterator[str]:
        for name, *fields in paths:
            if name not in known.maybe:
                hint = suggestion(name, known.maybe)
                yield f"`{key}` needs the artifact `{name}`, which no stage makes before. {hint}"
                continue
            lacks = [_lacking(schema, fields) for schema in self._schemas.get(name, [None])]
            if all(lacks):
                yield f"`{key}` uses `{'.'.join([name, *fields])}`, but {lacks[0]}"


def _with_fields(names: Iterable[str]) -> Json:
    return {"properties": {name: {} for name in names}}


def _lacking(schema: object, fields: Sequence[str]) -> str | None:
    for field in fields:
        if not (isinstance(schema, Mapping) and "properties" in schema):
            return None
        if field not in (known := schema["properties"]):
            if schema.get("additionalProperties") or schema.get("patternProperties"):
                return None
            hint = suggestion(field, known) if known else "Give its stage a `schema`."
            return f"there is no field `{field}`. {hint}"
        schema = known[field]
    return None

"""What a flow is made of."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rx.core.events import Json
from rx.flows.expressions import Expression, Template

DONE, FAILED = ENDS = "done", "failed"
# Artifacts that rx provides: always, after a failure, to a guard, and to a ranking rule.
GOAL, FAILURE, CALL, BRANCH = GIVEN = "goal", "failure", "call", "branch"
GUARD = "guard"
JUDGES = GUARD, "verifier"  # the roles that judge, the strongest first
MOST_BRANCHES = 16

Kind = Literal["model", "agent", "command", "check", "approval", "question", "loop", "parallel"]
VERDICT: Json = {
    "type": "object",
    "properties": {
        "reason": {"type": "string", "description": "Why, in a sentence or two."},
        "ok": {"type": "boolean"},
    },
    "required": ["reason", "ok"],
}


class Input(NamedTuple):
    name: str
    optional: bool = False


class Transition(NamedTuple):
    to: str
    when: Expression | None = None


class Validator(NamedTuple):
    """One of a rule, a command and a stage."""

    rule: Expression | None = None
    command: str | None = None
    stage: str | None = None
    reason: Template | None = None


class Stage(NamedTuple):
    name: str
    kind: Kind
    produces: str
    role: str = ""
    reads: Sequence[Input] = (Input(GOAL),)
    next: Sequence[Transition] = (Transition(DONE),)
    on_failure: Sequence[Transition] = (Transition(FAILED),)
    max_visits: int | None = None
    # What it must produce.
    schema: Json | None = None
    validate: Sequence[Validator] = ()
    approve: bool = False
    retries: int = 2
    default: Any = None
    # How it works.
    model: str | None = None
    instructions: str = ""
    tools: Sequence[str] | None = None
    read_only: bool = False
    check: bool = False
    think: bool = False
    max_steps: int | None = None
    max_total_tokens: int | None = None
    max_cost: float | None = None
    max_time: float | None = None
    agent: str = ""
    command: str = ""
    text: Template | None = None
    # A loop, and parallel branches.
    over: Expression | None = None
    item: str = "item"
    body: str = ""
    max_items: int = 100
    branches: Sequence[str] = ()
    attempts: int | None = None
    keep: Literal["all", "best", "none"] = "all"
    rank: Sequence[Expression] = ()

    @property
    def targets(self) -> list[str]:
        return [each.to for each in (*self.next, *self.on_failure) if each.to not in ENDS]

    @property
    def entries(self) -> Sequence[str]:
        """The first stages of the graphs that it holds."""
        return [self.body] if self.body else self.branches

    @property
    def judges(self) -> list[str]:
        return [validator.stage for validator in self.validate if validator.stage]

    @property
    def may_write(self) -> bool:
        return self.kind in ("model", "agent", "command") and not self.read_only


class Flow(NamedTuple):
    name: str
    text: str  # the file, which the log keeps
    stages: Mapping[str, Stage]
    start: str
    description: str = ""
    guard: str | None = None
    result: Template | None = None

    def reached_from(self, entry: str) -> list[Stage]:
        """By transitions alone."""
        names = [entry]
        for name in names:
            names += (to for to in self.stages[name].targets if to not in names)
        return [self.stages[name] for name in names]

    def within(self, entry: str) -> Iterator[Stage]:
        """With what those stages hold, and their judges."""
        for stage in self.reached_from(entry):
            yield stage
            yield from (self.stages[name] for name in stage.judges)
            for inner in stage.entries:
                yield from self.within(inner)

    def writes_from(self, entry: str) -> bool:
        return any(
            stage.may_write or stage.kind == "check" or any(v.command for v in stage.validate)
            for stage in self.within(entry)
        )

    @property
    def takes_attempts(self) -> bool:
        """Then `--attempts` is the number of its parallel tries, and it is not tried again."""
        return any(stage.attempts for stage in self.stages.values())

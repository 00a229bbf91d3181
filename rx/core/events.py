"""The events of a goal's log.

An event is never changed once it is written. A new field needs a default, so that older logs
still decode; readers skip types and fields that they don't know.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, NotRequired, TypedDict

from rx.core.errors import ImpossibleEvent

VERSION = 1
RULES = 1
MAIN = "main"

Json = dict[str, Any]
Status = Literal["ok", "error", "timeout", "cancelled", "denied", "unknown"]
Reason = Literal["done", "failed", "limit", "model_error", "waiting", "interrupted"]


class ToolSpec(TypedDict):
    name: str
    description: str
    parameters: Json


class Usage(TypedDict):
    """Token counts. `None` means that the server did not say."""

    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: NotRequired[int]
    cache_write_tokens: NotRequired[int]
    reasoning_tokens: NotRequired[int]


class ProposedCall(TypedDict):
    """A call as the model wrote it. One with a `fault` gets that as its result and never runs."""

    name: str
    args: Json
    wire_id: NotRequired[str]
    fault: NotRequired[str]
    raw: NotRequired[str]


@dataclass(frozen=True)
class GoalStarted:
    """The goal, which is also the first message of the run `main`."""

    type: ClassVar = "goal.started"
    text: str
    workspace: str


@dataclass(frozen=True)
class GoalResumed:
    """A new process took the run over. A call that was cleared to run may have started."""

    type: ClassVar = "goal.resumed"


@dataclass(frozen=True)
class RunConfigured:
    """The run's whole settings from here on. The kernel never looks into `model` or `options`."""

    type: ClassVar = "run.configured"
    system: str
    tools: list[ToolSpec]
    model: Json
    max_steps: int
    check: str | None = None
    check_first: bool = False
    gated: bool = False
    remind: bool = True
    options: Json = field(default_factory=dict)
    rules: int = RULES


@dataclass(frozen=True)
class MessageAdded:
    """Text for the model. `source` is `user`, `attachment`, `kernel` or an adviser's name."""

    type: ClassVar = "message.added"
    text: str
    source: str
    blocks: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class ModelRequested:
    """The model is about to be asked. `digest` covers the whole provider-neutral request."""

    type: ClassVar = "model.requested"
    digest: str


@dataclass(frozen=True)
class ModelReplied:
    """One whole reply. `blocks` are the provider's own, and go back to it untouched."""

    type: ClassVar = "model.replied"
    provider: str
    model: str
    duration_ms: int
    usage: Usage
    text: str = ""
    calls: list[ProposedCall] = field(default_factory=list)
    cut_off: bool = False
    reasoning: str = ""
    blocks: list[Json] = field(default_factory=list)
    first_token_ms: int | None = None


@dataclass(frozen=True)
class ModelFailed:
    """A request gave no usable reply. It is made again unless `retry_in_s` is null."""

    type: ClassVar = "model.failed"
    provider: str
    model: str
    duration_ms: int
    error: str
    kind: str
    retryable: bool = False
    retry_in_s: float | None = None
    usage: Usage | None = None  # where the server reported one


@dataclass(frozen=True)
class ToolRequested:
    """A call is next. It starts only once this, and its clearance in a gated run, is durable."""

    type: ClassVar = "tool.requested"
    call: str
    name: str
    args: Json


@dataclass(frozen=True)
class CallReviewed:
    """A gate's verdict on a requested call."""

    type: ClassVar = "call.reviewed"
    call: str
    gate: str
    verdict: Literal["allow", "deny", "ask"]
    reason: str = ""
    tier: str = ""
    lifts_sandbox: bool = False  # once cleared, the call runs unconfined
    rule: list[str] = field(default_factory=list)  # what an answer of "always" would cover


@dataclass(frozen=True)
class ApprovalAnswered:
    """A person's answer to the verdict `ask`."""

    type: ClassVar = "approval.answered"
    call: str
    approved: bool
    reason: str = ""
    always: bool = False
    lifts_sandbox: bool = False


@dataclass(frozen=True)
class ToolFinished:
    """A call's one result. The model gets `output` and `blocks`; `details` are for people."""

    type: ClassVar = "tool.finished"
    call: str
    status: Status
    output: str
    duration_ms: int = 0
    details: Json = field(default_factory=dict)
    blocks: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class ContextCompacted:
    """`summary` replaces the first `drop` messages, bar the user's; `outputs` replace results."""

    type: ClassVar = "context.compacted"
    drop: int = 0
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    drop_blocks: bool = False


@dataclass(frozen=True)
class StopRequested:
    """Someone outside the kernel ends the run. `source` names the adviser or the signal."""

    type: ClassVar = "stop.requested"
    reason: Reason
    summary: str
    source: str
    verified: bool = False  # these three let a driver pass another run's outcome on
    explicit_done: bool = False
    retryable: bool = False


@dataclass(frozen=True)
class RunStopped:
    """The run's outcome. Only `main`'s ends the goal."""

    type: ClassVar = "run.stopped"
    reason: Reason
    summary: str
    verified: bool = False
    explicit_done: bool = False
    retryable: bool = False
    source: str = "kernel"


@dataclass(frozen=True)
class Other:
    """An event that means nothing to the kernel."""

    type: str
    data: Json


Known = (
    GoalStarted
    | GoalResumed
    | RunConfigured
    | MessageAdded
    | ModelRequested
    | ModelReplied
    | ModelFailed
    | ToolRequested
    | CallReviewed
    | ApprovalAnswered
    | ToolFinished
    | ContextCompacted
    | StopRequested
    | RunStopped
)
Payload = Known | Other
PAYLOAD_TYPES: dict[str, Any] = {kind.type: kind for kind in Known.__args__}
_FIELDS = {name: frozenset(kind.__match_args__) for name, kind in PAYLOAD_TYPES.items()}


def data_of(payload: Payload) -> Json:
    return payload.data if isinstance(payload, Other) else dict(vars(payload))


def payload_of(type_name: str, data: Json) -> Payload:
    kind = PAYLOAD_TYPES.get(type_name)
    if kind is None:
        return Other(type_name, data)
    known = _FIELDS[type_name]
    try:
        fields = data if data.keys() <= known else {k: data[k] for k in data.keys() & known}
        payload: Payload = kind(**fields)
    except TypeError as error:
        raise ImpossibleEvent(f"a {type_name} event is incomplete ({error})") from error
    return payload


class Event(NamedTuple):
    """One line of the log. `data` stays as it was written, with any fields that are unknown."""

    goal: str
    run: str
    seq: int
    at: str
    type: str
    data: Json

    @property
    def payload(self) -> Payload:
        return payload_of(self.type, self.data)

"""What a plugin is made of. All of it is public, and importing it costs next to nothing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, ParamSpec, TypeVar, overload

from rx.core.events import Event, Json, Status
from rx.plugins.memory import MemoryIndex

P = ParamSpec("P")
R = TypeVar("R")
Tier = Literal["read", "write", "risky"]
TIERS = ("read", "write", "risky")
TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # what every provider accepts
TOOL_TIMEOUT_S = 120.0


@dataclass(frozen=True)
class Tool(Generic[P, R]):
    """A function that a model may call. Calling the tool calls the function."""

    kind: ClassVar = "tools"
    function: Callable[P, R]
    name: str
    description: str | None = None
    tier: Tier | None = None
    timeout_s: float = TOOL_TIMEOUT_S
    env: tuple[str, ...] = ()
    sandbox: bool = True

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError('@rx.tool takes a function. Name its options: @rx.tool(name="...")')
        if not TOOL_NAME.fullmatch(self.name):
            raise ValueError(
                f"{self.name!r} is no name for a tool. Give it one of up to 64 letters, digits, "
                '`_` and `-`: rx.tool(name="...")'
            )
        if self.tier not in (None, *TIERS):
            raise ValueError(f"The tier of {self.name} is read, write or risky, not {self.tier!r}.")
        if not (isinstance(self.timeout_s, int | float) and 0 < self.timeout_s < 1e9):
            raise ValueError(f"The timeout_s of {self.name} must be a number of seconds above 0.")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    tier: Tier | None = None,
    timeout_s: float = TOOL_TIMEOUT_S,
    env: Sequence[str] = (),
    sandbox: bool = True,
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(
    function: Callable[P, R] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    tier: Tier | None = None,
    timeout_s: float = TOOL_TIMEOUT_S,
    env: Sequence[str] = (),
    sandbox: bool = True,
) -> Tool[P, R] | Callable[[Callable[P, R]], Tool[P, R]]:
    """Turn a typed function into a tool. The model is shown its docstring and its parameters.

    `name` and `description` replace the function's name and docstring. `tier` is by default
    `write`, and in a question `read`. A `risky` call waits for approval, as does a `write` one
    under a read-only sandbox. Without the variables in `env`, the goal does not start.
    `sandbox=False` lets a plugin's tool run unconfined.
    """
    variables = (env,) if isinstance(env, str) else tuple(env)

    def make(function: Callable[P, R]) -> Tool[P, R]:
        named = name or _name_of(function)
        return Tool(function, named, description, tier, timeout_s, variables, sandbox)

    return make if function is None else make(function)


class Call(NamedTuple):
    """What a gate is asked about. `tier` is the policy's judgement."""

    goal: str
    workspace: str
    id: str
    name: str
    args: Json
    tier: str


class Deny(NamedTuple):
    """A gate's verdict: the call does not run, and the model is told why."""

    reason: str


class Ask(NamedTuple):
    """A gate's verdict: the call waits for a person."""

    reason: str


@dataclass(frozen=True)
class Gate:
    kind: ClassVar = "gates"
    function: Callable[[Call], Deny | Ask | None]
    name: str


def gate(function: Callable[[Call], Deny | Ask | None], /) -> Gate:
    """Judge each call before it runs. `None` leaves it to the policy: a gate can only tighten."""
    return Gate(function, _name_of(function))


class CallResult(NamedTuple):
    """One call of a step, and what came of it."""

    name: str
    args: Json
    status: Status
    output: str


class Step(NamedTuple):
    """What an adviser is shown: the model's latest reply, and what came of its calls."""

    goal: str
    workspace: str
    number: int
    text: str
    results: Sequence[CallResult]


class Stop(NamedTuple):
    """An adviser's verdict: the attempt has failed."""

    reason: str


@dataclass(frozen=True)
class Adviser:
    kind: ClassVar = "advisers"
    function: Callable[[Step], str | Stop | None]
    name: str


def adviser(function: Callable[[Step], str | Stop | None], /) -> Adviser:
    """Look at each step before the next. A text that it returns is a note to the model."""
    return Adviser(function, _name_of(function))


@dataclass(frozen=True)
class Subscriber:
    kind: ClassVar = "subscribers"
    function: Callable[[Event], object]
    name: str
    types: Sequence[str]


def subscriber(*types: str) -> Callable[[Callable[[Event], object]], Subscriber]:
    """Get each stored event of these types, such as `"tool.finished"` or `"model.*"`."""
    if not (types and all(isinstance(each, str) for each in types)):
        raise TypeError('Name the types of event: @rx.subscriber("run.stopped"), or "*" for all.')
    return lambda function: Subscriber(function, _name_of(function), types)


@dataclass(frozen=True)
class Transport:
    kind: ClassVar = "transports"
    function: Callable[[str], Sequence[str]]
    name: str


def transport(function: Callable[[str], Sequence[str]], /) -> Transport:
    """Serve `--worker NAME://PLACE`. Given PLACE, return a command that runs `rx worker` there."""
    return Transport(function, _name_of(function))


@dataclass(frozen=True)
class Provider:
    """A model provider. The fields are the keys of `[providers.NAME]` in the config."""

    kind: ClassVar = "providers"
    name: str
    base_url: str | None = None
    like: str | None = None
    key_env: str | None = None
    model: str | None = None
    hosted: bool | None = None
    context_window: int | None = None
    max_output_tokens: int | None = None
    quirks: Json = field(default_factory=dict)


@dataclass(frozen=True)
class MemoryBackend:
    kind: ClassVar = "memory_backends"
    function: Callable[[Path], MemoryIndex]
    name: str


def memory_backend(function: Callable[[Path], MemoryIndex], /) -> MemoryBackend:
    """Serve `--backend NAME`. Given a collection's private folder, return the index kept there."""
    return MemoryBackend(function, _name_of(function))


@dataclass(frozen=True)
class Flow:
    """A flow for `--flow NAME`. `text` is what its TOML file would hold."""

    kind: ClassVar = "flows"
    name: str
    text: str

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and isinstance(self.text, str)):
            raise TypeError("rx.Flow takes a name, and the flow's TOML as a str.")


class Task(NamedTuple):
    """What a router is asked about. `models` are those of the user's list that could do it."""

    text: str
    workspace: str
    kind: str
    tokens: int
    models: Sequence[str]
    by_rules: str


class Route(NamedTuple):
    """A router's verdict: one of the task's models, and why, for the log."""

    model: str
    reason: str


@dataclass(frozen=True)
class Router:
    kind: ClassVar = "routers"
    function: Callable[[Task], Route | None]
    name: str


def router(function: Callable[[Task], Route | None], /) -> Router:
    """Choose the model under `--router NAME`. `None` leaves it to the rules."""
    return Router(function, _name_of(function))


class Outcome(NamedTuple):
    """What a reward is shown: a model's work on a goal. `None` means not known."""

    goal: str
    kind: str
    model: str
    quality: float | None
    quality_from: str | None
    steps: int
    seconds: float
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    joules: float | None


@dataclass(frozen=True)
class Reward:
    kind: ClassVar = "rewards"
    function: Callable[[Outcome], float | None]
    name: str


def reward(function: Callable[[Outcome], float | None], /) -> Reward:
    """Score work from 0 to 1, or with `None` not at all. It counts once `[rewards]` has it."""
    return Reward(function, _name_of(function))


Plugin = (
    Tool[..., Any] | Gate | Adviser | Subscriber | Transport | Provider | MemoryBackend | Flow
    | Router | Reward
)  # fmt: skip
CLASSES = (
    Tool, Gate, Adviser, Subscriber, Transport, Provider, MemoryBackend, Flow, Router, Reward,
)  # fmt: skip


def _name_of(function: object) -> str:
    named = getattr(function, "func", function)  # of a `functools.partial`
    return str(getattr(named, "__name__", type(named).__name__))

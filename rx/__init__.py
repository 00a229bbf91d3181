"""rx: an agent that you hand a goal in a shell and can walk away from."""

# Not typing's: importing that would slow `rx --version`. Type checkers go by the name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from rx import events
    from rx.api.goals import Result, ask, resume, run
    from rx.api.memory import Hit, Indexed, Memory
    from rx.core.errors import GoalBusy, ModelUnavailable, RxError, StoreError, UsageError
    from rx.core.events import Event
    from rx.plugins.kinds import (
        Ask,
        Call,
        CallResult,
        Deny,
        Flow,
        Outcome,
        Provider,
        Route,
        Step,
        Stop,
        Task,
        Tool,
        adviser,
        gate,
        memory_backend,
        reward,
        router,
        subscriber,
        tool,
        transport,
    )
    from rx.plugins.memory import MemoryIndex

__version__ = "0.1.0"
__all__ = [
    "Ask", "Call", "CallResult", "Deny", "Event", "Flow", "GoalBusy", "Hit", "Indexed", "Memory",
    "MemoryIndex", "ModelUnavailable", "Outcome", "Provider", "Result", "Route", "RxError", "Step",
    "Stop", "StoreError", "Task", "Tool", "UsageError", "__version__", "adviser", "ask", "events",
    "gate", "memory_backend", "resume", "reward", "router", "run", "subscriber", "tool",
    "transport",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Each name is imported at its first use, from the lightest module that has it."""
        from importlib import import_module

        if name == "events":
            return import_module("rx.events")
        modules = ("core.errors", "plugins.kinds", "api.goals", "api.memory")
        for module in modules if name in __all__ else ():
            if value := getattr(import_module(f"rx.{module}"), name, None):
                globals()[name] = value
                return value
        raise AttributeError(f"module 'rx' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

"""The built-in tools that `--tool` switches on. One is imported only when it is offered.

Each that the worker runs is a module here, of the tool's name, with `run(context, args)`. Any
tool's module may also have:

- `SETTINGS`, the form and the meaning of each of its own keys in `[tools.NAME]`;
- `read_settings(table)`, which checks those, and raises `ValueError`;
- `needs(settings)`, which lists what is still missing before it can be offered;
- `fit(spec, settings)`, which adapts its contract to those settings.
"""

from importlib import import_module
from types import ModuleType
from typing import Literal, NamedTuple


class Optional(NamedTuple):
    name: str
    tier: Literal["read", "write"]  # the lowest: the policy judges each call
    side: Literal["worker", "runner"] = "worker"
    timeout_s: float = 60

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")


OPTIONAL = (
    Optional("search", "read"),
    Optional("git", "write", timeout_s=600),
    Optional("http", "read"),
    Optional("web_search", "read"),
    Optional("python", "write", timeout_s=600),
    Optional("calculator", "read", timeout_s=10),
    Optional("think", "read"),
    Optional("llm", "read", "runner"),
    Optional("ask_user", "read", "runner"),
    Optional("delegate", "read", "runner"),  # each of the child's own calls is judged
    Optional("recall", "read", "runner", timeout_s=120),
    Optional("remember", "write", "runner", timeout_s=120),
)

"""Things of one kind, found by name."""

import builtins
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Generic, TypeVar

from rx.core.errors import UsageError

Item = TypeVar("Item")


class Registry(Generic[Item]):
    """`kind` names an item in errors, as in `model provider`. Items keep their order."""

    def __init__(
        self,
        kind: str,
        items: Iterable[Item] = (),
        name_of: Callable[[Item], str] = attrgetter("name"),
    ) -> None:
        self._kind, self._name_of = kind, name_of
        self._items: dict[str, Item] = {}
        for item in items:
            self.register(item)

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def register(self, item: Item) -> None:
        if (name := self._name_of(item)) in self._items:
            raise UsageError(f"{self._kind[:1].upper()}{self._kind[1:]} already registered: {name}")
        self._items[name] = item

    def remove(self, name: str) -> None:
        self.get(name)
        del self._items[name]

    def get(self, name: str) -> Item:
        if name not in self._items:
            raise UsageError(f"Unknown {self._kind}: {name}")
        return self._items[name]

    def list(self) -> builtins.list[Item]:
        return [*self._items.values()]

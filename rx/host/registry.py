"""Things of one kind, found by name. Those that plugins add are loaded only when asked for."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from rx.core.errors import UsageError

Item = TypeVar("Item")
BUILT_IN = "built-in"


class BrokenPlugin(UsageError):
    """A plugin could not be loaded."""


class Entry(NamedTuple, Generic[Item]):
    name: str
    source: str  # for people: a package, a file
    load: Callable[[], Item]  # may raise `BrokenPlugin`

    @staticmethod
    def of(name: str, source: str, item: Item) -> "Entry[Item]":
        return Entry(name, source, lambda: item)


class _Extension(Generic[Item]):
    def __init__(
        self, find: Callable[[], Iterable[Entry[Item]]], say: Callable[[str], None]
    ) -> None:
        self.find, self.say = find, say
        self.entries: dict[str, Entry[Item]] | None = None


class Registry(Generic[Item]):
    """`kind` names an item in errors, as in `model provider`. Items keep their order."""

    def __init__(
        self,
        kind: str,
        items: Iterable[Item] = (),
        name_of: Callable[[Item], str] = attrgetter("name"),
    ) -> None:
        self._kind, self._name_of = kind, name_of
        self._own: dict[str, Entry[Item]] = {}
        self._latest: _Extension[Item] = _Extension(tuple, lambda text: None)
        self._extension: ContextVar[_Extension[Item]] = ContextVar(kind)
        for item in items:
            self.register(item)

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in self._added()

    def register(self, item: Item) -> None:
        if (name := self._name_of(item)) in self._own:
            raise UsageError(self._taken(name))
        self._own[name] = Entry.of(name, BUILT_IN, item)

    def extend(
        self, find: Callable[[], Iterable[Entry[Item]]], say: Callable[[str], None]
    ) -> "Registry[Item]":
        """`find` is called at the first need. It replaces this thread's earlier extension."""
        self._latest = _Extension(find, say)
        self._extension.set(self._latest)  # goals in other threads have their own config
        return self

    def entry(self, name: str) -> Entry[Item]:
        if entry := self._own.get(name) or self._added().get(name):
            return entry
        raise UsageError(f"Unknown {self._kind}: {name}")

    def get(self, name: str) -> Item:
        return self.entry(name).load()

    def entries(self) -> builtins.list[Entry[Item]]:
        return [*self._own.values(), *self._added().values()]

    def list(self) -> builtins.list[Item]:
        """A broken one is named and left out."""
        items = []
        for entry in self.entries():
            try:
                items.append(entry.load())
            except BrokenPlugin as error:
                self._extension.get(self._latest).say(f"{error} It is skipped.")
        return items

    def _added(self) -> Mapping[str, Entry[Item]]:
        extension = self._extension.get(self._latest)
        if extension.entries is None:
            added: dict[str, Entry[Item]] = {}
            for entry in extension.find():
                if first := self._own.get(entry.name) or added.get(entry.name):
                    skipped = f"({first.source}), so the one from {entry.source} is skipped."
                    extension.say(f"{self._taken(entry.name)} {skipped}")
                else:
                    added[entry.name] = entry
            extension.entries = added
        return extension.entries

    def _taken(self, name: str) -> str:
        return f"{self._kind[:1].upper()}{self._kind[1:]} already registered: {name}"

"""Every plugin there is, from installed packages and from the files that the user names."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rx.core.events import Json
from rx.host.registry import BrokenPlugin, Entry, Registry
from rx.plugins.installed import entry_points

if TYPE_CHECKING:
    from rx.plugins.files import PluginFile


class Found(NamedTuple):
    kind: str
    name: str
    source: str
    origin: Json  # from which any process can load it

    def load(self) -> Any:
        from rx.plugins.loading import load

        return load(self.kind, self.name, self.origin)


class Plugins:
    """Nothing is read until something is asked for, and no code runs until it is loaded."""

    def __init__(
        self,
        files: Sequence[str] = (),
        say: Callable[[str], None] = lambda text: None,
        *,
        installed: bool = False,
    ) -> None:
        self._paths, self._installed = files, installed
        self._say, self._said = say, set[str]()

    def say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)

    @cached_property
    def files(self) -> "list[PluginFile]":
        if not self._paths:
            return []
        from rx.plugins.files import read_plugin_file

        files = [read_plugin_file(path) for path in self._paths]
        for file in files:
            if file.fault and not file.may_be_a_gate:
                self.say(f"{file.fault} It is skipped.")
            elif not (file.fault or file.holds):
                self.say(
                    f"The plugin {file.origin['path']} adds nothing. "
                    "Mark its functions with @rx.tool, @rx.gate or the like."
                )
        return files

    @cached_property
    def found(self) -> list[Found]:
        named = [
            Found(kind, name, file.origin["path"], file.origin)
            for file in self.files
            for kind, name in file.holds
        ]
        return named + [
            Found(kind, name, package, {"package": package, "target": target})
            for kind, name, target, package in (entry_points() if self._installed else ())
        ]

    @property
    def may_join_a_goal(self) -> bool:
        """Whether any is of a kind that acts without being asked for."""
        kinds = {found.kind for found in self.found}
        unasked = kinds & {"gates", "advisers", "subscribers"}
        return bool(unasked) or any(file.may_be_a_gate for file in self.files)

    def only(self, *kinds: str) -> "Plugins":
        some = Plugins(say=self.say)
        some.found = [found for found in self.found if found.kind in kinds]
        return some

    def names_only(self) -> "Plugins":
        """For a list that must run no file, even a changed one. Those of files can't be loaded."""
        from rx.plugins.files import last_held

        known = Plugins(installed=self._installed)
        known.found += [Found(*held, path, {}) for path in self._paths for held in last_held(path)]
        return known

    def entries(
        self, kind: str, convert: Callable[[Found], Any] = Found.load
    ) -> Iterator[Entry[Any]]:
        for found in self.found:
            if found.kind == kind:
                yield Entry(found.name, found.source, partial(convert, found))

    def registry(self, kind: str) -> Registry[Any]:
        """Of a kind that has nothing built in."""
        return Registry[Any](kind[:-1]).extend(partial(self.entries, kind), self.say)

    def gates(self) -> list[Any]:
        """Every one, namesakes too: to skip a gate would let through what it was to stop."""
        try:
            for file in self.files:
                if file.fault and file.may_be_a_gate:
                    raise file.fault
            return [entry.load() for entry in self.entries("gates")]
        except BrokenPlugin as error:
            raise BrokenPlugin(
                f"{error}\nIt may hold a gate, so no goal runs without it. Mend or remove it."
            ) from error

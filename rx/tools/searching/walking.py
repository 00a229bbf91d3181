"""The files that a search may look at, in the order of their paths."""

import os
from collections.abc import Callable, Iterator

from rx.host.ignoring import Ignored, repository_top
from rx.host.paths import relative, within
from rx.host.reading import CREDENTIALS, matching_pattern, path_spellings
from rx.tools.context import Context

_Entry = tuple[str, bool, Ignored]  # its path, whether it is a folder, and the rules around it


class Walk:
    """`root` has no link in it, and none is followed below it. `alias` is what the call wrote."""

    def __init__(self, context: Context, root: str, alias: str, look_up: Callable[[], None]):
        self.workspace, self.root = os.path.realpath(context.workspace), root
        self.withheld = 0
        self.unreadable: list[str] = []
        self._alias, self._look_up, self._confinement = alias, look_up, context.confinement
        self._home, options = os.path.realpath(os.path.expanduser("~")), context.options
        self._denied = options.get("deny") or ()
        has_sandbox = options.get("sandbox") != "off" and options.get("protection", {}).get(
            "mechanism"
        )
        credentials = [] if has_sandbox else [f"{self._home}/{name}" for name in CREDENTIALS]
        # The gate has asked about one that the call names.
        self._credentials = {path for path in credentials if not within(root, path)}

    def files(self) -> Iterator[str]:
        if not os.path.isdir(self.root):
            yield from [self.root] * self._may_read(self.root)
            return
        waiting = self._entries(self.root, self._rules_at_root())
        while waiting:
            self._look_up()
            path, is_folder, ignored = waiting.pop()
            if ignored(path, is_folder) or not self._may_read(path):
                continue
            if is_folder:
                waiting += self._entries(path, ignored)
            else:
                yield path

    def _rules_at_root(self) -> Ignored:
        """With no repository the workspace is the top. An ignored folder that is named counts."""
        if within(self.root, self.workspace) and not repository_top(self.root):
            ignored = Ignored(self.workspace, self._home)
            if not ignored(self.root, True):
                return ignored
        return Ignored(self.root, self._home)

    def _entries(self, folder: str, ignored: Ignored) -> list[_Entry]:
        """The first comes last."""
        found = []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._look_up()
                    if entry.name != ".git":
                        found.append((entry.path, entry.is_dir(follow_symlinks=False)))
                    elif folder != self.root:  # a repository inside another has its own rules
                        ignored = Ignored(folder, self._home)
        except OSError:
            self.unreadable.append(folder)
        found.sort(key=lambda entry: entry[0] + "/" * entry[1], reverse=True)
        return [(path, is_folder, ignored) for path, is_folder in found]

    def _may_read(self, path: str) -> bool:
        is_hidden = path in self._credentials or self._confinement.refusal(path, write=False)
        if is_hidden or (self._denied and self._is_denied(path)):
            self.withheld += 1
            return False
        return True

    def _is_denied(self, path: str) -> bool:
        alias = os.path.normpath(os.path.join(self._alias, relative(path, self.root)))
        names = [name for each in {path, alias} for name in path_spellings(each, self.workspace)]
        return matching_pattern(self._denied, "read_file", names) is not None

"""Answers the requests about snapshots that docs/worker-protocol.md lists, where the files are."""

import base64
import os
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path

from rx.core.errors import RxError, UsageError
from rx.core.events import Json
from rx.host.ignoring import repository_top
from rx.host.paths import state_dir
from rx.snapshots import entries as kinds
from rx.snapshots.describing import described, reasons, why_uncovered, worth_naming
from rx.snapshots.entries import Change, Entry, is_covered, parents_of
from rx.snapshots.history import Spans, net_of
from rx.snapshots.objects import Objects
from rx.snapshots.patches import as_file, line_counts, patch_of, quoted
from rx.snapshots.scanning import Scanner
from rx.snapshots.trees import Trees

_PAGE_BYTES = 16 * 2**20
_BEAT_NS = 300_000_000  # a running call gives a sign of life more often than this


def answer(scratch: Path, request: Json) -> Json:
    """`scratch` lies in the goal's spool."""
    arguments = {name: value for name, value in request.items() if name not in ("op", "type")}
    if request["op"] not in OPERATIONS:
        raise UsageError(f"The worker knows no request {request['op']!r}. Upgrade its rx.")
    with closing(Objects(state_dir())) as objects:
        service = Service(objects, scratch, arguments.pop("owner"), arguments.pop("folder"))
        try:
            found: Json = getattr(service, request["op"])(**arguments)
        except OSError as error:
            place = quoted(os.fsdecode(error.filename or service.folder))
            raise RxError(
                f"Could not use {place}: {error.strerror}. Mend that, and try again."
            ) from error
    return found


class Service:
    def __init__(self, objects: Objects, scratch: Path, owner: str, folder: str) -> None:
        self._objects, self._trees = objects, Trees(objects)
        self._scratch, self._owner, self.folder = scratch, owner, os.path.realpath(folder)

    def _scan(self, folder: str, also: Collection[str] = ()) -> tuple[str, dict[str, Entry]]:
        if not os.path.isdir(folder):
            raise UsageError(f"The folder {folder} is gone. If it has moved, name it with -C DIR.")
        scanner = Scanner(self._trees, folder, self._owner)
        return scanner.take(also), scanner.entries

    def take(self, call: str | None = None) -> Json:
        """With `call`, whose worker died: also the snapshots before it, and at its last moment."""
        from rx.snapshots.tracking import snapshot_before

        with self._objects.locked():
            after = self._scan(self.folder)[0]
            if not (noted := call and snapshot_before(self._scratch, call)):
                return {"before": None, "after": after}
            before, alive_ns = noted
            later = {
                path: old
                for path, (old, new) in self._trees.diff(before, after)
                if as_file(new) and self._times(path)[1] > alive_ns + _BEAT_NS
            }
            self._objects.pin(self._owner, at_death := self._trees.update(after, later))
        return {"before": before, "after": at_death, "since": after}

    def _times(self, path: str) -> tuple[int, int]:
        """When its content, and when anything about it, last changed."""
        try:
            status = os.lstat(f"{self.folder}/{path}")
        except OSError:
            return 0, 0
        return status.st_mtime_ns, status.st_ctime_ns

    def latest(self) -> Json:
        """The last snapshot that was finished, without waiting for one."""
        return {"root": self._objects.head(self._owner, self.folder)}

    def changes(self, spans: Spans, count_lines: bool = False, most: int | None = None) -> Json:
        changes = net_of(self._trees, spans).changes
        listed = worth_naming(changes)
        files = []
        for path in listed[:most]:
            files.append(described(path, *changes[path]))
            if count_lines:
                counts = line_counts(self._objects, *changes[path]) or (None, None)
                files[-1] |= dict(zip(("added", "removed"), counts, strict=True))
        return {"files": files, "count": len(listed)}

    def patch(self, spans: Spans, start: int = 0, relative: bool = False) -> Json:
        """A page of it. git takes paths from its repository's top, wherever it is run."""
        changes, shared, _ = net_of(self._trees, spans)
        top = None if relative else repository_top(self.folder)
        prefix = self.folder[len(top) :].strip("/") + "/" if top and top != self.folder else ""
        listed, page, unsaid = worth_naming(changes), bytearray(), []
        while start < len(listed) and len(page) < _PAGE_BYTES:
            old, new = changes[path := listed[start]]
            page += patch_of(self._objects, prefix + path, old, new)
            unsaid += [described(path, old, new)] * (as_file(old) == as_file(new))
            start += 1
        following = start if start < len(listed) else None
        found = {"patch": base64.b64encode(page).decode(), "next": following, "unsaid": unsaid}
        return found | {"shared": [quoted(path) for path in listed if path in shared]}

    def plan_revert(self, spans: Spans, force: bool = False, began: float = 0) -> Json:
        """`began` is the time of the first span, in seconds since 1970."""
        from rx.snapshots.planning import reverting

        net = net_of(self._trees, spans)
        with self._objects.locked():
            before, now = self._scan(self.folder, _files_of(net.changes))
            plan = reverting(net, now, lambda p: self._times(p)[0] < began * 1e9, force=force)
            found = self._planned(before, plan.changes, plan.conflicts, plan.left)
        spared = (p for p, entry in now.items() if not entry.is_covered and p not in plan.targets)
        why = {path: why_uncovered((None, now[path])) for path in spared if path != ".git"}
        lost = {path: old for path, (old, _) in net.uncovered.items() if old}
        for path in lost:
            why.pop(path, None)
        fates = {
            p: f"{why_uncovered(net.uncovered[p])}, and {'changed' if p in now else 'gone'}"
            for p in lost
        }
        return found | {"uncovered": reasons(why, now), "lost": reasons(fates, lost)}

    def plan_apply(
        self, source: str, inherited: list[Json], own: Json, is_base_shared: bool
    ) -> Json:
        """From `source`, a copy: all that changed there, by whomever.

        A stretch has `spans`, and a `base` if it was in a copy, where the gaps count too.
        """
        from rx.snapshots.merging import base_for, merging

        with self._objects.locked():
            latest = self._scan(source)[0]
            net = net_of(self._trees, self._filled(own["base"], [*own["spans"], (latest, latest)]))
            spans = [span for stretch in inherited for span in self._filled(**stretch)]
            earlier, changes = net_of(self._trees, spans).changes, dict(net.changes)
            before, now = self._scan(self.folder, _files_of(earlier | changes))
            for path, change in earlier.items():
                base = base_for(self._objects, change, now.get(path), is_shared=is_base_shared)
                changes[path] = base, changes.get(path, change)[1]
            plan = merging(self._objects, changes, now)
            found = self._planned(before, plan.changes, plan.conflicts, plan.left)
        made = {path: new for path, (_, new) in net.uncovered.items() if new}
        why = {path: why_uncovered(net.uncovered[path]) for path in made}
        return found | {"source": latest, "uncovered": reasons(why, made), "lost": []}

    def _filled(self, base: str | None, spans: Spans) -> Spans:
        if base is None:
            return spans
        filled = []
        for before, after in spans:
            # Where an ignored file came to be covered, nothing has changed.
            gap = self._trees.diff(base, before)
            known = {path: new for path, (_, new) in gap if self._is_hidden(base, path)}
            filled += [(self._trees.update(base, known), before), (before, after)]
            base = after
        return filled

    def _is_hidden(self, root: str, path: str) -> bool:
        entry = self._trees.get(root, path)
        above = (self._trees.get(root, parent) for parent in parents_of(path))
        return entry.content == kinds.IGNORED if entry else not is_covered(*above)

    def _planned(
        self,
        before: str,
        changes: Mapping[str, Change],
        conflicts: Mapping[str, str],
        left: Mapping[str, str],
    ) -> Json:
        after = self._trees.update(before, {path: new for path, (_, new) in changes.items()})
        self._objects.pin(self._owner, after)
        files = [described(path, *changes[path]) for path in worth_naming(changes)]
        roots = {"before": before, "after": after if changes else before}
        return {**roots, "files": files, "conflicts": reasons(conflicts), "left": reasons(left)}

    def restore(self, before: str, after: str) -> Json:
        from rx.snapshots.restoring import restore

        changes = dict(self._trees.diff(before, after))
        now = self._scan(self.folder, _files_of(changes))[1]
        left = restore(
            self._objects, self.folder, changes, now, lambda p: self._trees.get(after, p)
        )
        with self._objects.locked():
            reached = self._trees.update(after, {path: changes[path][0] for path in left})
            # As the head, so that what has come back counts as covered, even where it is ignored.
            self._objects.pin(self._owner, reached, head_of=self.folder)
        return {"left": reasons(left), "after": reached}

    def copy(
        self,
        target: str | None = None,
        root: str | None = None,
        later: Spans = (),
        keep: Collection[str] = (),
    ) -> Json:
        """The folder as it is, or as `root` has it. `later`: the spans since. `keep` is pinned."""
        from rx.snapshots.forking import make_copy

        with self._objects.locked():
            self._objects.pin(self._owner, *keep)
            if root is None:
                self._scan(self.folder)  # refuses one that is too large, before it is copied
        place, left = make_copy(
            self.folder,
            target,
            self._scratch.parent,
            lambda place: self._rewind(place, root, later) if root else None,
        )
        return {"folder": place, "base": self._scan(place)[0], "left": reasons(left)}

    def _rewind(self, place: str, root: str, later: Spans) -> None:
        self._objects.pin(self._owner, root, head_of=place)
        # An ignored file that a later step came to cover was then as that step found it.
        found = net_of(self._trees, later).changes
        wanted = dict(self._trees.items(root))
        hidden = {path: old for path, (old, _) in found.items() if self._is_hidden(root, path)}
        with self._objects.locked():
            before, now = self._scan(place, _files_of({p: found[p] for p in hidden}))
            targets = {p: wanted.get(p) for p in now.keys() | wanted.keys()} | hidden
            after = self._trees.update(
                before, {p: new for p, new in targets.items() if is_covered(new, now.get(p))}
            )
            self._objects.pin(self._owner, after)
        Service(self._objects, self._scratch, self._owner, place).restore(before, after)


OPERATIONS = ("take", "latest", "changes", "patch", "plan_revert", "plan_apply", "restore", "copy")


def _files_of(changes: Mapping[str, Change]) -> set[str]:
    return {path for path, pair in changes.items() if any(e and not e.is_folder for e in pair)}

"""Changes as a patch in git's format."""

import base64
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Iterator

from rx.snapshots.entries import Entry, content_of
from rx.snapshots.lines import Edit, edits_between, is_binary, split_lines
from rx.snapshots.objects import Objects

_CONTEXT = 3
_BINARY_LINE = 52
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", '"': r"\"", "\\": r"\\"}
_NO_FILE = b"/dev/null"


def quoted(path: str) -> str:
    """A name as git writes it: in quotes, with escapes, if it could be misread."""

    def escape(found: re.Match[str]) -> str:
        return _ESCAPES.get(found[0]) or "".join(f"\\{byte:03o}" for byte in os.fsencode(found[0]))

    escaped = re.sub('[\0-\x1f"\\\\\x7f-\x9f\udc80-\udcff]', escape, path)
    return path if escaped == path else f'"{escaped}"'


def as_file(entry: Entry | None) -> Entry | None:
    """What git knows of an entry: no folder, and of the mode only whether it is executable."""
    if entry is None or entry.is_folder:
        return None
    if stat.S_ISLNK(entry.mode):
        return entry._replace(mode=stat.S_IFLNK)
    return entry._replace(mode=stat.S_IFREG | (0o755 if entry.mode & stat.S_IXUSR else 0o644))


def line_counts(objects: Objects, old: Entry | None, new: Entry | None) -> tuple[int, int] | None:
    """Lines added and removed. None for a binary file."""
    before, after = content_of(objects, as_file(old)), content_of(objects, as_file(new))
    if is_binary(before, after):
        return None
    edits = edits_between(split_lines(before), split_lines(after))
    return sum(e.new_end - e.new_start for e in edits), sum(e.end - e.start for e in edits)


def patch_of(objects: Objects, path: str, old: Entry | None, new: Entry | None) -> bytes:
    old, new = as_file(old), as_file(new)
    if old == new:
        return b""
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return patch_of(objects, path, old, None) + patch_of(objects, path, None, new)
    old_name, new_name = (quoted(f"{side}/{path}").encode() for side in "ab")
    lines = [b"diff --git %b %b\n" % (old_name, new_name)]
    if old and new and old.mode != new.mode:
        lines.append(b"old mode %o\nnew mode %o\n" % (old.mode, new.mode))
    elif not (old and new) and (only := old or new):
        lines.append(b"%b file mode %o\n" % (b"new" if new else b"deleted", only.mode))
    if old and new and old.content == new.content:
        return b"".join(lines)
    before, after = content_of(objects, old), content_of(objects, new)
    same_mode = b" %o" % old.mode if old and new and old.mode == new.mode else b""
    lines.append(b"index %b..%b%b\n" % (_git_id(old, before), _git_id(new, after), same_mode))
    if is_binary(before, after):
        lines += [b"GIT binary patch\n", *_literal(after), *_literal(before)]
    elif before != after:
        end = b"\t\n" if " " in path else b"\n"
        lines.append(b"--- " + (old_name + end if old else _NO_FILE + b"\n"))
        lines.append(b"+++ " + (new_name + end if new else _NO_FILE + b"\n"))
        lines += _hunks(split_lines(before), split_lines(after))
    return b"".join(lines)


def _git_id(entry: Entry | None, content: bytes) -> bytes:
    if entry is None:
        return b"0" * 40
    blob = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    blob.update(content)
    return blob.hexdigest().encode()


def _literal(content: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(content)
    deflated = zlib.compress(content, 1)
    for start in range(0, len(deflated), _BINARY_LINE):
        piece = deflated[start : start + _BINARY_LINE]
        length = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        yield b"%c%b\n" % (length, base64.b85encode(piece, pad=True))
    yield b"\n"


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    groups: list[list[Edit]] = []
    for edit in edits_between(old, new):
        if groups and edit.start - groups[-1][-1].end <= 2 * _CONTEXT:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(first.start, _CONTEXT), min(len(old) - last.end, _CONTEXT)
        old_range = _range(first.start - lead, last.end + trail)
        yield b"@@ -%b +%b @@\n" % (old_range, _range(first.new_start - lead, last.new_end + trail))
        at = first.start - lead
        for edit in group:
            yield from _marked(b" ", old[at : edit.start])
            yield from _marked(b"-", old[edit.start : edit.end])
            yield from _marked(b"+", new[edit.new_start : edit.new_end])
            at = edit.end
        yield from _marked(b" ", old[at : at + trail])


def _range(start: int, end: int) -> bytes:
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")

"""The one place where a model's path becomes a file, and where names are made printable."""

import errno
import os
import re
import stat
from io import BufferedReader
from itertools import islice

from rx.host.quoting import ESCAPES, unescape, unquote
from rx.tools.result import ToolError

_KINDS = {
    stat.S_IFDIR: "a folder",
    stat.S_IFIFO: "a named pipe (FIFO)",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a character device",
    stat.S_IFBLK: "a block device",
}
_ADVICE = {
    errno.EACCES: "Look at its owner and mode with ls -l, or use another path.",
    errno.EPERM: "Look at its owner and mode with ls -l, or use another path.",
    errno.EROFS: "Use another path.",
    errno.ENOTDIR: "A part of the path is a file; look with list_dir.",
    errno.ENOSPC: "Free some space, then try again.",
    errno.EDQUOT: "Free some space, then try again.",
    errno.ELOOP: "Its links form a circle; look with ls -l.",
    errno.ENAMETOOLONG: "Use a shorter name.",
    errno.ENOENT: "Look with list_dir.",
}


def resolve(workspace: str, given: str) -> str:
    """The absolute path, with every link followed. Takes names as `printable` writes them."""
    if not given.strip():
        raise ToolError("`path` is empty. Give a path relative to the workspace.")
    if "\0" in given:
        raise ToolError("A path cannot hold a NUL character. Give it without one.")
    path = os.path.join(workspace, given)
    variable = re.match(r"\$\{?[A-Z][A-Z_]+\}?(?=/)", given)
    if variable and not os.path.lexists(os.path.join(workspace, variable[0])):
        raise ToolError(f"A path takes no variables. Get its value with exec: echo {variable[0]}")
    if ("\\" in given or "$'" in given or given[0] == "~") and not os.path.lexists(path):
        plain = unquote(given)
        if plain == given and os.path.lexists(os.path.join(workspace, unescape(given))):
            plain = unescape(given)
        path = os.path.join(workspace, os.path.expanduser(plain))
    return os.path.realpath(path)


def printable(name: str) -> str:
    """The name on one line. An odd one is quoted as bash does, which the file tools also read."""
    if name.isprintable() and name == name.strip():
        return name
    return "$'" + "".join(ESCAPES.get(c) or _escape_unprintable(c) for c in name) + "'"


def _escape_unprintable(character: str) -> str:
    if character.isprintable():
        return character
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))


def require_regular(mode: int, given: str) -> None:
    if kind := _KINDS.get(stat.S_IFMT(mode)):
        step = "Name a file in it; list_dir shows them" if stat.S_ISDIR(mode) else "Use exec for it"
        raise ToolError(f"{printable(given)} is {kind}, not a regular file. {step}.")


def open_regular(path: str, given: str) -> BufferedReader:
    """Open for reading, but never a device or a pipe, where opening alone can block or act."""
    require_regular(os.stat(path).st_mode, given)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def explain(error: OSError, given: str | None, workspace: str) -> str:
    subject = printable(str(given or error.filename or "The call failed"))[:300]
    advice = _ADVICE.get(error.errno or 0, "Try again, or another way.")
    if error.errno == errno.ENOENT and given and (similar := _similar_name(workspace, given)):
        advice = f"Did you mean {printable(similar)}?"
    return f"{subject}: {error.strerror or error}. {advice}"


def _similar_name(workspace: str, given: str) -> str | None:
    from difflib import get_close_matches

    folder, name = os.path.split(given)
    try:
        with os.scandir(resolve(workspace, folder or ".")) as entries:
            names = {entry.name.lower(): entry.name for entry in islice(entries, 5000)}
    except (OSError, ToolError):
        return None
    close = get_close_matches(name.lower(), names, n=1, cutoff=0.75)
    return os.path.join(folder, names[close[0]]) if close and names[close[0]] != name else None

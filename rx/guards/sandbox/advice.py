"""Tells the model and the user what the sandbox stopped, and which flag would allow it."""

import os
import re
import shlex
import stat
from collections.abc import Iterator

from rx.guards.sandbox.guarded import is_guarded
from rx.guards.sandbox.policy import SHARED_TEMPORARY, Policy
from rx.host.paths import within

_DENIED = (
    r"(?i)permission denied|operation not permitted|read-only file system|\bEACCES\b|\bEPERM\b"
)
_OFFLINE = (
    r"(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|name resolution|dns error"
    r"|could(n't| not) (resolve|connect)|failed to connect|name or service not known|nodename nor"
)
_QUOTED = r"['\"`\u2018]([^'\"`\u2019\n]+)['\"`\u2019]"
_BEFORE_REASON = (
    r"(?i)(?:^|: |cannot create |cannot open )([^:'\"`]+): (?:permission|operation|read-)"
)
_BARE = r"(?<![\w.:/])(?:unix://)?((?:~|\.\.)?/[^\s:'\"`,;()]+)"
_LOOKED_AT_CHARACTERS, _LOOKED_AT_LINES, _LINES_OF_CONTEXT = 8000, 8, 4


def refusal(policy: Policy, path: str, *, write: bool) -> str | None:
    if re.match(r"/proc/\d+(/|$)", path):  # a file tool would see rx's own process there
        return "The sandbox keeps file tools out of processes' folders. Use exec."
    if not write:
        return None if policy.may_read(path) else _about_reading(policy, path)
    if is_guarded(path, policy.workspace):
        return (
            f"{path} decides what runs later outside the sandbox, so file tools never change it. "
            "Tell the user what it should hold."
        )
    return None if policy.may_write(path) else _about_writing(policy, path)


def _about_reading(policy: Policy, path: str) -> str:
    if any(within(path, withheld) for withheld in policy.withheld):
        return f"The sandbox hides {path} from this goal. Do the work without it."
    what = "rx's own state" if policy.is_own(path) else "credentials"
    return (
        f"The sandbox hides {path}, as it holds {what}. "
        f"The user can allow reading it with --allow-read {shlex.quote(path)}"
    )


def _about_writing(policy: Policy, path: str) -> str:
    if policy.is_own(path):
        return f"The sandbox keeps rx's own files, such as {path}, from change. No flag allows it."
    if within(path, policy.workspace) and policy.workspace not in policy.writable:
        return "The sandbox is read-only. The user can allow writing with --sandbox workspace"
    hidden = [folder for folder in policy.hidden if within(path, folder)]
    parent = os.path.dirname(path)
    folder = max(hidden, key=len) if hidden else path if os.path.isdir(path) else parent
    is_temporary = policy.temporary and parent in SHARED_TEMPORARY
    aside = f"Temporary files go into {policy.temporary} ($TMPDIR). " if is_temporary else ""
    return (
        f"The sandbox forbids writing to {path}. {aside}"
        f"The user can allow it with --allow-write {shlex.quote(folder)}"
    )


def about_network(output: str) -> str | None:
    if re.search(_OFFLINE, output[-_LOOKED_AT_CHARACTERS:]):
        return "The network is off, loopback too. The user can allow it by dropping --no-net."
    return None


def about_unix_sockets(output: str) -> str | None:
    if re.search(r"(?i)address family not supported|EAFNOSUPPORT", output):
        return (
            "On this kernel the sandbox allows all Unix sockets or none. "
            "The user can allow all with --allow-write any.sock"
        )
    return None


def about_files(policy: Policy, output: str) -> str | None:
    if "no new privileges" in output:
        return "sudo cannot work in the sandbox. It needs the user's approval, or --sandbox off."
    lines = output[-_LOOKED_AT_CHARACTERS:].split("\n")
    denials = [n for n, line in enumerate(lines) if re.search(_DENIED, line)][-_LOOKED_AT_LINES:]
    for number in denials:
        if "(publickey" in lines[number]:
            return (
                "The sandbox hides SSH keys and the agent. The user can allow them with "
                "--allow-read ~/.ssh or --pass-env SSH_AUTH_SOCK"
            )
        # Some programs name the file first, and the reason a few lines later.
        earlier = lines[max(0, number - _LINES_OF_CONTEXT) : number]
        names = list(_names_in(lines[number])) or [
            name for line in earlier if not line.startswith("  ") for name in _names_in(line)
        ]
        for name in names:
            path = os.path.realpath(os.path.join(policy.workspace, os.path.expanduser(name)))
            if advice := _about(policy, path):
                return advice
    return None


def _names_in(line: str) -> Iterator[str]:
    """The likeliest way of naming a file that the line uses; its last name first."""
    for pattern in (_QUOTED, _BEFORE_REASON, _BARE):
        found = [name for name in re.findall(pattern, line[:1000]) if "\0" not in name]
        if pattern == _BEFORE_REASON:  # "open /a/b: permission denied" is left to the next
            found = [name for name in found if " /" not in name and "://" not in name]
        if found:
            yield from reversed(found)
            return


def _about(policy: Policy, path: str) -> str | None:
    existing = path
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    if stat.S_ISSOCK(os.stat(existing).st_mode) and not policy.is_own(path):
        if any(within(path, folder) for folder in policy.sockets):
            return None
        return (
            f"The sandbox forbids connecting to {path}. "
            f"The user can allow it with --allow-write {shlex.quote(path)}"
        )
    if not policy.may_read(path) and existing == path:
        return _about_reading(policy, path)
    # Where the file's own mode forbids it, no flag would help.
    if not policy.may_write(path) and os.access(existing, os.W_OK):
        return _about_writing(policy, path)
    return None

"""Mounts that cover protected paths inside a writable folder, such as a home folder as workspace.

Root's spawning thread takes a mount namespace of its own. Anyone else needs a user namespace too,
which a process with threads cannot enter: a helper makes both, once, and each command enters them
through `nsenter`.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from rx.guards.sandbox import kernel
from rx.guards.sandbox.policy import Policy
from rx.guards.sandbox.thread import RestrictedThread
from rx.host.confinement import Launch
from rx.host.environment import user_environment
from rx.host.paths import within
from rx.host.relaunch import rx_command

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _FOLLOWER = 1, 32, 1 << 12, 1 << 14, 1 << 19
_LOCKED_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec: a remount may not clear them
_O_PATH = getattr(os, "O_PATH", 0)

Step = tuple[str, str]  # what to do, and to which path


class Entrance(NamedTuple):
    """Descriptors of a user namespace and its mount namespace."""

    users: int
    mounts: int

    def leading_to(self, launch: Launch) -> Launch:
        way = (f"--user=/proc/self/fd/{self.users}", f"--mount=/proc/self/fd/{self.mounts}")
        # nsenter's own --wd would keep a folder of the old namespace, where nothing is covered.
        change_folder = ("/bin/sh", "-c", 'cd "$0" && unset OLDPWD && exec "$@"', launch.cwd)
        argv = [_nsenter(), "--preserve-credentials", *way, *change_folder, *launch.argv]
        return launch._replace(argv=argv, keep_open=(*launch.keep_open, *self))

    def close(self) -> None:
        for descriptor in self:
            os.close(descriptor)


def plan(policy: Policy) -> list[Step]:
    steps: dict[str, str] = {}
    for path in policy.enclosed():
        with suppress(OSError):  # or a command could create it, with a config of its choosing
            if not os.path.lexists(path):
                os.makedirs(path, mode=0o700)
        if os.path.exists(path):
            steps[path] = "freeze" if policy.may_read(path) else "hide"
    for covered in list(steps):
        for path in filter(os.path.exists, (*policy.readable, *policy.writable)):
            if path != covered and within(path, covered):
                steps[path] = "keep" if policy.may_write(path) else "freeze"
        # A mount point cannot be renamed, and so neither can be replaced with a forgery.
        folder = covered
        while policy.may_write(parent := os.path.dirname(folder)) and parent != folder:
            steps.setdefault(folder, "keep")
            folder = parent
    return [(steps[path], path) for path in sorted(steps)]


def cover(steps: list[Step]) -> Entrance | None:
    """With no entrance, the covers hold for the calling thread and whatever it starts."""
    if not may_mount():
        return _build_entrance(steps)
    kernel.call("unshare", _NEW_MOUNTS)
    _mount_all(steps)
    return None


@cache
def obstacle() -> str | None:
    """Why nothing can be covered here. Only trying tells: there are many ways to forbid it."""

    def attempt() -> None:
        if entrance := cover([]):
            entrance.close()

    try:
        RestrictedThread(attempt).end()
    except OSError as error:
        return f"no mount namespace: {error.strerror}"
    return None


def may_mount() -> bool:
    """Without a user namespace: root may, except in most containers."""
    with suppress(OSError), open("/proc/thread-self/status") as status:
        held = next(line for line in status if line.startswith("CapEff:"))
        return bool(int(held.split()[1], 16) >> 21 & 1)
    return False


def _build_entrance(steps: list[Step]) -> Entrance:
    _nsenter()
    argv, pipe = rx_command("_namespace"), subprocess.PIPE
    with subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=user_environment()
    ) as helper:
        assert helper.stdin
        assert helper.stdout
        helper.stdin.write(json.dumps(steps).encode() + b"\n")
        helper.stdin.flush()
        if (answer := helper.stdout.readline().decode().strip()) != "ready":
            raise OSError(0, answer or "its helper failed")
        return Entrance(*(os.open(f"/proc/{helper.pid}/ns/{n}", 0) for n in ("user", "mnt")))


def main() -> None:
    """The helper. Its namespaces outlive it through the descriptors that its parent opens."""
    steps, user, group = json.loads(input()), os.geteuid(), os.getegid()
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    try:
        kernel.call("unshare", _NEW_USERS | _NEW_MOUNTS)
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        _mount_all(steps)
    except OSError as error:
        print(error.strerror)
    else:
        print("ready", flush=True)
        sys.stdin.read()


def _nsenter() -> str:
    # Not the user's PATH, which may lead into the workspace.
    if found := shutil.which("nsenter", path=f"{os.defpath}:/run/current-system/sw/bin"):
        return found
    raise OSError(0, "nsenter is not installed")


def _mount_all(steps: list[Step]) -> None:
    _mount(None, "/", _RECURSIVE | _FOLLOWER)  # nothing done here may reach the rest of the machine
    originals = [os.open(path, _O_PATH) for _, path in steps]
    try:
        kinds = [os.path.isdir(path) for _, path in steps]
        for (action, path), original, is_folder in zip(steps, originals, kinds, strict=True):
            if not os.path.lexists(path):  # in a cover, which is still writable
                os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
                if not is_folder:
                    os.close(os.open(path, os.O_CREAT, 0o600))
            if action != "hide":
                _mount(f"/proc/thread-self/fd/{original}", path, _BIND | _RECURSIVE)
            elif is_folder:
                kernel.call("mount", b"rx", os.fsencode(path), b"tmpfs", 0, b"mode=700")
            else:
                _mount(os.devnull, path, _BIND)
        for (action, path), is_folder in zip(steps, kinds, strict=True):
            if action == "freeze" or (action == "hide" and is_folder):
                locked = os.statvfs(path).f_flag & _LOCKED_FLAGS
                _mount(None, path, _REMOUNT | _BIND | _READ_ONLY | locked)
    finally:
        for original in originals:
            os.close(original)


def _mount(source: str | None, target: str, flags: int) -> None:
    encoded = os.fsencode(source) if source else None
    kernel.call("mount", encoded, os.fsencode(target), None, flags, None)

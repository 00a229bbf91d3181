"""What this machine can enforce. Every launch asks, so this imports as little as it can."""

import os
import sys
from typing import NamedTuple

from rx.core.events import Json
from rx.guards.sandbox import landlock, seccomp
from rx.guards.sandbox.policy import Policy, draw_up, mode_of

SANDBOX_EXEC = "/usr/bin/sandbox-exec"


class Offer(NamedTuple):
    name: str | None  # None where commands cannot be kept from files
    no_net: bool
    lack: str  # what a machine needs in order to have it


def offer() -> Offer:
    if sys.platform == "linux":
        version, filters = landlock.abi(), seccomp.available()
        name = f"landlock {version}{'+seccomp' * filters}" if version else None
        return Offer(name, filters, "that needs Linux 5.13 or newer with Landlock turned on")
    usable = os.access(SANDBOX_EXEC, os.X_OK) and "APP_SANDBOX_CONTAINER_ID" not in os.environ
    lack = "that needs Linux, or macOS's sandbox-exec outside any other sandbox"
    return Offer("sandbox-exec" if usable else None, usable, lack)


def survey(workspace: str, options: Json) -> Json:
    name, no_net, lack = offer()
    confined, warnings = mode_of(options) != "off", []
    if confined and name is None:
        warnings.append(
            f"Commands run without a sandbox ({lack}), and only file tools are confined. "
            "--sandbox off accepts that."
        )
    elif confined:
        warnings += _gaps(workspace, options)
    if options.get("no_net") and not no_net:
        warnings.append("This machine cannot turn commands' network off. Drop --no-net.")
    for unset in (name for name in options.get("pass_env") or () if name not in os.environ):
        warnings.append(f"--pass-env {unset}: the worker's environment has no such variable.")
    return {"mechanism": name if confined else None, "no_net": no_net, "warnings": warnings}


def blocks_unix_sockets(policy: Policy) -> bool:
    """An older Landlock cannot tell one from another, and some of them run commands on request."""
    old = sys.platform == "linux" and 0 < landlock.abi() < landlock.ABI_SOCKETS
    return old and seccomp.available() and not policy.names_a_socket


def _gaps(workspace: str, options: Json) -> list[str]:
    if sys.platform != "linux":
        return []
    policy, version, found = draw_up(workspace, None, options), landlock.abi(), []
    if version < landlock.ABI_SOCKETS and not blocks_unix_sockets(policy):
        found.append(
            "Commands can reach every Unix socket of yours (Docker, the SSH agent, rx's worker), "
            "and leave the sandbox that way. Linux 7.1 or newer can tell sockets apart."
        )
    if version < landlock.ABI_TRUNCATE and not seccomp.available():
        found.append("Commands can empty files outside the workspace. Use Linux 6.2 or newer.")
    if version < landlock.ABI_RENAME:
        found.append(
            "This kernel's sandbox refuses to rename a file into another folder, which some "
            "builds do. Use Linux 5.19 or newer, or --sandbox off."
        )
    if paths := policy.enclosed():
        from rx.guards.sandbox.namespace import obstacle

        if why := obstacle():
            named = ", ".join(paths[:4]) + (f" and {len(paths) - 4} more" if paths[4:] else "")
            found.append(
                f"Commands can read and change {named}, inside a writable folder ({why}). "
                "Use a narrower workspace or --allow-write, or move RX_HOME."
            )
    return found

"""The sandbox: what this machine offers, and whether a real command is held by it."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rx.app.doctor.finding import Finding, from_message
from rx.app.options import DEFAULTS, HERE, Options
from rx.core.events import Json
from rx.guards.sandbox.protection import offer, survey
from rx.guards.sandbox.sandbox import Sandbox
from rx.host.confinement import ConfinementFailed, Launch

_WITHOUT = "Use a container or a virtual machine instead, with --sandbox off."


def check_sandbox(workspace: Path, options: Options) -> Iterator[Finding]:
    if options.worker not in (None, *HERE):
        message = "Commands run on another worker, whose sandbox is checked when a goal starts."
        yield Finding("sandbox", "info", message, "`rx doctor` on that machine checks it now.")
        return
    settings = options._asdict() | {"sandbox": options.sandbox or DEFAULTS["sandbox"]}
    name, can_cut_network, lack = offer()
    if options.no_net and not can_cut_network:
        message = "`no_net` is set, and this machine cannot turn commands' network off."
        yield Finding("sandbox", "fail", message, "Unset it, and use a container with no network.")
    if settings["sandbox"] == "off":
        message = "It is turned off, so commands can do whatever you can."
        yield Finding("sandbox", "warn", message, "Unset `sandbox` in the config, and RX_SANDBOX.")
    elif name is None:
        # A goal refuses to start without a sandbox that was asked for.
        message = f"There is none ({lack}), so only file tools are confined."
        yield Finding("sandbox", "fail" if options.sandbox else "warn", message, _WITHOUT)
    else:
        yield _trial(name)
        for warning in survey(str(workspace), settings | {"no_net": False})["warnings"]:
            yield from_message("sandbox", "warn", warning)


def _trial(name: str) -> Finding:
    """In a read-only workspace of its own, a command must run and fail to write."""
    options: Json = {"sandbox": "read-only"}
    with tempfile.TemporaryDirectory(prefix="rx-doctor-") as folder:
        work, scratch = (Path(os.path.realpath(folder), part) for part in ("work", "scratch"))
        work.mkdir()
        scratch.mkdir()
        sandbox = Sandbox(str(work), str(scratch), options)
        command = ["/bin/sh", "-c", "(echo > written) 2> /dev/null; echo ran"]
        try:
            child = sandbox.start(Launch(command, {}, str(work), subprocess.PIPE))
            with child:
                assert child.stdout
                output = child.stdout.read()
        except (ConfinementFailed, OSError) as error:
            cause = getattr(error.__cause__ or error, "strerror", None) or error
            return Finding("sandbox", "fail", f"{name} cannot be set up: {cause}.", _WITHOUT, name)
        finally:
            sandbox.close()
        if b"ran" not in output:
            return Finding("sandbox", "fail", f"No command runs under {name}.", _WITHOUT, name)
        if (work / "written").exists():
            return Finding("sandbox", "fail", f"{name} let a forbidden write by.", _WITHOUT, name)
    return Finding("sandbox", "ok", f"{name} ran a command, and refused its write.", None, name)

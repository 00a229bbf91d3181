"""What the installed build of the engine can do on this machine."""

import json
import re
import signal
import subprocess
import sys
from typing import NamedTuple

from rx.host.relaunch import rx_command
from rx.models.embedded.fetch import engine_installed, how_to_install

_TIMEOUT_S = 30
_BUILDS = {"nvidia": "CUDA or Vulkan", "amd": "ROCm or Vulkan", "apple": "arm64 (Metal)"}
_INSTRUCTIONS = "https://github.com/xorbitsai/xllamacpp#installation"


class EngineBuild(NamedTuple):
    installed: bool
    gpus: tuple[str, ...] = ()
    fault: str | None = None  # why it cannot run, and the next step


def inspect_build() -> EngineBuild:
    """In a child, since loading a build that does not suit the machine can kill a process."""
    if not engine_installed():
        return EngineBuild(False, fault="{}. {}.".format(*how_to_install()))
    try:
        child = subprocess.run(
            rx_command("_engine"),
            input="null\n",
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_S,
            check=False,
        )
        if child.returncode == 0:
            return EngineBuild(True, tuple(json.loads(child.stdout.splitlines()[-1])))
        fault = why_unfit(child.returncode, child.stderr)
        cause = child.stderr.strip().rpartition("\n")[2][:300] or f"exit {child.returncode}"
    except (OSError, subprocess.TimeoutExpired, ValueError, IndexError) as error:
        fault, cause = None, str(error)
    usual = f"The embedded engine does not start: {cause}. Install rx again, or use a model server."
    return EngineBuild(True, fault=fault or usual)


def why_unfit(status: int, log: str) -> str | None:
    if status == -signal.SIGILL:
        return (
            "The embedded engine needs instructions that this processor lacks (SIGILL). "
            "Start llama-server or Ollama built for it, or name another model with -m."
        )
    if missing := re.search(r"(?m)^ImportError: (.{1,300})", log):
        return (
            f"The embedded engine's build does not load: {missing[1]}. Install the driver that it "
            "needs, or the CPU build with `pip install --force-reinstall xllamacpp`."
        )
    return None


def how_to_use_gpu(vendor: str) -> str:
    if getattr(sys, "frozen", False):
        return (
            f"Use Ollama or llama-server, or install rx with pip and xllamacpp's {_BUILDS[vendor]} "
            f"build ({_INSTRUCTIONS})."
        )
    return (
        f"Install xllamacpp's {_BUILDS[vendor]} build into {sys.prefix} ({_INSTRUCTIONS}), "
        "or use Ollama or llama-server."
    )

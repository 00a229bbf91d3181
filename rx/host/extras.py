"""How to add an extra to this installation of rx.

No advice names rx alone, since on a package index that name is not ours. It names the source.
"""

import json
import os
import shlex
import sys
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

_PROJECT = "rx-agent"
_UNKNOWN_SOURCE = "/path/to/a/clone/of/rx"
_NOT_IN_EXECUTABLES = ("colbert",)


def how_to_add(extra: str) -> str:
    """A sentence without its full stop."""
    if not getattr(sys, "frozen", False):
        return f"Run `{_command(extra)}`"
    if extra in _NOT_IN_EXECUTABLES:
        return f"No executable has PyTorch, so run `uv tool install '{_UNKNOWN_SOURCE}[{extra}]'`"
    return "Install the full executable, as this is the slim one"


def wanted(extra: str) -> str:
    """For a list of what something needs."""
    how = how_to_add(extra)
    return f"the extra `{extra}` ({how[0].lower()}{how[1:]})"


def _command(extra: str) -> str:
    receipt = os.path.join(sys.prefix, "uv-receipt.toml")
    if os.path.exists(receipt):
        return _uv_tool_command(receipt, extra)
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        words = ["pipx", "runpip", os.path.basename(sys.prefix), "install"]
    elif find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install"]
    else:
        words = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*words, *_requirement([extra])])


def _uv_tool_command(receipt: str, extra: str) -> str:
    """uv removes what the command leaves out."""
    import tomllib

    try:
        with open(receipt, "rb") as file:
            own, *others = tomllib.load(file)["tool"]["requirements"]
        extras = sorted({*own.get("extras", ()), extra})
    except (OSError, ValueError, LookupError, AttributeError):
        extras, others = [extra], []
    command = shlex.join(["uv", "tool", "install", *_requirement(extras)])
    return f"{command} YOUR_WITH_OPTIONS" if others else command


def _requirement(extras: list[str]) -> list[str]:
    origin, brackets = _origin(), f"[{','.join(extras)}]"
    url, vcs = origin.get("url", ""), origin.get("vcs_info")
    path = unquote(urlsplit(url).path) if url.startswith("file:") else None
    if not url or (path and not os.path.exists(path)):
        return [_UNKNOWN_SOURCE + brackets]
    if vcs:
        revision = vcs.get("requested_revision")
        url = url.replace("file:///", "file://localhost/", 1)  # an older pip wants a host
        url = f"{vcs['vcs']}+{url}" + (f"@{revision}" if revision else "")
    elif path:
        is_editable = origin.get("dir_info", {}).get("editable")
        return ["-e", path + brackets] if is_editable else [path + brackets]
    return [f"{_PROJECT}{brackets} @ {url}"]


def _origin() -> dict[str, Any]:
    """What the installer recorded (PEP 610)."""
    from importlib import metadata

    try:
        return dict(json.loads(metadata.distribution(_PROJECT).read_text("direct_url.json") or ""))
    except (metadata.PackageNotFoundError, ValueError):
        return {}

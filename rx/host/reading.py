"""The rules for reading a file that both the gate and `search` apply.

The gate sees only the folder that a search names, so the tool holds each file in it to them.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from rx.host.paths import relative

TOOL_AND_GLOB = re.compile(r"([\w.*?-]+):(.*)", re.DOTALL)

# In the home folder. Where there is no sandbox to hide them, reading one needs approval.
CREDENTIALS = (
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", ".password-store", ".docker/config.json", ".config/gh"),
    *(".config/gcloud", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".vault-token", ".cache/huggingface/token"),
)


def path_spellings(path: str, workspace: str) -> list[str]:
    """A pattern for a folder covers what is in it, and one for a name covers it at any depth."""
    names = relative(path, workspace).split("/")
    folders = ["/".join(names[:n]) + end for n in range(1, len(names) + 1) for end in ("", "/")]
    return [path, f"{path}/", *names, *folders]


def matching_pattern(patterns: Sequence[str], tool: str, spellings: Sequence[str]) -> str | None:
    """The first `TOOL:GLOB` that covers this argument of the tool."""
    for text in patterns:
        split = TOOL_AND_GLOB.fullmatch(text.strip())
        if split and fnmatchcase(tool, split[1]):
            glob = split[2].strip()
            globs = {glob, os.path.expanduser(glob).removeprefix("./")}
            if any(s == g or fnmatchcase(s, g) for s in spellings for g in globs):
                return text
    return None

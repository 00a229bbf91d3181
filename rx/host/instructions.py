"""Finds the instructions that a repository holds for agents."""

from pathlib import Path

from rx.core.errors import UsageError
from rx.core.events import Json
from rx.host.paths import is_repository_top
from rx.host.text import decode_text, looks_binary

NAMES = ("AGENTS.md", "CLAUDE.md")
MAX_BYTES = 2**20


def find_instructions(workspace: Path) -> list[Json]:
    """Each folder's file, from the repository's root down to the workspace."""
    folders = [workspace, *workspace.parents]
    depth = next((n for n, folder in enumerate(folders) if is_repository_top(folder)), 0)
    found = []
    for up in range(depth, -1, -1):
        name = next((name for name in NAMES if (folders[up] / name).is_file()), None)
        if name and (text := _read(folders[up] / name, folders[depth]).strip()):
            found.append({"path": "../" * up + name, "text": text})
    return found


def _read(path: Path, root: Path) -> str:
    # This is read outside the sandbox, and a cloned repository can hold a link to a credential.
    target = path.resolve()
    if not (target.is_relative_to(root.resolve()) or target.suffix == ".md"):
        raise UsageError(
            f"{path} is a link to {target}, which is outside the repository and no Markdown file. "
            "It would be sent to the model, so remove the link."
        )
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Could not read {path}: {error.strerror}. Make it readable.") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is over 1 MB, and would go into every request. Shorten it.")
    if looks_binary(data):
        raise UsageError(f"{path} is not text. Save it as UTF-8, or remove it.")
    return decode_text(data)

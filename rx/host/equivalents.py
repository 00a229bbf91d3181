"""The command that a call of the `git` tool amounts to. The gate judges what the tool runs."""

import re
import shlex

# A substitution in double quotes is left to be found: git would take its text for a message.
_QUOTED = r"""'[^']*'|"(?!\$\()(?:[^"\\]|\\.)*"|\\."""
_FOR_A_SHELL = r"""(?<!\S)(?:[|&]{1,2}(?!\S)|\d?>\S*|<<?(?!\S)|<<\S+|"?\$\()|;(?!\S)|\n"""


def git_command(args: str) -> str:
    """Every word is quoted, so a shell expands nothing. A `ValueError` is for the model."""
    if "\0" in args:
        raise ValueError("`args` cannot hold a NUL character.")
    if found := re.search(_FOR_A_SHELL, re.sub(_QUOTED, "q", args.strip(), flags=re.DOTALL)):
        raise ValueError(
            f"Not run: {found[0]!r:.20} needs a shell, and there is none. "
            "Give one git command a call, or quote it if git should get it."
        )
    try:
        words = shlex.split(args.replace(" \\\n", " "))
    except ValueError as error:
        raise ValueError(f"`args` can't be split into words: {str(error).lower()}.") from error
    if not (words := words[1:] if words[:1] == ["git"] else words):
        raise ValueError("`args` is empty. Give what follows `git`, such as: status --short")
    return shlex.join(["git", *words])

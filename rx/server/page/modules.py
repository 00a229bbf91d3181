"""Joins JavaScript modules into one script, which a page can inline and name by its hash.

A module may use `import { names } from "./file.js";` and `export` before a declaration, each at
the start of a line. Modules may not import each other in a cycle.
"""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|(?:async )?function\*?) (\w+))", re.MULTILINE)


def joined(entry: Path) -> str:
    """The entry, after all that it imports. Each module keeps a scope of its own."""
    scopes: dict[Path, str] = {}

    def add(file: Path) -> str:
        name = f'modules["{file.relative_to(entry.parent).as_posix()}"]'
        if file not in scopes:
            source = file.read_text(encoding="utf-8")
            exported = ", ".join(found[2] for found in _EXPORT.finditer(source))
            body = _IMPORT.sub(
                lambda found: f"const {found[1]} = {add((file.parent / found[2]).resolve())};",
                _EXPORT.sub(r"\1", source),
            )
            scopes[file] = f"{name} = (() => {{\n{body}return {{ {exported} }};\n}})();\n"
        return name

    entry = entry.resolve()
    add(entry)
    return "const modules = {};\n" + "".join(scopes.values())

"""The files that scripts/generate writes. Each module makes one page of docs/reference."""

from . import cli, config, events, python, tools

_PAGES = {"cli": cli, "config": config, "events": events, "python": python, "tools": tools}
_NOTICE = "<!-- Made from the code by scripts/generate. Edit the code, and run that. -->"


def expected_files() -> dict[str, str]:
    pages = {
        f"docs/reference/{name}.md": "\n\n".join([*filter(None, module.page()), _NOTICE]) + "\n"
        for name, module in _PAGES.items()
    }
    return tools.contract_files() | pages

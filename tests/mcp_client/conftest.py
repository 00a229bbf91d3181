import sys
from pathlib import Path

import pytest
import tomlkit

UNRULY = str(Path(__file__).with_name("unruly.py"))


@pytest.fixture
def configure(rx):
    def write(top="", **servers):
        """The user's config, with a table for each server."""
        rx.home.mkdir(exist_ok=True)
        (rx.home / "config.toml").write_text(f"{top}\n{tomlkit.dumps({'mcp': servers})}")

    return write


@pytest.fixture
def unruly():
    """The table of the misbehaving server."""
    return lambda *args, **keys: {"command": sys.executable, "args": ["-S", UNRULY, *args], **keys}


@pytest.fixture
def stored(rx):
    """Every byte that rx has written."""

    def read():
        files = (path for path in rx.home.rglob("*") if path.name != "config.toml")
        return b"".join(path.read_bytes() for path in files if path.is_file())

    return read

"""Where rx keeps its state, config and cache."""

import os
from pathlib import Path


def _xdg(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    # The XDG specification says to ignore a relative path.
    return (Path(value) if os.path.isabs(value) else Path.home() / default) / "rx"


def _rx_home() -> Path | None:
    value = os.environ.get("RX_HOME")
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def state_dir() -> Path:
    return _rx_home() or _xdg("XDG_STATE_HOME", ".local/state")


def config_file() -> Path:
    return (_rx_home() or _xdg("XDG_CONFIG_HOME", ".config")) / "config.toml"


def cache_dir() -> Path:
    """For what can be made again, such as converted models. Every `RX_HOME` shares it."""
    return _xdg("XDG_CACHE_HOME", ".cache")


def make_private_dir(path: Path) -> Path:
    """Create a folder, and any missing parent, readable by its owner alone."""
    if not path.parent.is_dir():
        make_private_dir(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path

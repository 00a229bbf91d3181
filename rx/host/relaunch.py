"""How rx starts another process of itself."""

import sys


def rx_command(*args: str) -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, *args]
    # -P keeps the current folder off sys.path: a workspace may hold its own `rx` or `json.py`.
    return [sys.executable, "-P", "-m", "rx", *args]

import time
from collections.abc import Callable


def until(condition: Callable[[], object]) -> None:
    """pytest-timeout ends the wait for something that never happens."""
    while not condition():
        time.sleep(0.01)

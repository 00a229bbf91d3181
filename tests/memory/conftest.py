import os

import pytest

import rx as api
from tests.extending.conftest import configure, host

__all__ = ["configure", "host"]


@pytest.fixture
def memory(host):
    """Opens the `rx` fixture's memory in this process, which is quicker than the command."""
    opened = []

    def open_memory(**options):
        opened.append(api.Memory(**options))
        return opened[-1]

    yield open_memory
    for each in opened:
        each.close()


@pytest.fixture
def find(memory, workspace):
    """Indexes the workspace, and gives the sources of a query's hits."""

    def find(query, k=5):
        opened = memory()
        opened.index(workspace)
        return [hit.source.removeprefix(f"{workspace}/") for hit in opened.search(query, k)]

    return find


@pytest.fixture
def with_hub(rx):
    """Models are fetched once, into the cache of whoever runs the tests."""
    rx.env["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")

import textwrap

import pytest

from tests.extending.conftest import configure, host, plug  # noqa: F401


@pytest.fixture
def flow(tmp_path):
    """Writes a flow's file, outside the workspace."""

    def write(text):
        (path := tmp_path / "mine.toml").write_text(textwrap.dedent(text))
        return path

    return write

import pytest

from tests.support.command import until


class SlowCommand:
    """A command that says when it has started, and runs until it is let go."""

    text = (
        "echo $$ >> starts; echo began; until [ -e go ]; do sleep 0.02; done; "
        "echo ended; touch ended"
    )

    def __init__(self, workspace):
        self._workspace = workspace

    @property
    def starts(self):
        path = self._workspace / "starts"
        return path.read_text().split() if path.exists() else []

    def started(self):
        return int(until(lambda: self.starts)[-1])

    def let_go(self):
        (self._workspace / "go").touch()

    def finish(self):
        self.let_go()
        until((self._workspace / "ended").exists)


@pytest.fixture
def slow(workspace):
    return SlowCommand(workspace)

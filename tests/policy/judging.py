"""Asks a gate about calls. Nothing here, or in the corpus, is ever run."""

from pathlib import Path

from rx.core.events import CallReviewed
from rx.core.history import Call
from rx.core.state import State
from rx.guards.policy.gate import Policy, PolicyGate


def corpus(name: str) -> list[str]:
    """One command a line, with ⏎ for a line break inside it."""
    text = (Path(__file__).parent / "corpus" / f"{name}.txt").read_text(encoding="utf-8")
    return [line.replace("⏎", "\n") for line in text.splitlines()]


class Judge:
    def __init__(self, workspace: Path | None, **policy: object) -> None:
        self.warnings: list[str] = []
        self.gate = PolicyGate(Policy(**policy), workspace, self.warnings.append)

    def __call__(self, command: str) -> CallReviewed:
        review = self.tool("exec", command=command)
        assert not self.warnings, command
        return review

    def tool(self, name: str, **args: object) -> CallReviewed:
        return self.gate.review(Call("c1", name, args), State())

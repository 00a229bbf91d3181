"""One plugin of each kind. Install this folder beside rx, or name this file under `plugins`."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import rx


@rx.tool(tier="read")
def count_words(path: Path, top: Annotated[int, "How many to list"] = 5) -> dict[str, int]:
    """List the commonest words of a text file, with their counts."""
    words = re.findall(r"\w+", path.read_text(errors="replace").lower())
    return dict(Counter(words).most_common(top))


@rx.gate
def keep_lock_files(call: rx.Call) -> rx.Deny | None:
    if call.name in ("write_file", "edit_file") and call.args["path"].endswith(".lock"):
        return rx.Deny("A lock file is generated. Run the package manager instead.")
    return None


@rx.adviser
def name_missing_modules(step: rx.Step) -> str | None:
    for result in step.results:
        if missing := re.search(r"No module named '([\w.]+)'", result.output):
            return f"Before you install {missing[1]}, look for the project's virtual environment."
    return None


@rx.subscriber("run.stopped")
def list_outcomes(event: rx.Event) -> None:
    """Appends a line a goal to the file that OUTCOMES_FILE names."""
    if (name := os.environ.get("OUTCOMES_FILE")) and event.run == "main":
        with open(name, "a") as file:
            print(json.dumps({"goal": event.goal, "reason": event.data["reason"]}), file=file)


@rx.transport
def podman(place: str) -> list[str]:
    """`--worker podman://CONTAINER/DIR`"""
    container, _, folder = place.partition("/")
    return ["podman", "exec", "-i", "--workdir", f"/{folder}", "--", container, "rx", "worker"]


@rx.router
def urgent_last(task: rx.Task) -> rx.Route | None:
    """`-m auto --router urgent_last`, for `models` that are listed with the ablest last."""
    if re.search(r"\b(urgent|production)\b", task.text, re.IGNORECASE):
        return rx.Route(task.models[-1], "urgent work goes to the model that is listed last")
    return None


@rx.reward
def few_steps(outcome: rx.Outcome) -> float:
    """`few_steps = 0.2` under `[rewards]`"""
    return 9 / (9 + outcome.steps)


class Trigrams:
    """Ranks by shared runs of three letters, so a misspelt query still finds its passage."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._held: dict[int, set[str]] = {
            int(number): set(runs)
            for number, runs in (json.loads(file.read_text()) if file.exists() else {}).items()
        }

    @staticmethod
    def _runs(text: str) -> set[str]:
        return set(re.findall(r"(?=(\w{3}))", text.lower()))

    def ids(self) -> Iterable[int]:
        return self._held

    def add(self, passages: Mapping[int, str]) -> None:
        self._held |= {number: self._runs(text) for number, text in passages.items()}

    def remove(self, ids: Sequence[int]) -> None:
        for number in ids:
            del self._held[number]

    def save(self) -> None:
        fresh = self._file.with_suffix(".new")
        fresh.write_text(json.dumps(self._held, default=sorted))
        fresh.replace(self._file)  # a search in another process never reads half a file

    def search(self, query: str, k: int) -> Iterable[tuple[int, float]]:
        wanted = self._runs(query)
        shared = Counter({number: len(wanted & runs) for number, runs in self._held.items()})
        return [(number, count / len(wanted)) for number, count in shared.most_common(k) if count]


@rx.memory_backend
def trigrams(folder: Path) -> rx.MemoryIndex:
    """`rx memory index PATH --backend trigrams`"""
    return Trigrams(folder / "trigrams-1.json")


jan = rx.Provider("jan", base_url="http://127.0.0.1:1337/v1", key_env="JAN_API_KEY")


reviewed = rx.Flow(
    "reviewed",
    """
    description = "The usual loop, whose result a second model has to accept."

    [stages.work]
    check = true
    validate = [{ stage = "review" }]

    [stages.review]
    role = "verifier"
    instructions = "Read the changed files, and reject a change that has no test."
    """,
)

"""One plugin of each kind. Install this folder beside rx, or name this file under `plugins`."""

import json
import os
import re
from collections import Counter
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


jan = rx.Provider("jan", base_url="http://127.0.0.1:1337/v1", key_env="JAN_API_KEY")

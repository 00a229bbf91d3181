"""Have a model sum up a log's errors in triage.md: python triage.py LOG"""

import re
import sys
from collections import Counter
from pathlib import Path

import rx


@rx.tool(tier="read")
def commonest_errors(top: int = 10) -> dict[str, int]:
    """Count the log's errors. Those that differ only in their numbers count as one."""
    text = Path(sys.argv[1]).read_text(errors="replace")
    errors = (re.sub(r"\d+", "N", error) for error in re.findall(r"ERROR\W*(.*)", text))
    return dict(Counter(errors).most_common(top))


def show(event: rx.Event) -> None:
    match event.payload:
        case rx.events.ToolRequested(name=name):
            print(f"calling {name}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        result = rx.run(
            "Find the log's commonest errors, and write their likely causes to triage.md",
            tools=[commonest_errors],
            check="test -s triage.md",
            max_steps=20,
            on_event=show,
        )
    except rx.RxError as error:
        sys.exit(str(error))
    print(f"{result.reason}: {result.summary}")
    sys.exit(0 if result.verified else 1)

"""Tells a goal's runs apart by their names, and names the events of a flow as a whole."""

import re

from rx.core.runs import ASIDE, is_aside

FLOW_STARTED = "flow.started"
FLOW_ASKING = "flow.asking"  # every branch is at rest, and one of them needs a person
TOLD = "stage.told"  # how many of the goal's messages a stage has been given
FLOW = "flow"  # as the source of a message or a stop, and as a gate
JUDGED = "goal.judged"
DELEGATE, SUBMIT = "delegate", "submit"
RX = "rx"  # the provider of a reply that rx has written itself, such as a command stage's


def is_sub_run(run: str) -> bool:
    """A stage's, a branch's or a delegate's."""
    return "." in run and not is_aside(run)


def is_working_run(run: str) -> bool:
    """`main`, or a further attempt."""
    return "." not in run and not is_aside(run)


def is_part_of(run: str, whole: str) -> bool:
    """It is that run, one of its delegates, or an aside of either."""
    named = re.sub(rf"^{ASIDE}(summary-\d+|\w+)-", "", run)
    return named == whole or named.startswith(f"{whole}.c")


def run_of(call: str) -> str:
    """Empty for a call of `main`."""
    return call.rpartition(".")[0]

"""Tells a goal's runs apart by their names, and names the events of a flow as a whole."""

from rx.core.runs import is_aside

FLOW_STARTED = "flow.started"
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


def run_of(call: str) -> str:
    """Empty for a call of `main`."""
    return call.rpartition(".")[0]

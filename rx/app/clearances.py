"""What gates and people have allowed so far, as the log tells it."""

from collections.abc import Callable

from rx.app.attendant import QUESTION
from rx.app.timeline import FORKED
from rx.core.events import ApprovalAnswered, CallReviewed, Event


class Clearances:
    def __init__(self) -> None:
        self.asked: CallReviewed | None = None  # the verdict that awaits an answer
        self.said = ""  # with the latest answer
        self.always: list[CallReviewed] = []
        self.unconfined_call: str | None = None
        self.on_always: Callable[[CallReviewed], None] = lambda review: None

    def add(self, event: Event) -> None:
        if event.type == CallReviewed.type:
            if event.data["verdict"] == "ask" and isinstance(asked := event.payload, CallReviewed):
                self.asked = asked
            elif event.data["verdict"] == "allow" and event.data.get("lifts_sandbox"):
                self.unconfined_call = event.data["call"]
        elif event.type == FORKED:
            self.asked, self.always, self.unconfined_call = None, [], None
        elif event.type == ApprovalAnswered.type and isinstance(
            a := event.payload, ApprovalAnswered
        ):
            self._answer(a)

    def _answer(self, answer: ApprovalAnswered) -> None:
        asked = self.asked
        if asked is None or asked.call != answer.call:
            return  # only the first answer counts, as in the kernel
        self.asked, self.said = None, answer.reason
        if answer.approved and answer.lifts_sandbox and asked.lifts_sandbox:
            self.unconfined_call = asked.call
        if answer.approved and answer.always and asked.rule:
            self.always.append(asked)
            self.on_always(asked)


def answer_to(
    review: CallReviewed, approved: bool, reason: str = "", *, always: bool = False
) -> ApprovalAnswered:
    """A person's answer, which lifts the sandbox only if the question said so."""
    if review.tier == QUESTION:
        refusal = f"The user gives no answer, so decide for yourself. {reason}".strip()
        return ApprovalAnswered(review.call, approved, reason if approved else refusal)
    if not approved:
        return ApprovalAnswered(review.call, False, f"The user refused this call. {reason}".strip())
    return ApprovalAnswered(review.call, True, "", always, review.lifts_sandbox)

"""What gates and people have allowed so far, as the log tells it."""

from rx.app.attendant import APPROVE, QUESTION
from rx.app.timeline import FORKED
from rx.core.events import ApprovalAnswered, CallReviewed, Event

YES, NO, ALWAYS, LATER = ("y", "yes"), ("n", "no"), ("a", "always"), ("l", "later")
_NO_REFUSALS = ("problem", "worries", "idea", "clue")  # after "no"


class Clearances:
    """All by call, since each of a flow's branches has a call of its own."""

    def __init__(self) -> None:
        self.asked: dict[str, CallReviewed] = {}  # the verdicts that await an answer
        self.said: dict[str, str] = {}  # with an answer
        self.unconfined: set[str] = set()
        self.always: list[CallReviewed] = []

    def add(self, event: Event) -> None:
        if event.type == CallReviewed.type:
            if event.data["verdict"] == "ask" and isinstance(asked := event.payload, CallReviewed):
                self.asked[asked.call] = asked
            elif event.data["verdict"] == "allow" and event.data.get("lifts_sandbox"):
                self.unconfined.add(event.data["call"])
        elif event.type == "tool.finished":
            self.asked.pop(event.data["call"], None)
        elif event.type == FORKED:
            self.asked, self.always, self.unconfined = {}, [], set()
        elif event.type == ApprovalAnswered.type and isinstance(
            a := event.payload, ApprovalAnswered
        ):
            self._answer(a)

    def _answer(self, answer: ApprovalAnswered) -> None:
        if (asked := self.asked.pop(answer.call, None)) is None:
            return  # only the first answer counts, as in the kernel
        self.said[answer.call] = answer.reason
        if answer.approved and answer.lifts_sandbox and asked.lifts_sandbox:
            self.unconfined.add(asked.call)
        if answer.approved and answer.always and asked.rule:
            self.always.append(asked)


def answer_to(
    review: CallReviewed, approved: bool, reason: str = "", *, always: bool = False
) -> ApprovalAnswered:
    """A person's answer, which lifts the sandbox only if the question said so."""
    if review.tier == QUESTION:
        refusal = f"The user gives no answer, so decide for yourself. {reason}".strip()
        return ApprovalAnswered(review.call, approved, reason if approved else refusal)
    if not approved:
        what = "it" if review.tier == APPROVE else "this call"
        return ApprovalAnswered(review.call, False, f"The user refused {what}. {reason}".strip())
    return ApprovalAnswered(review.call, True, "", always, review.lifts_sandbox)


def first_word(line: str) -> str:
    return line.strip().partition(" ")[0].lower().rstrip(",.:")


def read_answer(line: str, review: CallReviewed) -> ApprovalAnswered | None:
    """`line` is what a person has typed at the question, masked."""
    word, reason = first_word(line), line.strip().partition(" ")[2]
    if word in NO and not line.rstrip().endswith("?") and first_word(reason) not in _NO_REFUSALS:
        return answer_to(review, False, reason.strip())
    # "yes but not to main" is no plain yes.
    if not reason and (word in YES or (review.rule and word in ALWAYS)):
        return answer_to(review, True, always=word in ALWAYS)
    return None

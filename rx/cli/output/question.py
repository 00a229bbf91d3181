"""Shows what a goal waits for."""

from rx.app.attendant import APPROVE, Question
from rx.app.lineage import FLOW
from rx.app.spelling import UNCONFINED, lines_of
from rx.cli.output.screen import Screen, Style, masker

_STYLES: dict[str, Style] = {"+": "green", "-": "red"}


def show_question(screen: Screen, question: Question) -> None:
    call, review, _ = question
    if question.wants_words:
        who = "The flow" if review.gate == FLOW else "The model"
        screen.line(screen.paint(f"{who} asks: {review.reason}", "yellow"))
        return
    if review.tier == APPROVE:
        screen.line(screen.paint(review.reason, "yellow"))
        for line in lines_of(question, masker())[0]:
            screen.line(f"  {screen.paint('|', 'dim')} {screen.paint(line)}")
        return
    screen.line(screen.paint(f"{call.name} needs approval. {review.reason}", "yellow"))
    lines, is_diff = lines_of(question, masker())
    for line in lines:
        style = _STYLES.get(line[:1]) if is_diff else "bold"
        screen.line(f"  {screen.paint('|', 'dim')} {screen.paint(line, style)}")
    if review.lifts_sandbox:
        screen.line(screen.paint(UNCONFINED, "red"))
    else:
        screen.line(screen.paint("Approving it does not lift the sandbox.", "dim"))
    if review.rule:
        screen.line(screen.paint(f"Always would cover: {'; '.join(review.rule)}", "dim"))

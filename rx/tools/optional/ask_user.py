"""The `ask_user` tool. Its call waits as for an approval, and the approval carries the answer."""

NAME = "ask_user"


def answer_text(said: str) -> str:
    return f"The user answers: {said}" if said else "The user answers: Yes."

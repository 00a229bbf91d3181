"""Asks the model what the person's message calls for.

Nothing that a goal, a file or the model has written gets into this request: only the person's
messages in this chat, and goals' IDs and states. The reply is a choice from a list, and holds no
text that is passed on. So no log can make the router act, or put a word into a goal.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rx.advisers.context import tokens
from rx.app.chatting.exchanges import Exchange
from rx.app.chatting.goals import Goal
from rx.app.chatting.speaker import Speaker
from rx.app.chatting.wording import (
    ABOUT_A_GOAL,
    Action,
    goal_meant,
    names_in,
    open_actions,
    shared_words,
)
from rx.core.events import Json, ToolSpec, Usage
from rx.core.history import Call, Message
from rx.core.interrupt import Interrupt

ROUTE = "route"
_GOALS, _EARLIER, _LONGEST_REPLY = 8, 6, 2000
_MESSAGE_TOKENS, _SMALL_MESSAGE_TOKENS, _LINE_TOKENS = 1000, 150, 60
_ACTIONS: dict[Action, str] = {
    "answer": "small talk, or a question that general knowledge or this chat answers",
    "report": "a question about a goal: its progress, its result, or what it waits for",
    "look": "a question that only reading the workspace's files can answer",
    "start": "an order for new work on files or with commands, which is clear by itself",
    "steer": "a correction, an addition or a follow-up to a goal, or an order to go on with it",
    "stop": "an order to stop a goal altogether",
    "draft": "an order for new work that only the talk before it explains, such as `do that`",
}
_SYSTEM = (
    "You route a user's messages for rx, an agent that works on goals in the user's workspace. "
    f"Call `{ROUTE}` once, for the latest message alone, and write nothing else. The actions:\n"
    + "".join(f"- {name}: {meaning}.\n" for name, meaning in _ACTIONS.items())
    + "A goal gets the message word for word. Only the user's own commands can approve, deny or "
    "undo, so a wish for those is `answer`. When in doubt, choose `answer`."
)
_SMALL_SYSTEM = (
    "Label each message. answer: talk. look: asks about files here. start: new work. "
    "steer: changes the current work."
)
_EXAMPLES: list[tuple[str, str, Action]] = [
    ("", "Fix the failing test in app.py", "start"),
    ("", "That was a long day", "answer"),
    ("Write a parser", "make it skip blank lines", "steer"),
    ("", "What does main.py do?", "look"),
    ("Write a parser", "Create a LICENSE file", "start"),
    ("Sort the imports", "give me a fun fact", "answer"),
    ("Add a report", "use JSON, not CSV", "steer"),
]


class Decision(NamedTuple):
    action: Action
    goal: str | None = None
    usage: Usage | None = None


def decide(
    speaker: Speaker,
    text: str,
    earlier: Sequence[Exchange],
    goals: Sequence[Goal],
    workspace: str,
    interrupt: Interrupt,
) -> Decision:
    meant, names = goal_meant(text, goals), names_in(text)
    goals = sorted(goals, key=lambda goal: goal.id.lower() not in names)[:_GOALS]
    is_small, has_talked = speaker.is_small, any(exchange.reply for exchange in earlier[-1:])
    if is_small:
        actions = open_actions(text, meant, workspace, has_talked)
    else:
        actions = [action for action in _ACTIONS if goals or action not in ABOUT_A_GOAL]
    ids, args, usage = [] if is_small else [goal.id for goal in goals], Json(), None

    def prompt() -> tuple[str, list[Message]]:
        if is_small:
            return _SMALL_SYSTEM, _by_example(text, meant)
        return _SYSTEM, [Message("user", _situation(text, earlier, goals, speaker.room))]

    if actions[1:]:
        reply = speaker.ask(prompt, [_tool(actions, ids)], _LONGEST_REPLY, interrupt)
        args, usage = next((c["args"] for c in reply.calls if c["name"] == ROUTE), {}), reply.usage
    action = next((each for each in actions if each == args.get("action")), actions[0])
    if action not in ABOUT_A_GOAL:
        return Decision(action, None, usage)
    if not (wanted := args.get("goal") if ids else None):
        return Decision(action, meant and meant.id, usage)
    return Decision(action, wanted if wanted in ids else None, usage)


def _tool(actions: Sequence[Action], goals: Sequence[str]) -> ToolSpec:
    fields: Json = {"action": {"type": "string", "enum": list(actions)}}
    if goals:
        about = f"For {', '.join(ABOUT_A_GOAL)}: which goal."
        fields["goal"] = {"type": "string", "enum": list(goals), "description": about}
    schema = {"type": "object", "properties": fields, "required": ["action"]}
    return ToolSpec(name=ROUTE, description="Say what the message calls for.", parameters=schema)


def _situation(text: str, earlier: Sequence[Exchange], goals: Sequence[Goal], room: int) -> str:
    room = max(room - tokens.of_text(_SYSTEM) - 150, 200)
    each = min(_LINE_TOKENS, room // 3 // max(len(goals) + len(earlier[-_EARLIER:]), 1))
    listed = [f"- {goal.id} ({goal.state}): {_about(goal, text, each)}" for goal in goals]
    said = [f"- {_line(e.said, each)} ({e.deed or 'rx replied'})" for e in earlier[-_EARLIER:]]
    parts = [
        "Goals, the latest first:\n" + "\n".join(listed) if listed else "There are no goals.",
        "The user's earlier messages:\n" + "\n".join(said) if said else "",
        f"The latest message:\n{tokens.clip(text, min(_MESSAGE_TOKENS, room // 3))}",
    ]
    return "\n\n".join(filter(None, parts))


def _about(goal: Goal, text: str, most: int) -> str:
    """Anyone may have written the text of a goal from elsewhere, so that is not quoted."""
    if goal.order:
        return _line(goal.order, most)
    words = _line(", ".join(shared_words(text, goal)), most) or "none"
    return f"begun outside this chat. Words of the latest message that are in its text: {words}"


def _line(text: str, most: int) -> str:
    return tokens.clip(" ".join(text[: 100 * most].split()), most, " ... ")


def _by_example(text: str, goal: Goal | None) -> list[Message]:
    def asked(work: str, message: str) -> Message:
        return Message("user", f"Current work: {work or 'none'}\nMessage: {message}")

    messages = []
    for work, message, action in _EXAMPLES:
        label = Call("", ROUTE, {"action": action})
        messages += [asked(work, message), Message("assistant", "", calls=[label])]
    work = _line(goal.order or "a task", _LINE_TOKENS // 2) if goal else ""
    return [*messages, asked(work, _line(text, _SMALL_MESSAGE_TOKENS))]

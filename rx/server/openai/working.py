"""A goal's answer: its steps as reasoning, then its result or its question."""

from contextlib import aclosing

from fastapi.concurrency import run_in_threadpool

from rx.app.conversing import markdown
from rx.app.conversing.offers import offers_of
from rx.app.conversing.talk import talk_of
from rx.app.serving.details import Details
from rx.app.serving.orders import Order
from rx.app.tally import Tally
from rx.core.events import Usage
from rx.models.relay.completion import Answer, Completion, parts_of
from rx.models.relay.history import system_of
from rx.server.context import Context
from rx.server.errors import ApiError
from rx.server.openai.replies import Answering, Piece, Whole

_KEEP_ALIVE_S = 15
NO_RETRY = {"X-Should-Retry": "false"}  # it would be a second goal


async def worked_out(context: Context, name: str, asked: Completion, key: str | None) -> Answering:
    office, tally = context.office, Tally()
    order = await run_in_threadpool(_order_for, context, name)
    _require_words(name, asked)
    talk = talk_of(f"{name} {office.rights.workspace}", asked.messages)
    taken = await run_in_threadpool(context.host.take, talk, order, key)
    if (turn := taken.turn) and taken.words is None:
        yield Piece(name, {"reasoning_content": f"Goal {turn.goal}\n\n"})
        following = context.feed.follow(turn.goal, turn.after, idle_s=_KEEP_ALIVE_S)
        async with aclosing(following) as batches:
            async for batch in batches:
                for event, _ in batch:
                    tally.add(event)
                lines = "".join(markdown.progress_of(event) for event, _ in batch)
                if lines or not batch:
                    yield Piece(name, {"reasoning_content": lines} if lines else {})
        require_a_server(context, turn.goal)
    words, goal = await run_in_threadpool(context.host.reply, taken)
    if goal and taken.words is None:
        require_a_model(goal)
        yield Piece(name, {"reasoning_content": f"\n{markdown.verdict_of(goal)}\n"})
    yield Piece(name, {"content": words})
    has_lost_system = system_of(asked.messages).strip() != talk.instructions
    unused = {"tools": asked.tools, "stop": asked.stop, "max_tokens": asked.max_tokens}
    ignored = [*asked.tuning, *filter(unused.get, unused), *["system"] * has_lost_system]
    usage = Usage(input_tokens=tally.input_tokens, output_tokens=tally.output_tokens)
    about = {"goal": goal.id, "state": goal.state, "verified": goal.verified} if goal else {}
    yield Whole(name, Answer(words, "", [], "stop", usage, ignored), about)


def require_a_server(context: Context, goal: str) -> None:
    if context.feed.is_closed:
        raise ApiError(503, f"The server is stopping. Goal {goal} goes on without it.", "stopping")


def require_a_model(goal: Details) -> None:
    if goal.state == "model_error":
        message = f"Goal {goal.id} has stopped, and can be resumed. {goal.result}"
        raise ApiError(502, message, "model_unavailable", headers=NO_RETRY)


def _order_for(context: Context, name: str) -> Order:
    if name not in (offers := offers_of(context.office.folders)):
        message = f"This server has no {name!r:.100}. Choose one of {', '.join(offers)}."
        raise ApiError(404, message, "model_not_found", "model")
    return offers[name]


def _require_words(name: str, asked: Completion) -> None:
    lacks = {
        "messages": any(part["type"] != "text" for part in parts_of(asked.messages[-1])),
        "response_format": asked.response_format,
        "tool_choice": asked.tool_choice == "required",
    }
    for param in filter(lacks.get, lacks):
        message = f"{name} runs a goal, which takes text and answers in text. Check `{param}`."
        raise ApiError(400, message, "unsupported_parameter", param)

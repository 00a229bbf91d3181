"""What a person's client is told of a goal: an agent's report, and enough more to decide on it."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from rx.app.home import QUEUED
from rx.app.serving.listing import summary_of
from rx.app.serving.orders import Ticket
from rx.app.serving.reports import Listed, Report, Waiting, Writer
from rx.core.events import Json
from rx.core.ports import GoalSummary
from rx.host.phrases import label_of

UNDER_WAY = (QUEUED, "running")
_GOAL = 20_000


class Row(Listed):
    workspace: str


class Asked(Waiting):
    arguments: dict[str, Any] = Field(description="Whole, where `args` may be cut.")
    rule: list[str] = Field(description="What `always` would cover. Empty: it can't be used.")
    lifts_sandbox: bool = Field(description="Once approved, the call runs unconfined.")


class Details(Report):
    workspace: str
    waiting: Asked | None
    model: str | None = None
    started_at: str
    last_seq: int = Field(default=0, description="Of the last event that this report reflects.")
    flow: str | None = None
    forked: dict[str, Any] | None = Field(default=None, description="Its `parent`, and the `step`.")


def row_of(goal: GoalSummary, state: str, writer: Writer) -> Row:
    return Row(**dict(writer.listed(goal, state)), workspace=goal.workspace)


def details_of(facts: Json, last_seq: int, notices: Sequence[str], writer: Writer) -> Details:
    report, asked, model = writer.report(facts, notices), facts["waiting"], facts["model"]
    waiting = report.waiting and Asked(
        **dict(report.waiting) | {"reason": writer.masked(asked["reason"])},
        arguments=writer.masked(asked["args"]),
        rule=writer.masked(asked["rule"]),
        lifts_sandbox=asked["lifts_sandbox"],
    )
    told: Json = dict(report) | {"waiting": waiting, "goal": writer.cut(facts["text"], _GOAL)}
    return Details(
        **told,
        workspace=facts["workspace"],
        model=label_of(model["provider"], model["name"]) if model else None,
        started_at=facts["started_at"],
        last_seq=last_seq,
        flow=facts["flow"] and facts["flow"]["name"],
        forked=facts["forked"],
    )


def details_of_ticket(ticket: Ticket, writer: Writer) -> Details:
    assert ticket.pending
    order, row = ticket.pending, row_of(summary_of(ticket), ticket.held or QUEUED, writer)
    told: Json = dict(row) | {"goal": writer.cut(order.text, _GOAL)}
    return Details(
        **told,
        result=ticket.notice and writer.cut(ticket.notice),
        verified=False,
        check=order.check and writer.cut(order.check),
        waiting=None,
        changed_files=[],
        changed_count=0,
        private_copy=None,
        unread_messages=0,
        input_tokens=0,
        output_tokens=0,
        seconds=0,
        started_at=ticket.at,
        model=order.model,
        flow=order.flow,
    )

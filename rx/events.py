"""The classes of `Event.payload`. docs/reference/events.md describes their fields."""

from rx.core.events import (
    ApprovalAnswered,
    CallReviewed,
    ContextCompacted,
    GoalResumed,
    GoalStarted,
    MessageAdded,
    ModelFailed,
    ModelReplied,
    ModelRequested,
    Other,
    RunConfigured,
    RunStopped,
    StopRequested,
    ToolFinished,
    ToolRequested,
)

__all__ = [
    "ApprovalAnswered",
    "CallReviewed",
    "ContextCompacted",
    "GoalResumed",
    "GoalStarted",
    "MessageAdded",
    "ModelFailed",
    "ModelReplied",
    "ModelRequested",
    "Other",
    "RunConfigured",
    "RunStopped",
    "StopRequested",
    "ToolFinished",
    "ToolRequested",
]

"""Why a client's request is turned down, in the kinds that a protocol tells apart."""

from rx.core.errors import UsageError


class NotFound(UsageError):
    """No such goal, or none that the client may see."""


class Forbidden(UsageError):
    """More than the user has granted."""


class Conflict(UsageError):
    """Right in itself, but not for the goal as it stands."""


class Overloaded(UsageError):
    """The queue is full."""

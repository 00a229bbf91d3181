"""Every error that rx reports. A message gives the cause and the next step."""


class RxError(Exception):
    exit_code = 1


class UsageError(RxError):
    """A wrong option, config, file or ID."""

    exit_code = 2


class ModelUnavailable(RxError):
    """The model could not be found, fetched, loaded or reached before a run began."""

    exit_code = 4


class GoalBusy(RxError):
    """Another process holds the goal's lock."""

    exit_code = 6


class StoreError(RxError):
    """The log could not be written or read."""

    exit_code = 7


class ImpossibleEvent(StoreError):
    """An event that cannot follow from the events before it."""

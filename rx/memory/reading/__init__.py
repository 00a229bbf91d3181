"""From a file's bytes to its passages."""


class Unreadable(Exception):
    """A file is skipped. The message says why, and follows the file's name."""

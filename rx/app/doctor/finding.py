"""What a check found."""

import re
from typing import Literal, NamedTuple

Status = Literal["ok", "info", "warn", "fail"]


class Finding(NamedTuple):
    check: str
    status: Status
    message: str
    fix: str | None = None
    subject: str | None = None  # a path, a model or an address


def from_message(check: str, status: Status, text: str, subject: str | None = None) -> Finding:
    """rx's messages give the cause, then the next step."""
    parts = re.fullmatch(r"(?s)(.+?)\n(.+)", text) or re.fullmatch(r"(?s)(.+?\.) ([A-Z`-].+)", text)
    cause, fix = parts.groups() if parts else (text, None)
    return Finding(check, status, cause, fix, subject)

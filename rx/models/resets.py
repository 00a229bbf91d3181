"""How long a server asks to be left alone, in whichever of the ways that services say so."""

import math
import re
import time
from collections.abc import Mapping
from datetime import datetime

_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)(ms|s|m|h)"
_IN_WORDS = rf'(?i)(?:"retryDelay":"|(?:try again|retry) in )((?:{_AMOUNT})+)\b'
_IN_FIELDS = r'(?i)"(?:x-ratelimit-reset|resets_at|resets_in_seconds)":"?(\d{1,16})'
_EPOCH_S, _EPOCH_MS = 1e9, 1e12  # a larger number is a time, not a duration


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if (amount := _number(headers.get(name, ""))) is not None:
            return amount * unit_s
    if "retry-after" not in headers:
        return None
    from email.utils import mktime_tz, parsedate_tz

    try:
        date = parsedate_tz(headers["retry-after"])
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


def reset_in_error(error: str) -> float | None:
    """`error` is the error object as compact JSON."""
    found = re.search(_IN_WORDS, error) or re.search(_IN_FIELDS, error)
    return _seconds_until(found[1]) if found else None


def reset_in_headers(headers: Mapping[str, str]) -> float | None:
    """When the limits that are used up renew. If none is, the first that renews may be enough."""
    waits, spent = [], []
    for name, value in headers.items():
        if "ratelimit" in name and "reset" in name and (wait := _seconds_until(value)) is not None:
            waits.append(wait)
            spent += [wait] if headers.get(name.replace("reset", "remaining")) == "0" else []
    return max(spent) if spent else min(filter(None, waits), default=None)


def _seconds_until(text: str) -> float | None:
    if (number := _number(text)) is not None:
        moment = number / 1000 if number >= _EPOCH_MS else number
        return max(0.0, moment - time.time()) if number >= _EPOCH_S else number
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        return sum(float(amount) * _UNITS_S[unit] for amount, unit in re.findall(_AMOUNT, text))
    try:
        return max(0.0, datetime.fromisoformat(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None

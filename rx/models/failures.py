"""Why a request gave no reply: what a server said, sorted by what can be done about it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from rx.models.resets import reset_in_error, reset_in_headers, retry_after_s
from rx.models.values import as_count, as_object, as_text, encode, parse_or_none, scrub

_MAX_MESSAGE_CHARS = 400
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|context (length|size|window|limit)"
    r"|prompt is too long|maximum (model|allowed) length|input token count"
)
_QUOTA = (
    r"insufficient_quota|billing_not_active|credit balance|insufficient credits"
    r"|quotaid[^,]{0,200}perday|spend(ing)?[ _](limit|cap)|api usage limits"
)
_NO_TOOLS = (
    r"not support (tool|function)|enable-auto-tool-choice|tool-call-parser|requires --jinja"
    r"|support tool use|unsupported param(eter)?: '?tools"
    r"|(tools|tool use|tool calling|function calling)\W? (is |are )?not (supported|enabled)"
)
_SIGNATURE = (
    r"signature.{0,40}thinking|thought[ _]signature|thinking`? blocks?|encrypted[ _]content"
)
_IMAGE = r"(?i)image|vision|multi-?modal|mmproj|only 'text' content"
_STATUS_OF_ERROR_TYPE = {
    "invalid_prompt": 400,
    "invalid_request_error": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
_TRANSIENT = ("connection", "gateway", "rate_limit", "server", "stream", "timeout", "unavailable")


class Failure(Exception):
    """`message` may hold a key until it has been through `presentable`."""

    def __init__(self, kind: str, message: str, status: int | None = None) -> None:
        super().__init__(kind)
        self.kind, self.message, self.status = kind, message, status
        self.transient = kind in _TRANSIENT
        self.wait_s: float | None = None


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    text = body.decode(errors="replace").strip()
    if 300 <= status < 400:
        target = headers.get("location", "another address").partition("?")[0]
        return Failure("redirect", f"it redirects to {target}", status)
    if text.startswith("<"):
        kind = "not_api" if status < 400 else _kind(status, "")
        kind = "gateway" if status >= 500 else "not_api" if kind == "not_found" else kind
        failure = Failure(kind, f"a web page: {_page_text(text)}", status)
    elif isinstance(document := parse_or_none(text), dict | list):
        failure = from_error(document, status)
    else:
        kind = "not_api" if status < 400 else _kind(status, text)
        failure = Failure(kind, text or "no message", status)
    if (wait_s := retry_after_s(headers)) is not None:
        failure.wait_s = wait_s
    elif failure.kind == "rate_limit" and failure.wait_s is None:
        failure.wait_s = reset_in_headers(headers)
    if headers.get("x-should-retry") in ("true", "false") and failure.kind != "overflow":
        failure.transient = headers["x-should-retry"] == "true"
    return failure


def from_error(document: Any, status: int = 200) -> Failure:
    """An error object, in any of the wrappers that servers use. It may come under HTTP 200."""
    outer = as_object(document[0] if isinstance(document, list) and document else document)
    error = as_object(outer.get("error")) or outer
    try:
        whole = encode(document).decode()
    except RecursionError:
        whole = "an error object that is nested too deeply"
    texts = (as_text(error.get(key)) for key in ("message", "error", "detail"))
    message = next(filter(None, texts), whole)
    if upstream := as_text(as_object(error.get("metadata")).get("raw")):
        message = f"{message}: {upstream}"
    failure = Failure(_kind(status if status >= 400 else _implied(error), whole), message, status)
    if failure.kind != "quota":  # Gemini names a delay even when the day's quota is gone
        failure.wait_s = reset_in_error(whole)
    return failure


def blaming_images(failure: Failure, model: str) -> Failure:
    """For a request that held images: whether they are the cause."""
    may_be = failure.kind in ("bad_request", "not_found", "server")
    # A model's name may hold such a word too.
    message = re.sub(rf"\b{re.escape(model)}\b", "", failure.message)
    # Images are nearly all of a request's bytes, and few of its tokens.
    too_many_bytes = failure.status == 413 and not re.search(_OVERFLOW, message.lower())
    if too_many_bytes or (may_be and re.search(_IMAGE, message)):
        return Failure("image", failure.message, failure.status)
    return failure


def full_window(sign: str) -> Failure:
    return Failure("overflow", f"the window is full, so the reply was cut off ({sign})")


def _implied(error: Mapping[str, Any]) -> int:
    code = as_count(error.get("code")) or 0
    if 400 <= code < 600:
        return code
    if re.search(r"image|policy", as_text(error.get("code"))):
        return 400
    by_type = _STATUS_OF_ERROR_TYPE.get(as_text(error.get("type")), 500)
    return _STATUS_OF_ERROR_TYPE.get(as_text(error.get("code")), by_type)


def _kind(status: int, text: str) -> str:
    text = text.lower()
    if status == 402 or re.search(_QUOTA, text):
        return "quota"
    if status == 413 or (status != 429 and re.search(_OVERFLOW, text)):
        return "overflow"
    if re.search(_NO_TOOLS, text):
        return "no_tools"
    if status == 400 and re.search(_SIGNATURE, text):
        return "signature"
    if status in (401, 403) or (status == 400 and re.search(r"api[ _]key", text)):
        return "auth"
    if status in (502, 503, 504, 529):
        return "unavailable"
    if status >= 500 or status in (408, 409):
        return "server"
    return {404: "not_found", 407: "proxy", 429: "rate_limit"}.get(status, "bad_request")


def _page_text(page: str) -> str:
    import html

    title = re.search(r"(?is)<title[^<>]*>([^<]+)", page)
    return html.unescape(title[1] if title else re.sub(r"<[^<>]*>", " ", page)).strip()


def presentable(message: str, secrets: Iterable[str]) -> str:
    """One short line with no secret and no control character in it."""
    # Masked before it is cut, or the first half of a key would survive.
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A placeholder key such as `x` must not blank out letters all through the message.
        edge = r"\b" if len(secret) < 8 and secret.isalnum() else ""
        message = re.sub(f"{edge}{re.escape(secret)}{edge}", "***", message)
    words = scrub(message[: _MAX_MESSAGE_CHARS * 8]).split()
    line = "".join(filter(str.isprintable, " ".join(words)))
    return line if len(line) <= _MAX_MESSAGE_CHARS else f"{line[:_MAX_MESSAGE_CHARS]}…"

"""The resident's half of `http`: a URL becomes a line about it and its whole text."""

import re

from rx.core.events import Json
from rx.host.charsets import decode_body
from rx.host.text import looks_binary
from rx.tools.result import Result, size_text
from rx.tools.web.addresses import read_allowance
from rx.tools.web.bodies import MOST_BYTES
from rx.tools.web.denial import denying
from rx.tools.web.fetching import Denied, Fetched, fetch

_ACCEPT = "text/markdown, text/html;q=0.9, application/json;q=0.9, */*;q=0.8"
_HTML = ("text/html", "application/xhtml+xml")
_HTML_START = rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)\b"


def read(payload: Json) -> Result:
    def vet(url: str) -> None:
        if pattern := denying(payload["deny"], url):
            raise Denied(f"{url} matches --deny '{pattern}'. Do without it.")

    allowances = [read_allowance(entry) for entry in payload["allow"]]
    try:
        fetched = fetch(payload["url"], _ACCEPT, allowances, payload["timeout_s"], vet)
    except Denied as error:
        return Result(f"Not fetched. {error}", details={"denied": True})
    page = {"url": fetched.url, "status": fetched.status, "remarks": _remarks(fetched)}
    return Result("", details={"page": page | {"text": _text(fetched)}})


def _remarks(fetched: Fetched) -> str:
    remarks = [fetched.status_line] * (fetched.status != 200)
    if wait := fetched.headers.get("retry-after"):
        remarks.append(f"Retry-After: {wait:.30}")
    if fetched.cut:
        remarks.append(f"The download was cut: {fetched.cut}")
    return ". ".join(remarks)


def _text(fetched: Fetched) -> str:
    body, content_type = fetched.body, fetched.headers.get("content-type", "")
    kind = content_type.partition(";")[0].strip().lower()
    if not body:
        return "(an empty body)"
    if _is_binary(body, kind):
        size = f"{'at least ' * bool(fetched.cut)}{size_text(len(body))}"
        return (
            f"({kind or 'A file':.60} of {size}: binary, so not shown. A command can download it.)"
        )
    is_html = kind in _HTML or bool(not kind and re.match(_HTML_START, body))
    text = decode_body(body, content_type, is_markup=is_html or kind.endswith("xml"))
    if is_html:
        from rx.tools.web.markdown import to_markdown

        text = to_markdown(text, fetched.url) or "(The page has no text. It may need JavaScript.)"
    if len(text) > MOST_BYTES:
        text = f"{text[:MOST_BYTES]}\n(The rest is left out.)"
    return text.encode("utf-8", "replace").decode()


def _is_binary(body: bytes, kind: str) -> bool:
    is_media = kind.startswith(("image/", "audio/", "video/", "font/")) and "xml" not in kind
    return is_media or looks_binary(body)

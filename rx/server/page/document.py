"""Assembles a page as one document, with the content security policy that fits it."""

import base64
import hashlib
import html
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import orjson

from rx.core.events import Json
from rx.server.page.modules import joined

_HERE = Path(__file__).parent
_GOAL_STYLES = ("theme", "base", "controls", "goal", "timeline", "changes", "flow")
_SERVED_STYLES = (*_GOAL_STYLES, "sidebar", "steering", "forms", "stats")
_STRICT = (
    "default-src 'none'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    # With no policy allowed, the browser refuses every way of turning a text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)


class Document(NamedTuple):
    html: str
    policy: str


@cache
def served_document() -> Document:
    """It holds no data, so anyone may have it."""
    page = _assembled(
        "served.js",
        _SERVED_STYLES,
        title="rx",
        body="<noscript>This page needs JavaScript.</noscript>",
        allowed=["connect-src 'self'"],
    )
    # Only a header may say this.
    return page._replace(policy=f"{page.policy}; frame-ancestors 'none'")


def shared_document(goal: Json) -> Document:
    """It holds `goal`, and can reach nothing."""
    report = goal["report"]
    data = orjson.dumps(goal).decode().replace("<", "\\u003c")  # so that nothing ends the element
    plain = f"{report['goal']}\n\n{report['state']}: {report['result'] or ''}"
    body = (
        f"<noscript><pre>{html.escape(plain)}\n\nThe steps need JavaScript.</pre></noscript>\n"
        f'<script type="application/json" id="goal">{data}</script>'
    )
    return _assembled("shared.js", _GOAL_STYLES, title=f"rx goal {report['id']}", body=body)


def _assembled(
    entry: str, styles: Sequence[str], *, title: str, body: str, allowed: Sequence[str] = ()
) -> Document:
    script = joined(_HERE / "scripts" / entry)
    style = "".join(_read(f"styles/{name}.css") for name in styles)
    hashes = f"script-src {_hash_of(script)}", f"style-src {_hash_of(style)}"
    policy = "; ".join([*_STRICT, *hashes, *allowed])
    text = _read("document.html").format(
        policy=policy,
        title=html.escape(title),
        icon=quote(_read("icon.svg").strip()),
        style=style,
        body=body,
        script=script,
    )
    return Document(text, policy)


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _hash_of(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

"""The resident's half of `web_search`. Both ways give `hits`, and perhaps a `remark`."""

import json
import os
from typing import Any

from rx.core.events import Json
from rx.host.extras import wanted
from rx.host.network import BUNDLE_VARIABLES
from rx.host.proxies import proxy_for
from rx.tools.result import Result, ToolError
from rx.tools.web.addresses import read_allowance
from rx.tools.web.fetching import Denied, Fetched, fetch, parse_url

_SETTING = "[tools.web_search] searxng"


def ask_searxng(payload: Json) -> Result:
    url = parse_url(payload["searxng"])
    url = url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")
    url = url.copy_merge_params({"q": payload["query"], "format": "json"})
    # The user chose this host, so it may be a private one.
    allowances = [read_allowance(url.raw_host.decode())]
    try:
        fetched = fetch(str(url), "application/json", allowances, payload["timeout_s"])
    except Denied as error:
        raise ToolError(
            f"SearXNG redirects to another private host. The user can name that in {_SETTING}."
        ) from error
    except ToolError as error:
        raise ToolError(f"SearXNG could not be asked. {error}") from error
    answer = _answer_in(fetched)
    hits = _hits(answer["results"], "url", "content", payload["limit"])
    failed = answer.get("unresponsive_engines")
    rows = [row for row in failed if isinstance(row, list)] if isinstance(failed, list) else []
    faults = "; ".join(": ".join(map(str, row)) for row in rows)
    remark = f"Some of SearXNG's engines failed ({faults}). Try later." if faults else ""
    return Result("", details={"hits": hits, "remark": _text(remark)})


def _answer_in(fetched: Fetched) -> Json:
    if fetched.status == 403:
        raise ToolError(
            "SearXNG refused the search (HTTP 403), as it does while its JSON format is off. "
            "Its owner can add `json` to `search.formats` in its settings.yml."
        )
    if fetched.status == 429:
        wait = fetched.headers.get("retry-after", "")
        when = f"in {wait} s" if wait.isdecimal() else "later"
        raise ToolError(
            f"SearXNG's rate limit was reached (HTTP 429). Try {when}. If it never answers, "
            "its owner can let this machine pass its limiter."
        )
    if fetched.status >= 500 or fetched.cut:
        raise ToolError(f"SearXNG failed: {fetched.cut or fetched.status_line}. Try later.")
    try:
        answer = json.loads(fetched.body)
    except (ValueError, RecursionError):
        answer = None
    if not (isinstance(answer, dict) and isinstance(answer.get("results"), list)):
        raise ToolError(
            f"The answer ({fetched.status_line}) is not SearXNG's JSON. "
            f"The user should check the address in {_SETTING}."
        )
    return answer


def ask_ddgs(payload: Json) -> Result:
    try:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException, TimeoutException
    except ImportError as error:
        raise ToolError(
            f"Where the tools run, rx lacks {wanted('web')}. The user can add it there, "
            f"or set {_SETTING}."
        ) from error
    # It takes one proxy for all of its engines, and one file of authorities.
    proxy = os.environ.get("DDGS_PROXY") or proxy_for("https://duckduckgo.com")
    bundles = [path for name in BUNDLE_VARIABLES if os.path.isfile(path := os.getenv(name, ""))]
    # Its time-out is for each engine, and it tries them in turn.
    engine_s = max(1, int(payload["timeout_s"] / 10))
    try:
        client = DDGS(proxy, engine_s, verify=bundles[0] if bundles else True)
        rows = client.text(payload["query"], max_results=payload["limit"])
    except TimeoutException as error:
        raise ToolError("The search engines did not answer in time. Try later.") from error
    except DDGSException as error:
        if str(error) != "No results found.":
            raise ToolError(f"The search engines failed: {error!s:.200}. Try later.") from error
        # It takes any status but 200 for an empty list.
        raise ToolError(
            "No results: nothing matches, or the search engines are refusing requests, as under a "
            "rate limit. Try other words, or later."
        ) from error
    return Result("", details={"hits": _hits(rows, "href", "body", payload["limit"])})


def _hits(rows: list[Any], address: str, excerpt: str, limit: int) -> list[list[str]]:
    usable = (row for row in rows if isinstance(row, dict) and _text(row.get(address)))
    return [[_text(row.get(key)) for key in ("title", address, excerpt)] for row in usable][:limit]


def _text(value: object) -> str:
    text = value if isinstance(value, str) else ""
    return " ".join(text.encode("utf-8", "replace").decode().split())

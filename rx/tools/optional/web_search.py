"""The `web_search` tool."""

from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from rx.core.events import Json
from rx.host.extras import wanted
from rx.host.phrases import shortened
from rx.tools.result import Result, ToolError

if TYPE_CHECKING:
    from rx.tools.context import Context

USUAL_RESULTS, MOST_RESULTS = 5, 20
_TITLE, _EXCERPT, _ADDRESS, _NOTE_ROOM = 150, 400, 2000, 50
SETTINGS = {"searxng": ("text", "The address of a SearXNG server, in place of the library `ddgs`.")}


def read_settings(table: dict[str, Any]) -> Json:
    if unknown := table.keys() - SETTINGS.keys():
        raise ValueError(f"`{min(unknown):.40}` is no key here. It takes searxng, tier and timeout")
    with suppress(ValueError):
        parts = urlsplit(url := str(table["searxng"]).strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return {"searxng": url}
    raise ValueError('`searxng` is the address of a SearXNG server, like "http://localhost:8888"')


def needs(settings: Json) -> list[str]:
    if "searxng" in settings or find_spec("ddgs"):
        return []
    setting = 'a SearXNG server in the config ([tools.web_search] searxng = "URL")'
    return [f"{wanted('web')}, or {setting}"]


def run(context: "Context", args: Json) -> Result:
    from rx.tools.hosting import run_hosted
    from rx.tools.web.calling import check_may_send, harmless

    if not (query := " ".join(args["query"].encode("utf-8", "replace").decode().split())):
        raise ToolError("`query` is empty. Give the words to search for.")
    check_may_send(context, query)
    searxng, timeout_s = context.tool["settings"].get("searxng"), context.tool["timeout_s"]
    limit = min(args.get("limit", USUAL_RESULTS), MOST_RESULTS)
    request = {"query": query, "limit": limit, "searxng": searxng, "timeout_s": timeout_s}
    function = f"rx.tools.web.searching:{'ask_searxng' if searxng else 'ask_ddgs'}"
    result = run_hosted(context, "web_search", function, request, timeout_s)
    details = result.details or {}
    if "hits" not in details:
        return result
    if hits := [[harmless(context, text) for text in hit] for hit in details["hits"]]:
        return Result(_listed(hits, context.output_limit), details={"results": len(hits)})
    if remark := details.get("remark"):
        return Result(f"No results. {shortened(harmless(context, remark), _EXCERPT)}", "error")
    return Result("No results. Try other words.", details={"results": 0})


def _listed(hits: list[list[str]], limit: int) -> str:
    entries: list[str] = []
    room = limit - _NOTE_ROOM
    for number, (title, address, excerpt) in enumerate(hits, 1):
        lines = map(
            shortened, (title or "(no title)", address, excerpt), (_TITLE, _ADDRESS, _EXCERPT)
        )
        entry = f"{number}. " + "\n   ".join(filter(None, lines))
        if entries and len(entry) > room:
            return "\n\n".join([*entries, f"[{len(hits) - len(entries)} more did not fit.]"])
        entries.append(shortened(entry, room))
        room -= len(entry) + 2
    return "\n\n".join(entries)

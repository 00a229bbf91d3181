"""The `http` tool."""

from typing import TYPE_CHECKING, Any

from rx.core.events import Json
from rx.host.phrases import shortened
from rx.tools.result import Result

if TYPE_CHECKING:
    from rx.tools.context import Context

_ERROR_CHARACTERS = 1500
_FORM = '`allow` lists hosts and ranges, like ["localhost:3000", "*.corp.example", "10.0.0.0/8"]'
SETTINGS = {
    "allow": ("list", "Private addresses to fetch too: a name, `*.NAME`, an address or a range.")
}


def read_settings(table: dict[str, Any]) -> Json:
    from rx.tools.web.addresses import read_allowance

    if unknown := table.keys() - SETTINGS.keys():
        raise ValueError(f"`{min(unknown):.40}` is no key here. It takes allow, tier and timeout")
    entries = table["allow"] if isinstance(table["allow"], list) else [table["allow"]]
    for entry in entries:
        try:
            read_allowance(entry if isinstance(entry, str) else "")
        except ValueError:
            raise ValueError(f"{_FORM}, not {entry!r:.60}") from None
    return {"allow": entries}


def run(context: "Context", args: Json) -> Result:
    from urllib.parse import unquote

    from rx.tools.hosting import run_hosted
    from rx.tools.web.calling import check_may_send, harmless
    from rx.tools.web.paging import KeptPages

    check_may_send(context, unquote(args["url"]))
    timeout_s, offset = context.tool["timeout_s"], args.get("offset", 0)
    # The rules are part of a kept page's name, so that it is not shown once they have changed.
    request = {
        "url": args["url"],
        "allow": context.tool["settings"].get("allow", []),
        "deny": context.options.get("deny") or [],
        "timeout_s": timeout_s,
    }
    kept = KeptPages(context.scratch)
    if offset and (page := kept.get(request)):
        return _show(page, offset, context.output_limit)
    result = run_hosted(context, "http", "rx.tools.web.reading:read", request, timeout_s)
    details = result.details or {}
    if "page" not in details:
        return Result(result.output, "denied") if details.get("denied") else result
    page = {
        k: harmless(context, v) if isinstance(v, str) else v for k, v in details["page"].items()
    }
    kept.put(request, page)
    return _show(page, offset, context.output_limit)


def _show(page: Json, offset: int, limit: int) -> Result:
    from rx.tools.web.paging import part_of

    url = shortened(page["url"], limit // 4)
    head = f"{url}\n[{page['remarks']}.]\n\n" if page["remarks"] else f"{url}\n\n"
    went_well = page["status"] < 300
    room = limit - len(head) if went_well or offset else min(limit - len(head), _ERROR_CHARACTERS)
    part, note = part_of(page["text"], offset, room)
    output = f"{head}{part}\n{note}" if note else head + part
    return Result(
        output, "ok" if went_well else "error", {"url": url, "http_status": page["status"]}
    )

"""The `search` tool."""

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.result import Result


def run(context: Context, args: Json) -> Result:
    from rx.tools.searching.search import Search

    return Search(context, args).run()

"""`rx show --context`: what fills the model's window."""

from collections.abc import Iterable

from rx.advisers.context.layers import Compacted, Context, context_of
from rx.cli.output import formats
from rx.cli.output.screen import out
from rx.core.events import Event, Json
from rx.core.state import State

_TITLES = {"L0": "always there", "L1": "recent steps", "L2": "older steps"}
_COMPACTIONS_SHOWN = 10


def show_context(state: State, events: Iterable[Event], as_json: bool) -> None:
    context = context_of(state, events)
    if as_json:
        out.raw(formats.json_line(_as_object(state, context)))
        return
    out.line(out.paint(_headline(context)))
    for layer, title in _TITLES.items():
        title += f" ({context.steps_in_full:,})" if layer == "L1" else ""
        out.line(out.paint(_row(f"{layer} {title}", _tokens_in(layer, context), context), "bold"))
        for share in context.shares:
            if share.layer == layer:
                out.line(out.paint(_row(f"   {share.name}", share.tokens, context)))
    _print_compactions(context.compactions)


def _tokens_in(layer: str, context: Context) -> int:
    return sum(share.tokens for share in context.shares if share.layer == layer)


def _share(tokens: int, context: Context) -> float:
    """Of the window, or of the request where the window is unknown."""
    return tokens / (context.window or context.tokens or 1)


def _as_object(state: State, context: Context) -> Json:
    def sized(tokens: int) -> Json:
        return {"tokens": tokens, "share": round(_share(tokens, context), 4)}

    def parts(layer: str) -> Json:
        return {s.name.replace(" ", "_"): s.tokens for s in context.shares if s.layer == layer}

    return {
        "run": state.run,
        "window": context.window,
        "limit": context.limit,
        **sized(context.tokens),
        "calibrated": context.is_calibrated,
        "steps_in_full": context.steps_in_full,
        "layers": {n: sized(_tokens_in(n, context)) | {"parts": parts(n)} for n in _TITLES},
        "compactions": [compaction._asdict() for compaction in context.compactions],
    }


def _headline(context: Context) -> str:
    basis = "by the server's last count" if context.is_calibrated else "estimated"
    size = f"The next request takes about {context.tokens:,} tokens ({basis})"
    if context.window:
        size += f": {_share(context.tokens, context):.0%} of a window of {context.window:,}."
    else:
        size += ". The window is unknown; --context-window sets it."
    return f"{size}\nIt is compacted above {context.limit:,}.\n"


def _row(name: str, tokens: int, context: Context) -> str:
    return f"{name:<26}{tokens:>9,}{_share(tokens, context):>8.1%}"


def _print_compactions(compactions: list[Compacted]) -> None:
    shown = compactions[-_COMPACTIONS_SHOWN:]
    some = f", the latest {len(shown)}" if len(shown) < len(compactions) else ""
    out.line()
    out.line(f"{formats.count(len(compactions), 'compaction')} so far{some}{':' if shown else '.'}")
    for _, step, outputs, messages in shown:
        done = [f"{formats.count(outputs, 'output')} shortened"] if outputs else []
        done += [f"{formats.count(messages, 'message')} summarised"] if messages else []
        out.line(f"   after step {step:,}: {', '.join(done) or 'reasoning dropped'}")

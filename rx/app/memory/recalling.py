"""Memory in a goal: the passages that `--memory` adds, and the tools `recall` and `remember`.

Both are logged whole, so neither a resume nor a replay needs the index.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from rx.advisers.context import tokens
from rx.app.memory.service import Memory
from rx.app.patience import Overdue, wait_for
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.history import Call
from rx.core.interrupt import Interrupted
from rx.host import citing
from rx.host.paths import relative
from rx.host.reading import matching_pattern, path_spellings
from rx.memory.passages import GOAL_PREFIX, NOTE_PREFIX, Hit
from rx.tools.toolbox import OUTPUT_LIMIT

_MOST_PASSAGES, _USUAL_PASSAGES, _LONGEST_NOTE = 20, 5, 2000
_OWN_PASSAGES = 3  # of goals and notes, which a large collection would otherwise crowd out
_WINDOW_SHARE = 0.15


def may_show(deny: Sequence[str], workspace: str) -> Callable[[str], bool]:
    """What `--deny 'read_file:GLOB'` keeps from a model is kept from it here too."""

    def judge(path: str) -> bool:
        is_file = path.startswith("/")
        return not (
            is_file and matching_pattern(deny, "read_file", path_spellings(path, workspace))
        )

    return judge


def opening_passages(
    query: str, settings: ev.RunConfigured, wiring: Wiring
) -> list[ev.MessageAdded]:
    """The best that fit the budget, as one message. A fault in memory starts nothing."""
    options, window = settings.options, settings.model.get("context_window")

    def find() -> str | None:
        with Memory(wiring.config, options["workspace"], wiring.say) as memory:
            budget = min(memory.recalling.tokens, int(_WINDOW_SHARE * (window or 10**9)))
            hits = _search(memory, query, _MOST_PASSAGES, options, wiring)
            return _fitted(hits, options["workspace"], tokens.of_text, budget, wiring)

    with suppress(Interrupted):  # the runner finds the stop
        if text := wait_for(find, wiring.interrupt):
            return [ev.MessageAdded(text, citing.SOURCE)]
        wiring.say("Memory has nothing on this. `rx memory stats` shows what it holds.")
    return []


def _search(memory: Memory, query: str, k: int, options: ev.Json, wiring: Wiring) -> list[Hit]:
    """Documents take turns with the best of this workspace's own history."""
    allowed, own = may_show(options["deny"], memory.workspace), GOAL_PREFIX + _goal(wiring)
    documents = memory.search(query, k, kinds=["document"], may_show=allowed)
    most = max(_OWN_PASSAGES, k - len(documents))
    history = memory.search(query, most, kinds=["note", "goal"], may_show=own.__ne__)
    turns = [*enumerate(documents), *enumerate(history)]
    return [hit for _, hit in sorted(turns, key=lambda turn: turn[0])][:k]


def _goal(wiring: Wiring) -> str:
    """Empty for a new one, of which memory knows nothing."""
    return next((event.goal for event in wiring.read_log()), "")


def _fitted(
    hits: Sequence[Hit], workspace: str, size: Callable[[str], int], room: int, wiring: Wiring
) -> str | None:
    """Whole passages. Only the best is ever cut, so that a small budget still gives something."""
    shown: list[str] = []
    for hit in hits:
        passage = _passage(hit, workspace, wiring)
        while not shown and size(citing.framed([passage])) > room and len(hit.text) > 100:
            hit = replace(hit, text=f"{hit.text[: len(hit.text) * 4 // 5]}...")
            passage = _passage(hit, workspace, wiring)
        if not shown or size(citing.framed([*shown, passage])) <= room:
            shown.append(passage)
    return citing.framed(shown) if shown else None


def _passage(hit: Hit, workspace: str, wiring: Wiring) -> str:
    remarks = [f"(Under: {hit.heading})"] if hit.heading and hit.kind == "document" else []
    remarks += ["(The file has changed or gone since.)"] * hit.stale
    remarks += ["(A model saved this note.)"] * (hit.kind == "note")
    source = relative(hit.source, workspace)
    return wiring.masker.mask(citing.cited(source, hit.text, " ".join(remarks)))


def carry_out(call: Call, options: ev.Json, timeout_s: float, wiring: Wiring) -> ev.ToolFinished:
    """Either call may be repeated, so one that a crash cut short simply runs again."""

    def work() -> str:
        with Memory(wiring.config, options["workspace"], wiring.say) as memory:
            if call.name == "remember":
                return _remember(memory, call.args["text"], wiring)
            k = min(call.args.get("limit", _USUAL_PASSAGES), _MOST_PASSAGES)
            hits = _search(memory, call.args["query"], k, options, wiring)
            room = options.get("output_limit") or OUTPUT_LIMIT
            found = _fitted(hits, memory.workspace, len, room, wiring)
            return found or "Nothing was found. Try other words."

    try:
        return ev.ToolFinished(call.id, "ok", wait_for(work, wiring.interrupt, timeout_s))
    except RxError as error:
        return ev.ToolFinished(call.id, "error", str(error))
    except Overdue:
        return ev.ToolFinished(call.id, "timeout", f"[Timed out after {timeout_s:g} s.]")
    except Interrupted:
        return ev.ToolFinished(call.id, "cancelled", "Cancelled.")


def _remember(memory: Memory, text: str, wiring: Wiring) -> str:
    if not 0 < len(text.strip()) <= _LONGEST_NOTE:
        raise RxError(f"A note has 1 to {_LONGEST_NOTE:,} characters. Save one fact at a time.")
    number = memory.remember(_goal(wiring), wiring.masker.mask(text))
    return f"Saved as {NOTE_PREFIX}{number}, for later goals in this workspace."

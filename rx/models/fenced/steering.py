"""Which way of working a reply may start with.

A small model picks its way badly, and then keeps to it. The choice is narrowed only for a goal's
first few calls, so a wrong guess here costs steps and never the goal.
"""

from posixpath import basename
from typing import Literal

from rx.core.history import Call, Message
from rx.core.state import DONE
from rx.host import wishes
from rx.host.desk import SILENCE, Desk
from rx.host.exhibits import TABLES, is_code, is_data
from rx.models.fenced.replies import python_in

Way = Literal["bash", "sed", "python", "file"]
_WAYS: list[Way] = ["bash", "python", "file"]
_TRIES_IN_THE_SHELL = 4


def open_ways(desk: Desk) -> list[Way]:
    if not desk.is_steered or desk.is_asked or desk.is_refused:  # never steer it around a guard
        return _WAYS
    tries = [way for result in desk.results if (way := _way_of(result.calls[0]))]
    if wishes.is_about_whole_files(desk.goal) and len(tries) < _TRIES_IN_THE_SHELL:
        return ["bash"]
    if not tries:
        return _first_ways(desk)
    if is_holding_an_answer(desk):
        return ["file"]
    is_stuck = desk.results[-1].status != "ok" and tries[-2:] == [tries[-1]] * 2
    # Only a file of data or text is as well made in one way as in another.
    if is_stuck and (tries[-1] != "file" or not _was_writing_code(desk)):
        return [way for way in _WAYS if way != tries[-1]]
    return _WAYS


def is_mending(desk: Desk) -> bool:
    """Whether the work lies in code that the model has before it."""
    has_code = any(map(is_code, desk.originals))
    return desk.is_steered and has_code and wishes.mends_code(desk.goal) and not desk.ordered


def is_holding_an_answer(desk: Desk) -> bool:
    """Whether a command has just printed what belongs in a file that is still missing."""
    is_owed = desk.is_steered and desk.missing and all(map(is_data, desk.missing))
    return bool(is_owed) and any(map(_is_an_answer, desk.results[-1:]))


def _is_an_answer(result: Message) -> bool:
    is_brief = result.text != SILENCE and "\n" not in result.text.strip()
    return result.calls[0].name == "exec" and result.status == "ok" and is_brief


def _first_ways(desk: Desk) -> list[Way]:
    if wishes.replaces_a_word(desk.goal) and not desk.ordered:
        return ["sed"]  # in copying a file out, it leaves some of a word's places as they were
    if is_mending(desk):
        return ["file"]
    sources = [path for path in desk.files if basename(path) in desk.goal]
    if sources and desk.ordered and all(map(is_data, [*sources, *desk.ordered])):
        # Data that it writes out is guessed. It is good with grep and sort, and bad with awk.
        return ["python"] if any(path.endswith(TABLES) for path in sources) else ["bash"]
    return _WAYS


def _was_writing_code(desk: Desk) -> bool:
    written = [r.calls[0].args.get("path") for r in desk.results if _way_of(r.calls[0]) == "file"]
    return is_code(str(written[-1]))


def _way_of(call: Call) -> Way | None:
    if call.name == "exec":
        return "python" if python_in(str(call.args.get("command"))) else "bash"
    return None if call.name in ("read_file", "list_dir", DONE) else "file"

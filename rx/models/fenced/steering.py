"""Which way of working a reply may start with.

A small model picks its way badly, and then keeps to it. The choice is narrowed only for a goal's
first few calls, so a wrong guess here costs steps and never the goal.
"""

from posixpath import basename
from typing import Literal

from rx.core.history import Call
from rx.core.state import DONE
from rx.host import wishes
from rx.host.desk import Desk
from rx.models.fenced.replies import python_in

Way = Literal["bash", "python", "file"]
_WAYS: list[Way] = ["bash", "python", "file"]
_TABLES = (".csv", ".tsv", ".json", ".jsonl")
_DATA = (*_TABLES, ".log", ".txt")


def open_ways(desk: Desk) -> list[Way]:
    if not desk.is_steered or desk.is_asked:
        return _WAYS
    if not (tries := _tries(desk)):
        return _first_ways(desk)
    is_stuck = desk.results[-1].status != "ok" and tries[-2:] == [tries[-1]] * 2
    # Only a short file of data or text is as well made in one way as in another.
    if is_stuck and (tries[-1] != "file" or not _is_about_code(desk)):
        return [way for way in _WAYS if way != tries[-1]]
    return _WAYS


def _first_ways(desk: Desk) -> list[Way]:
    if wishes.is_about_whole_files(desk.goal):
        return ["bash"]
    if not desk.ordered:
        # In copying a file out, it leaves some of a word's places as they were.
        return ["bash"] if wishes.replaces_a_word(desk.goal) else _WAYS
    sources = [path for path in desk.files if basename(path) in desk.goal]
    if sources and all(path.endswith(_DATA) for path in desk.ordered):
        # Data that it writes out is guessed. It is good with grep and sort, and bad with awk.
        return ["python"] if any(path.endswith(_TABLES) for path in sources) else ["bash"]
    return _WAYS


def _is_about_code(desk: Desk) -> bool:
    written = [r.calls[0].args.get("path") for r in desk.results if _way_of(r.calls[0]) == "file"]
    name = basename(str(written[-1]))
    return "." in name[1:] and not name.endswith((*_DATA, ".md"))


def _tries(desk: Desk) -> list[Way]:
    return [way for result in desk.results if (way := _way_of(result.calls[0]))]


def _way_of(call: Call) -> Way | None:
    if call.name == "exec":
        return "python" if python_in(str(call.args.get("command"))) else "bash"
    return None if call.name in ("read_file", "list_dir", DONE) else "file"

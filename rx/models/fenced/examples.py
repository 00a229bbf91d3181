"""The worked examples. They stand as turns of the chat, which a small model imitates best."""

from collections.abc import Iterator

from rx.core.events import Json
from rx.core.history import Call, Message
from rx.core.state import DONE
from rx.host.exhibits import SOURCE, Exhibit, Showing, write_showing
from rx.models.fenced.replies import python_command


def _goal(text: str, files: dict[str, str], *missing: str) -> Iterator[Message]:
    exhibits = [Exhibit(*file) for file in files.items()]
    showing = Showing(sorted(files), missing=missing, exhibits=exhibits)
    yield Message("user", text, "user")
    yield Message("user", write_showing(showing), SOURCE)


def _reply(*actions: tuple[str, Json]) -> Message:
    return Message("assistant", "", calls=[Call("", name, args) for name, args in actions])


def _write(path: str, content: str) -> tuple[str, Json]:
    return "write_file", {"path": path, "content": content}


def _done(summary: str) -> tuple[str, Json]:
    return DONE, {"summary": summary}


def _command(command: str, showing: Showing, summary: str) -> Iterator[Message]:
    reply = _reply(("exec", {"command": command}))
    yield reply
    yield Message("tool", "(no output)", calls=reply.calls, status="ok")
    yield Message("user", write_showing(showing), SOURCE)
    yield _reply(_done(summary))


_AREA = "def area(w, h):\n    return w {} h\n\n\ndef half(n):\n    return n / 2\n"
_OLD_BOOKS = """\
import csv

with open("books.csv") as f:
    rows = list(csv.DictReader(f))
titles = [row["title"] for row in rows if int(row["year"]) < 1900]
with open("old.txt", "w") as f:
    f.write("\\n".join(titles) + "\\n")
"""
_LONGEST = """\
with open("poem.txt") as f:
    lines = f.read().splitlines()
print(max(lines, key=len))
"""
EXAMPLES: list[list[Message]] = [
    [
        *_goal(
            "Which books in books.csv are from before 1900? Put their titles in old.txt.",
            {"books.csv": "title,year\nEmma,1815\nDune,1965\n"},
            "old.txt",
        ),
        *_command(
            python_command(_OLD_BOOKS),
            Showing(["books.csv", "old.txt"], exhibits=[Exhibit("old.txt", "Emma\n")]),
            "old.txt has the titles.",
        ),
    ],
    [
        *_goal(
            "Copy the lines of list.txt that hold an a to a.txt.",
            {"list.txt": "tea\nrice\njam\n"},
            "a.txt",
        ),
        *_command(
            "grep a list.txt > a.txt",
            Showing(exhibits=[Exhibit("a.txt", "tea\njam\n")]),
            "a.txt has them.",
        ),
    ],
    [
        *_goal(
            "LIMIT should be called MAX_SIZE, in every place.",
            {"app.js": "start(conf.LIMIT);\n", "conf.js": "exports.LIMIT = 5;\n"},
        ),
        *_command(
            "sed -i 's/LIMIT/MAX_SIZE/g' app.js conf.js", Showing(), "Both files use MAX_SIZE."
        ),
    ],
    [
        *_goal("Back up db.sql in a folder named old.", {"db.sql": "SELECT 1;\n"}),
        *_command(
            "mkdir -p old && cp db.sql old/",
            Showing(["db.sql", "old/db.sql"]),
            "The copy is in old.",
        ),
    ],
    [
        *_goal(
            "Write longest.py, a script that prints the longest line of poem.txt.",
            {"poem.txt": "so it goes\non\n"},
            "longest.py",
        ),
        _reply(_write("longest.py", _LONGEST), _done("longest.py prints it.")),
    ],
    [
        *_goal("area(2, 3) gives 5, not 6. Mend shapes.py.", {"shapes.py": _AREA.format("+")}),
        _reply(_write("shapes.py", _AREA.format("*")), _done("area now multiplies.")),
    ],
]

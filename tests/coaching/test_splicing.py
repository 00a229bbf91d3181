"""A Python block that holds only some of a file's definitions."""

import random

import pytest

from rx.models.fenced.replies import parse_reply
from rx.models.fenced.splicing import spliced
from tests.coaching.support import briefed, save

FILE = '''\
"""Shapes."""
import os

SIZE = 1  # in metres


@cache
def area():
    return 1


class Box:
    def open(self):
        return 2

    def shut(self):
        return 3


if __name__ == "__main__":
    area()
'''


@pytest.mark.parametrize(
    ("block", "old", "new"),
    [
        ("@cache\ndef area():\n    return 9\n", "return 1", "return 9"),
        ("def area():\n    return 9\n", "return 1", "return 9"),
        ("@other\ndef area():\n    return 1\n", "@cache", "@other"),
        ("def shut(self):\n    return 9\n", "return 3", "return 9"),
        ("    def shut(self):\n        return 9\n", "return 3", "return 9"),
        ("class Box:\n    def open(self):\n        return 9\n", "return 2", "return 9"),
        ("import os\nimport re\nSIZE = 1\n", "import os\n", "import os\nimport re\n"),
        ("def area():\n    # Why.\n    return 1\n", "    return 1", "    # Why.\n    return 1"),
        (
            "def log(f): ...\n@log\ndef area():\n    return 1\n",
            "@cache",
            "def log(f): ...\n\n\n@log",
        ),
        ("SIZE = 2\n", "SIZE = 1  # in metres", "SIZE = 2"),
        (
            "def a(): ...\ndef b(): ...\n",
            "return 3\n",
            "return 3\n\n\ndef a(): ...\n\n\ndef b(): ...\n",
        ),
    ],
)
def test_each_part_takes_its_place_and_the_rest_stays(block, old, new):
    assert spliced(FILE, block, ()) == FILE.replace(old, new)


@pytest.mark.parametrize(
    ("file", "block"),
    [
        (FILE, FILE.replace("1", "9")),
        (FILE, "def area(:\n"),
        (FILE, "def area(): ...\nprint(area())\n"),
        (FILE, 'def shut(self):\n    return """a\nb"""\n'),
        (FILE, "def lift(self): ...\n"),
        (FILE, "class Box(Base):\n    def open(self): ...\n"),
        (FILE + "def area(): ...\n", "def area(): return 9\n"),
        (FILE + "a = 1; b = 2\n", "a = 3\n"),
    ],
)
def test_a_whole_file_or_an_unclear_block_is_left_as_it_was_written(file, block):
    assert spliced(file, block, ()) is None


@pytest.mark.parametrize(
    ("goal", "after"),
    [
        ("Rename the function two to deux", "def one(): ...\n\n\ndef deux(): ...\n"),
        (
            "Remove two's twin, which one calls",
            "def one(): ...\ndef two(): ...\n\n\ndef deux(): ...\n",
        ),
    ],
)
def test_only_a_definition_that_the_user_wants_gone_is_not_kept(goal, after):
    before = "def one(): ...\ndef two(): ...\n"
    assert spliced(before, "def deux(): ...\n", briefed(goal, {}).unwanted) == after


def test_a_files_only_function_leaves_its_other_code_alone():
    file = "import os\nA = 1\ndef f(): ...\nf()\n"
    assert spliced(file, "def f(): 2\n", ()) == file.replace("...", "2")


@pytest.mark.parametrize("seed", range(5))
def test_one_function_of_a_long_file_becomes_an_edit_of_just_that_place(seed):
    pick = random.Random(seed)

    def function(number):
        lines = pick.choices(["x = 1", "x += 1", "pass", "return x"], k=pick.randint(1, 4))
        return f"def f{number}(x):\n" + "".join(f"    {line}\n" for line in lines)

    for _ in range(20):
        functions = [function(number) for number in range(70)]
        before, number = "\n\n".join(functions), pick.choice([0, 69, 70, pick.randrange(70)])
        functions[number : number + 1] = [function(number) + "    x -= 1\n"]
        desk = briefed("Change a.py", {"a.py": before})
        (call,) = parse_reply(save("a.py", functions[number]), desk)
        old, new = call["args"]["old"], call["args"]["new"]
        assert before.find(old) == before.rfind(old) >= 0
        assert before.replace(old, new) == "\n\n".join(functions)

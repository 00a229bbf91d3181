import base64
import os
import shutil
import subprocess
from contextlib import closing
from itertools import pairwise
from random import Random

import pytest

from rx.host.ignoring import Ignored
from rx.snapshots.lines import edits_between
from rx.snapshots.objects import Objects
from rx.snapshots.scanning import Scanner
from rx.snapshots.service import answer
from rx.snapshots.text_merging import merge
from rx.snapshots.trees import Trees
from tests.snapshots.trees import GIT, git, put, scramble, tree_of


@pytest.fixture
def ask(tmp_path, workspace, monkeypatch):
    monkeypatch.setenv("RX_HOME", str(tmp_path / "home"))
    request = {"owner": "g-0", "folder": str(workspace)}
    return lambda op, **more: answer(tmp_path / "scratch", {"op": op, **request, **more})


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_steps_exact_tree_comes_back(ask, tmp_path, workspace, seed, watched):
    random = Random(seed)
    put(tmp_path, {"outside/kept": "kept"})
    put(workspace, {f"bulk/{n}": str(n) for n in range(210 * watched)})
    with closing(Objects(tmp_path / "home")) as objects:
        scanner = Scanner(Trees(objects), str(workspace), "g-0", watch=watched)
        roots, trees = [scanner.take()], [tree_of(workspace)]
        for _ in range(40):
            for _ in range(random.choice([1, 1, 1, 4])):
                scramble(workspace, random)
            roots.append(scanner.take())
            trees.append(tree_of(workspace))
        scanner.close()
    spans = list(pairwise(roots))
    for step in random.sample(range(len(roots)), len(roots)):
        plan = ask("plan_revert", spans=spans[step:])
        assert not plan["conflicts"]
        assert ask("restore", before=plan["before"], after=plan["after"])["left"] == []
        assert tree_of(workspace) == trees[step], step
        spans.append((plan["before"], plan["after"]))
    assert list(tree_of(tmp_path / "outside")) == ["kept"]


def test_every_version_of_a_file_reads_back(tmp_path):
    random, versions = Random(0), {}
    with closing(Objects(tmp_path)) as objects:
        data, name = bytearray(random.choices(b"ab", k=3000)), None
        for _ in range(400):
            at = random.choice([0, len(data), random.randrange(len(data))])
            data[at : at + random.choice([0, 1, 20])] = random.choices(
                b"ab", k=random.choice([0, 1, 20])
            )
            name = objects.put(bytes(data), like=name)
            versions[name] = bytes(data)
        objects.pin("g-0")
        assert objects.query("SELECT count(base) FROM objects")[0][0] > 200
        assert {name: objects.get(name) for name in versions} == versions


def as_git_sees_it(tree):
    files = {path: (int(mode, 8), content) for path, (mode, content) in tree.items()}
    return {p: (m >> 12, m & 0o100, c) for p, (m, c) in files.items() if c is not None}


@pytest.mark.parametrize("seed", range(12))
def test_git_applies_any_patch(ask, tmp_path, workspace, seed):
    random = Random(seed)
    for _ in range(25):
        scramble(workspace, random)
    before = ask("take")["after"]
    shutil.copytree(workspace, tmp_path / "old", symlinks=True)
    for _ in range(15):
        scramble(workspace, random)
    patch = base64.b64decode(ask("patch", spans=[(before, ask("take")["after"])])["patch"])
    git(tmp_path / "old", "apply", "--whitespace=nowarn", input=patch)
    assert as_git_sees_it(tree_of(tmp_path / "old")) == as_git_sees_it(tree_of(workspace))


def test_edits_lead_from_one_text_to_the_other():
    random = Random(0)
    for _ in range(500):
        kinds = random.choice([3, 30])
        old, new = (
            [b"%d" % random.randrange(kinds) for _ in range(random.randrange(30))] for _ in "ab"
        )
        made = list(old)
        for edit in reversed(edits_between(old, new)):
            made[edit.start : edit.end] = new[edit.new_start : edit.new_end]
        assert made == new


def test_edits_to_other_lines_merge_and_those_to_the_same_do_not():
    random = Random(0)
    for _ in range(300):
        base = [b"line %d\n" % n for n in range(30)]
        first, second = random.randrange(30), random.randrange(30)
        texts = [b"ours\n" * random.randrange(3), b"theirs\n" * random.randrange(1, 3)]
        ours, theirs, both = list(base), list(base), list(base)
        ours[first], theirs[second] = both[first], both[second] = texts
        merged = merge(*map(b"".join, (base, ours, theirs)))
        assert merged == (b"".join(both) if abs(first - second) > 1 else None)


def test_an_edit_that_both_sides_made_among_repeating_lines_is_made_once():
    random, merges = Random(0), 0
    for _ in range(2000):
        base = [b"top\n", b"gap\n", *random.choices([b"a\n", b"b\n", b"\n"], k=12)]
        both, at = list(base), random.randrange(2, 14)
        if random.random() < 0.5:
            del both[at : at + random.randint(1, 3)]
        else:
            both[at:at] = random.choices([b"a\n", b"b\n", b"new\n"], k=random.randint(1, 3))
        ours = b"".join([b"changed\n", *both[1:]])
        merged = merge(b"".join(base), ours, b"".join(both))
        assert merged in (ours, None)
        merges += merged is not None
    assert merges > 1900


def test_a_few_changes_among_many_repeating_lines_stay_small():
    old = [b"%d" % (n % 7) for n in range(3000)]
    new = [b"x" if n in (10, 2900) else line for n, line in enumerate(old)]
    assert edits_between(old, new) == [(10, 11, 10, 11), (2900, 2901, 2900, 2901)]


PATTERNS = "a a/ /a *.x !*.x !a b/a b/ !b/ /b/* !/b/c **/c c/** b/**/a * !*/ ?.x [ab] !c.x \\#d #d"


@pytest.mark.parametrize("seed", range(25))
def test_what_is_ignored_is_what_git_ignores(workspace, seed):
    random = Random(seed)
    git(workspace, "init", "-q")
    for _ in range(25):
        path = workspace.joinpath(
            *random.choices(["a", "b", "c", "c.x", "#d"], k=random.randint(1, 3))
        )
        if not any(part.is_file() for part in path.parents) and not path.exists():
            put(workspace, {path: ""})
    files = [name for name, (_, content) in tree_of(workspace).items() if content is not None]
    git(workspace, "add", *random.sample(files, 2))
    git(workspace, "update-index", "--index-version", str(random.choice([2, 4])))
    for folder in filter(os.path.isdir, (workspace, workspace / "b")):
        put(folder, {".gitignore": "\n".join(random.sample(PATTERNS.split(), 4))})
    command = ["git", "check-ignore", *files]
    theirs = subprocess.run(command, cwd=workspace, env=os.environ | GIT, capture_output=True)
    ignored = Ignored(str(workspace), "/nowhere")
    ours = [name for name in files if ignored(f"{workspace}/{name}", False)]
    assert ours == theirs.stdout.decode().splitlines()

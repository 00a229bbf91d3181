"""Reads, writes and scrambles folders, by other means than the code under test."""

import os
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

NAMES = ["a", "b.txt", "c d", "é", "-e", "new\nline", 'q"\\', os.fsdecode(b"\xff"), "sub", "deep"]
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


def tree_of(folder, skip=(".git",)):
    """Each path's type and mode, and its bytes or its link's target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            content = path.read_bytes() if stat.S_ISREG(mode) else content
            found[str(path.relative_to(folder))] = oct(mode), content
    return found


def put(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def git(folder, *args, input=None):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *who, *args]
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | GIT, input=input, capture_output=True
    )
    assert ran.returncode == 0, ran
    return ran.stdout


def repository(folder, files):
    put(folder, files)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "first")


def some_content(random):
    if random.random() < 0.2:
        return random.randbytes(random.choice([0, 5, 300])) + b"\0"
    ends = [b"\n", b"\n", b"\r\n", b"\r"]
    lines = (
        b"%d%b" % (random.randrange(9), random.choice(ends)) for _ in range(random.randrange(30))
    )
    return b"".join(lines) + random.choice([b"", b"", b"\xe9nd"])


def scramble(folder, random):
    """One random operation, of any kind that a command could do."""
    paths = sorted(Path(folder, name) for name in tree_of(folder, skip=("bulk",)))
    folders = [Path(folder), *(p for p in paths if p.is_dir() and not p.is_symlink())]
    files = [p for p in paths if p.is_file() and not p.is_symlink()]
    new, old = random.choice(folders) / random.choice(NAMES), random.choice(paths or [None])
    kind = random.choice(
        ["write"] * 3 + ["mkdir", "link", "remove", "move", "chmod", "edit", "twin"]
    )
    if kind in ("write", "mkdir", "link", "twin"):
        _remove(new)
    with suppress(OSError):  # such as a folder moved into itself
        if kind == "write":
            new.write_bytes(some_content(random))
        elif kind == "mkdir":
            new.mkdir()
        elif kind == "link":
            new.symlink_to(random.choice([*NAMES, "../outside", "/nowhere", "."]))
        elif kind == "remove" and old:
            _remove(old)
        elif kind == "move" and old:
            old.rename(new)
        elif kind == "chmod" and old and not old.is_symlink():
            old.chmod(random.choice([0o700, 0o755, 0o1775] + [0o644, 0o400] * old.is_file()))
        elif kind == "twin" and files:
            os.link(random.choice(files), new)
        elif kind == "edit" and files:  # in place, at the same size and the same time
            file = random.choice(files)
            before = file.stat()
            with file.open("r+b") as opened:
                opened.write(random.randbytes(min(before.st_size, 2)))
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def _remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

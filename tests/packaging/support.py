"""A user with no privileges, and a goal that any installation of rx must be able to run."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.server import MODEL, ScriptedServer, call, done

ROOT = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0
USER = 65534 if IS_ROOT else os.geteuid()
AS_USER = {"user": USER, "group": USER, "extra_groups": []} if IS_ROOT else {}


@contextmanager
def open_folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="rx-", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder).resolve()


def hand_over(folder):
    if IS_ROOT:
        subprocess.run(["chown", "-R", f"{USER}:{USER}", folder], check=True)


def run_a_goal(rx):
    """`rx` takes arguments, runs the command in an empty workspace, and gives its result."""
    with ScriptedServer() as server:
        server.script(
            call("write_file", path="a.txt", content="hi\n"),
            call("exec", command="echo $EUID > user.txt"),
            done(),
        )
        check = f'test "$(<a.txt) $(<user.txt)" = "hi {USER}"'
        result = rx("Write a.txt.", "--check", check, "--base-url", server.url, "-m", MODEL)
    assert result.returncode == 0, result
    assert "+hi" in rx("diff").stdout
    assert rx("replay").returncode == 0
    assert rx("undo").returncode == 0


def bare_system(root):
    """Fills `root` with what the executable says that it needs, and gives the way to enter it."""
    programs = "bash chmod dirname find gzip mkdir mktemp mv rm sync tail tar"
    paths = [shutil.which(program, path="/usr/bin:/bin") for program in programs.split()]
    libraries = set(re.findall(r"\s(/\S+) \(", subprocess.check_output(["ldd", *paths], text=True)))
    (libc,) = (Path(path) for path in libraries if path.endswith("/libc.so.6"))
    others = (
        "libdl.so.2",
        "libm.so.6",
        "libpthread.so.0",
        "librt.so.1",
        "libutil.so.1",
        "libz.so.1",
    )
    for library in {*libraries, *(str(libc.with_name(name)) for name in others)}:
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    for folder in ("bin", "dev", "proc", "home/work", "tmp"):
        (root / folder).mkdir(parents=True)
    for path in paths:
        shutil.copy(path, root / "bin")
    (root / "bin/sh").symlink_to("bash")
    (root / "tmp").chmod(0o1777)
    hand_over(root / "home")
    # The mounts end with their namespace.
    enter = 'mount --rbind /dev "$0/dev" && mount --rbind /proc "$0/proc" && exec "$@"'
    user = [f"--root={root}", "--wd=/home/work", f"--setuid={USER}", f"--setgid={USER}"]
    unshare = shutil.which("unshare")
    return [unshare, "--mount", "/bin/sh", "-c", enter, root, unshare, *user]

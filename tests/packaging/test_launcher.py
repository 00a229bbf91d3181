"""The self-unpacking file, around a stand-in program that is quick to pack."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.support import bundle_hook, pack

PROGRAM = """#!/bin/bash
case $1 in
    where) echo "${0%/*}" ;;
    pid) echo $$; kill -TERM $$ ;;
    *) exec "$@" ;;
esac
"""


@pytest.fixture
def executable(tmp_path):
    folder = tmp_path / "folder"
    (folder / "lib").mkdir(parents=True)
    (folder / "lib/a library").write_bytes(os.urandom(200_000))
    (folder / "link").symlink_to("lib/a library")
    (folder / "rx").write_text(PROGRAM)
    (folder / "rx").chmod(0o755)
    pack.wrap(folder, tmp_path / "my rx")
    return tmp_path / "my rx"


@pytest.fixture
def environment(tmp_path):
    return {"PATH": "", "HOME": str(tmp_path / "a home"), "TMPDIR": str(tmp_path / "tmp")}


def where(executable, environment):
    return Path(subprocess.check_output([executable, "where"], env=environment, text=True).strip())


def test_it_unpacks_once_into_a_private_cache(executable, environment):
    bundle = where(executable, environment)
    assert bundle.parent == Path(environment["HOME"], ".cache/rx/bundles")
    assert bundle.parent.stat().st_mode & 0o777 == 0o700
    inode = (bundle / "rx").stat().st_ino
    assert (where(executable, environment) / "rx").stat().st_ino == inode


def test_many_first_starts_at_once(executable, environment):
    command = [executable, "where"]
    starts = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(8)]
    [answer] = {start.communicate()[0] for start in starts}
    assert {start.returncode for start in starts} == {0}
    bundle = Path(answer.decode().strip())
    assert list(bundle.parent.iterdir()) == [bundle]


@pytest.mark.parametrize(
    "command",
    [
        [shutil.which("env")],
        [shutil.which("cat")],
        [shutil.which("printf"), "[%s]", "", "two words", "*", "$HOME", "a\nb", b"\xff"],
        [sys.executable, "-c", "import os, signal as s; print(os.umask(0), s.getsignal(s.SIGHUP))"],
    ],
    ids=["environment", "stdin", "arguments", "umask and signals"],
)
def test_the_program_gets_what_it_would_without_the_launcher(executable, environment, command):
    environment |= {"odd.name": "1", "BASH_FUNC_tar%%": "() {  false\n}", "TAR_OPTIONS": "--bad"}

    def output(program):
        result = subprocess.run(
            [program, *command],
            env=environment,
            input=b"a goal",
            capture_output=True,
            check=True,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
        )
        return sorted(result.stdout.splitlines()), result.stderr

    assert output(executable) == output(executable.parent / "folder/rx")


def test_the_launcher_becomes_the_program(executable, environment):
    process = subprocess.Popen([executable, "pid"], env=environment, stdout=subprocess.PIPE)
    assert int(process.communicate()[0]) == process.pid
    assert process.returncode == -signal.SIGTERM


def test_an_unwritable_home_leaves_the_temporary_folder(executable, environment):
    Path(environment["HOME"]).touch()
    assert where(executable, environment).is_relative_to(environment["TMPDIR"])


def test_a_cache_that_is_a_link_is_not_trusted(executable, environment, tmp_path):
    Path(environment["HOME"]).touch()
    cache = where(executable, environment).parent
    cache.symlink_to(cache.rename(tmp_path / "elsewhere"))
    result = subprocess.run([executable, "where"], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "XDG_CACHE_HOME" in result.stderr


def test_a_file_that_a_cleaner_removed_is_put_back(executable, environment):
    library = where(executable, environment) / "lib/a library"
    content = library.read_bytes()
    shutil.rmtree(library.parent)
    assert (where(executable, environment) / "link").read_bytes() == content


def test_a_file_cut_short_unpacks_nothing(executable, environment, tmp_path):
    os.truncate(executable, executable.stat().st_size - 1000)
    result = subprocess.run([executable, "where"], env=environment, capture_output=True, text=True)
    assert result.returncode == 2
    assert "fetch it again" in result.stderr
    assert list(tmp_path.glob("**/*bundles*/*")) == []


@pytest.mark.parametrize(
    ("cache", "kept"),
    [
        ("rx/bundles", {"own", "recent", "running"}),
        ("opt", {"own", "recent", "running", "old", "unpacking.x"}),
    ],
)
def test_only_old_idle_bundles_in_the_cache_are_removed(tmp_path, cache, kept):
    cache = tmp_path / cache
    for name in ("own", "recent", "running", "old"):
        (cache / name).mkdir(parents=True)
        (cache / name / "used").touch()
    (cache / "unpacking.x").mkdir()
    for stale in ("own/used", "running/used", "old/used", "unpacking.x", "recent"):
        os.utime(cache / stale, (0, 0))
    bundle_hook.hold(str(cache / "running"))
    bundle_hook.tend_cache(str(cache / "own"))
    assert {path.name for path in cache.iterdir()} == kept

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

import rx
from tests.sandbox.machine import NOBODY, USERS, Machine, User

# Landlock's tests need Linux. The profile for macOS is only text, and is tested anywhere.
if sys.platform != "linux":
    collect_ignore_glob = ["test_[!s]*.py", "test_sockets.py"]


@pytest.fixture(scope="session")
def code():
    """A copy that any user can read, wherever the checkout lies."""
    with tempfile.TemporaryDirectory(prefix="sandbox-code-") as name:
        folder, package = Path(name), Path(rx.__file__).parent
        unused = shutil.ignore_patterns("__pycache__", "models", "cli", "stores")
        shutil.copytree(package, folder / "rx", ignore=unused)
        shutil.copy(Path(__file__).with_name("driver.py"), folder)
        compileall.compile_dir(folder, quiet=2)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder


@pytest.fixture(scope="session")
def current_user(code):
    return User(os.geteuid(), sys.executable, code)


@pytest.fixture(scope="session")
def ordinary_user(current_user):
    if current_user.id != 0:
        return current_user
    for python in (sys.executable, "/usr/bin/python3"):
        with suppress(OSError, subprocess.CalledProcessError):
            recent = [python, "-S", "-c", "import ctypes, tomllib"]
            subprocess.run(recent, user=NOBODY, cwd="/", check=True, capture_output=True)
            return current_user._replace(id=NOBODY, python=python)
    pytest.fail("An ordinary user can run no Python 3.11 here. Install the system's python3.")


@pytest.fixture(params=USERS)
def machine(request):
    """Once as root, if the tests run as root, and once as an ordinary user."""
    user = request.getfixturevalue("current_user" if request.param == "root" else "ordinary_user")
    machine = Machine(user)
    yield machine
    machine.remove()


@pytest.fixture
def own_machine(current_user):
    """As whoever runs the tests, whose programs may lie where no one else can read."""
    machine = Machine(current_user)
    yield machine
    machine.remove()

"""Each way to install rx from its source, by an ordinary user and far from the checkout."""

import email
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from trove_classifiers import classifiers
from uv import find_uv_bin

from tests.packaging.support import AS_USER, IS_ROOT, ROOT, hand_over, open_folder, run_a_goal
from tests.support.command import clean_environment

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

# Root's own Python may lie in root's home.
PYTHON = "/usr/bin/python3" if IS_ROOT else os.path.realpath(sys.executable)


class Home:
    def __init__(self, folder):
        self.folder = folder
        subprocess.run([ROOT / "scripts/release", "packages", folder / "dist"], check=True)
        (self.wheel,), (self.sdist,) = folder.glob("dist/*.whl"), folder.glob("dist/*.tar.gz")
        subprocess.run(["git", "clone", "-q", "--no-local", ROOT, folder / "clone"], check=True)
        shutil.copy(ROOT / "requirements/dev.txt", folder / "pins.txt")
        shutil.copy(find_uv_bin(), folder)
        (folder / "work").mkdir()
        hand_over(folder)
        kept = {n: v for n, v in clean_environment().items() if not n.startswith(("XDG_", "UV_"))}
        self.env = kept | {"HOME": str(folder), "PATH": f"{folder}:/usr/bin:/bin", "TMPDIR": "/tmp"}
        self.env |= dict.fromkeys(("PIP_CONSTRAINT", "UV_CONSTRAINT"), str(folder / "pins.txt"))
        self.env |= {"UV_PYTHON": PYTHON}

    def run(self, *command):
        place = {"cwd": self.folder / "work", "env": self.env}
        return subprocess.run(command, input="", capture_output=True, text=True, **place, **AS_USER)

    def do(self, *command):
        result = self.run(*command)
        assert result.returncode == 0, result

    def check(self, rx):
        run_a_goal(lambda *args: self.run(rx, *args))

    def take_advice(self, rx, *args):
        """rx lacks an extra, and names a command. That command mends it."""
        refusal = self.run(rx, *args)
        assert refusal.returncode == 2, refusal
        self.do(*shlex.split(re.search(r"[Rr]un `(.*?)`", refusal.stderr)[1]))


@pytest.fixture(scope="module")
def home():
    with open_folder() as folder:
        yield Home(folder)


def test_the_packages_hold_rx_and_nothing_else(home):
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "rx"]
    source = subprocess.check_output(listed, cwd=ROOT, text=True).splitlines()
    source = {name for name in source if (ROOT / name).exists()}
    with zipfile.ZipFile(home.wheel) as wheel, tarfile.open(home.sdist) as sdist:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == source
        beside = {name.partition("/")[2] for name in sdist.getnames()} ^ source
        (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        fields = email.message_from_bytes(wheel.read(metadata))
    assert beside == {".gitignore", "PKG-INFO", "README.md", "pyproject.toml"}
    assert set(fields.get_all("Classifier")) <= classifiers


def test_pip_takes_the_wheel_the_sdist_and_a_git_address(home):
    home.do(PYTHON, "-m", "venv", home.folder / "venv")
    pip, rx = home.folder / "venv/bin/pip", home.folder / "venv/bin/rx"
    for source in (home.wheel, home.sdist, f"git+file://{home.folder}/clone"):
        home.do(pip, "uninstall", "--yes", "rx-agent")
        home.do(pip, "install", "--no-compile", source)
        home.check(rx)
    export = ("trace", "export", "--format", "otlp", "--protobuf", "--output", "spans")
    home.take_advice(rx, *export)
    home.do(rx, *export)


def test_uv_installs_a_tool_and_keeps_its_extras_when_one_is_added(home):
    home.do("uv", "tool", "install", f"{home.wheel}[energy]")
    rx = home.folder / ".local/bin/rx"
    home.check(rx)
    export = ("trace", "export", "--format", "otlp", "--protobuf", "--output", "spans")
    home.take_advice(rx, *export)
    home.do(rx, *export)
    home.do(rx.resolve().with_name("python"), "-c", "import pynvml")
    home.do("uv", "tool", "uninstall", "rx-agent")
    assert not rx.exists()

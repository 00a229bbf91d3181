"""The set-up scripts, in a copy whose pip only records how it was called."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
PIP = """import os, sys
print("chatter")
with open("pip-calls", "a") as calls:
    print(*sys.argv[1:], repr(sys.stdin.read()), file=calls)
sys.exit(os.path.exists("pip-fails"))
"""
RX = "import os, sys; print(sys.argv[1:], os.getcwd(), os.environ['PATH'], sys.stdin.read())"


class Checkout:
    def __init__(self, folder):
        self.root = folder / "a checkout"
        for name in ("scripts", "requirements"):
            shutil.copytree(ROOT / name, self.root / name)
        shutil.copy(ROOT / "pyproject.toml", self.root)
        venv.create(self.root / ".venv", symlinks=True)
        [packages] = self.root.glob(".venv/lib/*/site-packages")
        for name, code in (("pip", PIP), ("rx", RX)):
            (packages / name).mkdir()
            (packages / name / "__main__.py").write_text(code)
        (self.root / ".venv/bin/pip").write_text(f"#!{self.root}/.venv/bin/python")
        self.bin = folder / "bin"
        self.bin.mkdir()
        (self.bin / "rx").symlink_to(self.root / "scripts/run")
        (self.bin / "python3").symlink_to(os.path.realpath(sys.executable))
        for tool in ("bash", "readlink"):
            (self.bin / tool).symlink_to(shutil.which(tool))

    def start(self, *args):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {"PATH": str(self.bin)}
        return subprocess.Popen(["rx", *args], env=environment, cwd=self.bin, text=True, **pipes)

    def run(self, *args):
        process = self.start(*args)
        stdout, stderr = process.communicate("a goal")
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def installs(self):
        calls = (self.root / "pip-calls").read_text().splitlines()
        return [call for call in calls if "requirements/run.txt" in call]


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path.resolve())


def test_run_sets_up_once_and_passes_everything_on(checkout):
    first = checkout.run("two words", "")
    assert first.stdout == f"['two words', ''] {checkout.bin} {checkout.bin} a goal\n"
    assert "chatter" in first.stderr
    (checkout.bin / "python3").unlink()
    second = checkout.run("two words", "")
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_changed_pins_are_installed(checkout):
    checkout.run()
    with (checkout.root / "requirements/run.txt").open("a") as pins:
        pins.write("more==1\n")
    assert checkout.run().returncode == 0
    assert len(checkout.installs()) == 2


def test_first_runs_at_once_install_once(checkout):
    starts = [checkout.start() for _ in range(3)]
    assert all(start.communicate()[0].startswith("[]") for start in starts)
    assert len(checkout.installs()) == 1


def test_a_broken_off_install_is_done_again_in_full(checkout):
    (checkout.root / "pip-fails").touch()
    failed = checkout.run()
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "pip could not install" in failed.stderr
    (checkout.root / "pip-fails").unlink()
    assert checkout.run().returncode == 0
    assert ["--ignore-installed" in call for call in checkout.installs()] == [False, True]


def test_no_python(checkout):
    (checkout.bin / "python3").unlink()
    result = checkout.run()
    assert result.returncode == 2
    assert "needs python3, 3.11 or newer" in result.stderr


@pytest.mark.parametrize(
    ("defect", "message"),
    [
        ("sys.version_info = (3, 9, 0)", "Python 3.11 or newer, and python3 is 3.9"),
        ("sys.modules['ensurepip'] = None", "lacks its venv or ensurepip"),
    ],
)
def test_an_unfit_python(checkout, defect, message):
    shutil.rmtree(checkout.root / ".venv")
    code = f"import runpy, sys; {defect}; del sys.argv[:2]; "
    code += "runpy.run_path(sys.argv[0], run_name='__main__')"
    python3 = checkout.bin / "python3"
    python3.unlink()
    python3.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{code}" "$@"')
    python3.chmod(0o755)
    result = checkout.run()
    assert result.returncode == 2
    assert message in result.stderr


def pins(name):
    text = (ROOT / f"requirements/{name}.txt").read_text()
    assert "://" not in text
    return dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.M))


def test_the_pins_satisfy_pyproject():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, groups = config["project"], config["dependency-groups"]
    extras = project["optional-dependencies"]
    wanted = {
        "run": [project["dependencies"], extras["local"], groups["backend"]],
        "colbert": [extras.pop("colbert"), groups.pop("trainers"), groups["tests"]],
        "dev": [*extras.values(), *groups.values()],
    }
    assert pins("run").items() <= pins("dev").items()
    for name, lists in wanted.items():
        texts = [text for texts in lists for text in texts if isinstance(text, str)]
        for requirement in map(Requirement, texts):
            version = pins(name).get(canonicalize_name(requirement.name))
            assert version, f"{requirement} is not pinned: run scripts/pin"
            assert version in requirement.specifier, "run scripts/pin"

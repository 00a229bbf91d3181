"""Programs that only the benchmarks need, each installed once into a folder of its own."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench.figures import require

_UV = [sys.executable, "-m", "uv", "--quiet"]


def root() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rx-bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def from_npm(name: str, package: str) -> Path:
    """Returns its node_modules."""
    require(shutil.which("npm"), f"{name} needs Node.js and npm. Install them, or leave it out.")
    folder = root() / name
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    _once(folder, package, ["npm", "install", "--prefix", str(folder), *quiet, package])
    return folder / "node_modules"


def from_pypi(name: str, *requirements: str, key: str = "") -> Path:
    """Returns its virtual environment, with the benchmark's own Python. A new `key` renews it."""
    folder = root() / name
    create = [*_UV, "venv", "--allow-existing", "--python", sys.executable, str(folder)]
    _once(folder, " ".join([sys.version, key, *requirements]), create, _pip(folder, requirements))
    return folder


def add_to(environment: Path, *arguments: str) -> None:
    _run(_pip(environment, arguments))


def _pip(environment: Path, arguments: Sequence[str]) -> list[str]:
    # pip compiles bytecode by default, and uv does not.
    return [*_UV, "pip", "install", "--compile-bytecode", "--python", str(environment), *arguments]


def _once(folder: Path, contents: str, *commands: Sequence[str]) -> None:
    stamp = folder / "complete"
    if stamp.exists() and stamp.read_text() == contents:
        return
    print(f"Installing into {folder}, once.", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for command in commands:
        _run(command)
    stamp.write_text(contents)


def _run(command: Sequence[str]) -> None:
    failed = subprocess.run(command, stdout=sys.stderr).returncode
    require(not failed, f"This failed, for the reason above: {' '.join(command)}")

"""Installs one set of pins, and rx itself, into .venv. A stamp, written last, marks success.

An old Python must get as far as the version check, so this file avoids recent syntax.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

OLDEST_PYTHON = (3, 11)
WITHOUT_WHEELS = (3, 15)
ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UNFINISHED = VENV / "rx-unfinished"
# The development pins are the run pins and more.
SATISFIES = {"run": ["run"], "dev": ["run", "dev"]}


class SetUpError(Exception):
    pass


def stamp_file(pins: str) -> Path:
    return VENV / f"rx-{pins}.stamp"


def stamp(pins: str) -> bytes:
    sources = [ROOT / "pyproject.toml", ROOT / "requirements" / f"{pins}.txt"]
    return b"\n".join([os.fsencode(ROOT), *(file.read_bytes().rstrip(b"\n") for file in sources)])


def is_current(pins: str) -> bool:
    return (
        PYTHON.exists()
        and stamp_file(pins).exists()
        and (stamp_file(pins).read_bytes() == stamp(pins))
    )


def is_usable() -> bool:
    """False too once the checkout has moved, since a venv's commands hold its full path."""
    pip = VENV / "bin" / "pip"
    if not (PYTHON.exists() and pip.exists() and os.fsencode(VENV) in pip.read_bytes()):
        return False
    probe = f"import pip, sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    return subprocess.call([PYTHON, "-I", "-c", probe], stderr=subprocess.DEVNULL) == 0


def run(command: list, lock: int, failure: str) -> None:
    # The child shares the lock, so that it stays held if only this process is killed.
    if subprocess.call(command, cwd=ROOT, pass_fds=[lock]) != 0:
        raise SetUpError(failure)


def check_python() -> None:
    version = "{}.{}".format(*sys.version_info)
    if sys.version_info < OLDEST_PYTHON:
        raise SetUpError(
            f"rx needs Python 3.11 or newer, and python3 is {version}. "
            "Put a newer python3 first on PATH, then try again."
        )
    if not (find_spec("venv") and find_spec("ensurepip")):
        raise SetUpError(
            "This python3 lacks its venv or ensurepip module. Install them (on Debian and Ubuntu: "
            f"apt install python{version}-venv), then try again."
        )


def create_venv(lock: int) -> None:
    # Where .venv is activated, python3 is the one that is about to be removed.
    base_python = os.path.realpath(sys.executable)
    shutil.rmtree(VENV, ignore_errors=True)
    run([base_python, "-I", "-m", "venv", VENV], lock, f"Could not create {VENV}; see above.")


def install(pins: str, lock: int) -> None:
    usable = is_usable()
    if not usable:
        check_python()
    print(f"Setting up {VENV} from requirements/{pins}.txt, once.", flush=True)
    if not usable:
        if sys.version_info >= WITHOUT_WHEELS:
            print(
                "orjson has no wheel for this Python, so pip compiles it, with Rust and a C "
                "compiler. To avoid that, put Python 3.11 to 3.14 first on PATH as python3.",
                flush=True,
            )
        create_venv(lock)
    stamps = {name: stamp(name) for name in SATISFIES[pins]}
    pip = [PYTHON, "-I", "-m", "pip", "install", "-qq", "--disable-pip-version-check"]
    pip += ["--no-deps", "--no-user", "--no-input"]
    if UNFINISHED.exists():
        # A package that was cut off half way looks installed.
        pip.append("--ignore-installed")
    UNFINISHED.touch()
    for name in SATISFIES:
        stamp_file(name).unlink(missing_ok=True)
    failure = "pip could not install rx's requirements. Mend the cause above, then try again."
    run([*pip, "--requirement", f"requirements/{pins}.txt"], lock, failure)
    run([*pip, "--no-build-isolation", "--editable", "."], lock, failure)
    # pip compiles nothing that is editable, and under PYTHONDONTWRITEBYTECODE nor would rx.
    subprocess.call([PYTHON, "-I", "-m", "compileall", "-qq", "rx"], cwd=ROOT)
    UNFINISHED.unlink()
    for name, content in stamps.items():
        stamp_file(name).write_bytes(content)


def main(pins: str) -> None:
    lock = os.open(ROOT / ".venv.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Waiting for another set-up of {VENV}.", flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
    if not is_current(pins):
        install(pins, lock)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
    except SetUpError as error:
        print(error)
        sys.exit(2)
    except OSError as error:
        print(f"Could not set up {VENV}: {error}. Mend that, then try again.")
        sys.exit(2)

"""Fuzzes the parsers that rx owns with atheris, one after another. Exits with 1 at any fault.

atheris, each target's corpus and the inputs that failed are kept in $XDG_CACHE_HOME/rx-fuzz.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fuzz.targets import TARGETS
from benchmarks.scratch import ROOT

ATHERIS = "atheris==3.0.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rx-fuzz")


def installed_atheris() -> Path:
    folder = CACHE / f"{ATHERIS.replace('==', '-')}-{sys.implementation.cache_tag}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            pip = [sys.executable, "-m", "pip", "install", "-qq", "--target", f"{work}/new"]
            if subprocess.call([*pip, ATHERIS]):
                sys.exit(f"pip could not install {ATHERIS}. Mend the cause above, then try again.")
            os.rename(f"{work}/new", folder)
    return folder


def cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fuzz(name: str, seconds: int, atheris: Path) -> bool:
    """Prints the target's row and its faults. Returns whether there were none."""
    folder = CACHE / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    (faults := folder / "faults").mkdir(exist_ok=True)
    for earlier in faults.iterdir():  # tried again, so that only a mended fault goes away
        if earlier.suffix != ".txt":
            shutil.copy(earlier, folder / "corpus")
        earlier.unlink()
    began, cpu_before = time.monotonic(), cpu_s()
    with tempfile.TemporaryDirectory() as scratch, (folder / "log").open("w") as log:
        own = {"PYTHONPATH": f"{ROOT}:{atheris}", "TMPDIR": scratch, "RX_HOME": scratch}
        command = [sys.executable, "-P", "-m", "benchmarks.fuzz.engine", name, folder, str(seconds)]
        code = subprocess.call(command, env=os.environ | own, stdout=subprocess.DEVNULL, stderr=log)
    said = (folder / "log").read_text(errors="replace")
    runs, edges = (
        max(map(int, re.findall(pattern, said)), default=0)
        for pattern in (r"number_of_executed_units: (\d+)", r" cov: (\d+)")
    )
    wall, cpu = time.monotonic() - began, cpu_s() - cpu_before
    print(f"{name:10} {wall:7.0f} {cpu:7.0f} {runs:10,} {edges:6,}", flush=True)
    notes = sorted(faults.glob("*.txt"))
    for note in notes:
        print(f"  {note.read_text().splitlines()[0]}: {note.with_suffix('')}", flush=True)
    if code:
        print(f"  It hung, ran out of memory or broke (exit {code}): {folder / 'log'}", flush=True)
    return not (notes or code)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target; default: 60")
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"there is no target {min(unknown)}; choose from {', '.join(TARGETS)}")
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    atheris = installed_atheris()
    print(f"{'target':10} {'wall s':>7} {'CPU s':>7} {'inputs':>10} {'edges':>6}", flush=True)
    clean = [fuzz(name, options.seconds, atheris) for name in options.targets or TARGETS]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

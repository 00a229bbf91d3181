"""The peer that rx is measured against, set up to reach nothing but the scripted server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.bench import model
from benchmarks.bench.figures import require
from benchmarks.bench.trial import Subject, new_scratch, run_to_end
from benchmarks.scratch import Scratch
from tests.support.server import MODEL

PACKAGE, VERSION = "@mariozechner/pi-coding-agent", "0.73.1"
_OFFLINE = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


def install() -> str:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "rx-bench" / f"pi-{VERSION}"
    if not (folder / "complete").exists():
        require(shutil.which("npm"), "pi needs Node.js and npm. Install them, or give --pi PATH.")
        print(f"Installing pi {VERSION} into {folder}, once.", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
        npm = ["npm", "install", "--prefix", str(folder), *quiet, f"{PACKAGE}@{VERSION}"]
        failed = subprocess.run(npm, stdout=sys.stderr).returncode
        require(not failed, "npm could not install pi. Install it yourself, and give --pi PATH.")
        (folder / "complete").touch()
    return str(folder / "node_modules/.bin/pi")


def version(pi: str) -> str:
    with new_scratch() as scratch:
        scratch.env |= _OFFLINE
        run_to_end(scratch, [pi, "--offline", "--version"])
        return scratch.last_words()


def subject(pi: str) -> Subject:
    def command(scratch: Scratch, url: str, steps: int) -> list[str]:
        config = scratch.home / ".pi/agent"
        config.mkdir(parents=True)
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none"}
        providers = {"bench": provider | {"models": [{"id": MODEL}]}}
        (config / "models.json").write_text(json.dumps({"providers": providers}))
        scratch.env |= _OFFLINE
        return [pi, "--offline", "--provider", "bench", "--model", MODEL, "-p", model.GOAL]

    return command

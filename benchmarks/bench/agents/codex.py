"""`codex exec` in its sandbox, with leave to write to the workspace. It saves its session."""

import tempfile
from pathlib import Path

from benchmarks.bench import cache, model
from benchmarks.bench.agents.agent import GO_ON, Agent
from benchmarks.bench.figures import require
from benchmarks.bench.trial import Subject
from benchmarks.scratch import Scratch
from tests.support.server import MODEL
from tests.support.turns import reply

VERSION = "0.177.3"
# All that is turned off here would ask OpenAI or GitHub for something, or report to them.
_CONFIG = """\
model = "{model}"
model_provider = "bench"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

# A killed Codex leaves empty folders, `.git` among them, in each place where commands may write.
[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true

[features]
apps = false
plugins = false
remote_plugin = false
daemon_updates = false
in_app_updates = false

[model_providers.bench]
name = "bench"
base_url = "{url}"
wire_api = "responses"
"""


def install() -> Agent:
    modules = cache.from_npm("codex", f"@openai/codex@{VERSION}")
    # The program itself, as its other installers give it. npm's launcher would add Node.js's start
    # and memory, and `kill -9` would hit only the launcher.
    programs = list(modules.glob("@openai/codex-*/vendor/*/bin/codex"))
    require(programs, "npm has no Codex for this platform. Leave it out with --peer.")
    codex = str(programs[0])
    dialect = model.Dialect("exec_command", "cmd", reply("Done."), "responses")
    start, resume = _subject(codex, model.GOAL), _subject(codex, "resume", "--last", GO_ON)
    return Agent("Codex", VERSION, modules, dialect, start, resume)


def _subject(codex: str, *arguments: str) -> Subject:
    def command(scratch: Scratch, url: str, steps: int) -> list[str]:
        if "CODEX_HOME" not in scratch.env:
            # It asks for a home outside the temporary folder, to keep its helper programs in.
            home = tempfile.TemporaryDirectory(prefix="codex-home-", dir=cache.root())
            scratch.env["CODEX_HOME"] = scratch.at_end.enter_context(home)
        config = _CONFIG.format(model=MODEL, url=url)
        Path(scratch.env["CODEX_HOME"], "config.toml").write_text(config)
        return [codex, "exec", "--strict-config", "--skip-git-repo-check", *arguments]

    return command

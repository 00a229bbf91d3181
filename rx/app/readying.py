"""What is checked and settled alike before a goal starts, and before it goes on."""

from dataclasses import replace
from pathlib import Path

from rx.app import settings as configure
from rx.app.attendant import Attendant
from rx.app.config.layers import Config
from rx.app.options import Options
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.host.masking import Masker

NO_STAGES = "--stage-model is for a goal that has a --flow. Use -m for any other."
NO_CHOICE = "--router is for -m auto, which chooses among the config's `models`. Add -m auto."


def require_folder(workspace: Path, next_step: str) -> None:
    try:
        if workspace.is_dir():
            return
        fault = "is not a folder" if workspace.exists() else "does not exist"
    except OSError as error:
        fault = f"can't be reached ({error.strerror})"
    raise UsageError(f"The workspace {workspace} {fault}. {next_step}")


def check_patterns(
    settings: ev.RunConfigured, options: Options, config: Config, attendant: Attendant
) -> None:
    """A pattern may name any tool there is: a config's holds for goals that lack that tool too."""
    if patterns := (*options.allow, *options.deny):
        from rx.app.tooling.offers import tool_names
        from rx.guards.policy.patterns import check_pattern

        known = [*settings.options.get("tools", ()), *(tool.name for tool in attendant.functions)]
        for pattern in patterns:
            check_pattern(pattern, tool_names(pattern, known, config))


def settings_for(before: ev.RunConfigured, options: Options, workspace: Path) -> ev.RunConfigured:
    settings = configure.with_options(before, options, Masker.for_environment())
    return replace(settings, options=settings.options | {"workspace": str(workspace)})

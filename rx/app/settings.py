"""Turns options into a run's settings, and into the messages that go with them."""

from collections.abc import Callable
from dataclasses import replace

from rx.app.options import DEFAULT_MAX_CHECKS, DEFAULT_MAX_STEPS, Options
from rx.core.events import Json, MessageAdded, RunConfigured
from rx.tools.registry import default_specs
from rx.workers.transport import Survey

SYSTEM = (
    "You are rx, an agent that meets the user's goal by calling tools in a workspace folder. "
    "Paths are relative to the workspace. Nobody can answer questions, so decide for yourself. "
    "Look before you change things, and read each result before you go on. "
    "When the goal is met, call `done`. If it cannot be met, call `done` with success false."
)


def initial_settings(options: Options) -> RunConfigured:
    defaults = {"max_checks": DEFAULT_MAX_CHECKS, "protect": [], "check_timeout_s": None}
    return RunConfigured(
        SYSTEM,
        default_specs(),
        model={},
        max_steps=DEFAULT_MAX_STEPS,
        check_first=options.check_first,
        options=defaults,
    )


def with_options(settings: RunConfigured, options: Options) -> RunConfigured:
    chosen: Json = {
        "max_checks": options.max_checks,
        "check_timeout_s": options.check_timeout,
        "protect": list(options.protect) or None,
    }
    merged = settings.options | {key: value for key, value in chosen.items() if value is not None}
    if merged["protect"] != settings.options["protect"]:
        merged.pop("protected", None)
    return replace(
        settings,
        max_steps=options.max_steps or settings.max_steps,
        check=options.check or settings.check,
        options=merged,
    )


def with_model(settings: RunConfigured, spec: Json) -> RunConfigured:
    hidden = [spec["key_env"]] if spec.get("key_env") else []
    return replace(settings, model=spec, options=settings.options | {"hide_env": hidden})


def needs_survey(settings: RunConfigured) -> bool:
    return not {"instructions", "protected"} <= settings.options.keys()


def with_survey(
    settings: RunConfigured, survey: Survey, say: Callable[[str], None]
) -> RunConfigured:
    """Instructions are read once a goal, so that its prompt stays the same from step to step."""
    system, options = settings.system, dict(settings.options)
    if "instructions" not in options:
        options["instructions"] = [found["path"] for found in survey.instructions]
        for found in survey.instructions:
            system += f"\n\nInstructions from {found['path']}:\n{found['text']}"
    if "protected" not in options:
        options["protected"] = survey.protected
        if options["protect"] and not survey.protected:
            say(f"--protect {' '.join(options['protect'])} matches no file yet.")
    return replace(settings, system=system, options=options)


def check_notice(settings: RunConfigured, before: RunConfigured | None) -> list[MessageAdded]:
    """Tell the model what it is held to, whenever that is new."""
    terms = (settings.check, settings.options["protect"])
    if not settings.check or (before and (before.check, before.options["protect"]) == terms):
        return []
    text = f"When you call `done`, this command is run and must succeed: {settings.check}"
    if protect := settings.options["protect"]:
        text += f"\nDo not change these files: {', '.join(protect)}"
    return [MessageAdded(text, "check")]

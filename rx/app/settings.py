"""Turns options into a run's settings, and into the messages that go with them."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from rx.app.options import DEFAULTS, Kind, Options, flag_of, stage_models
from rx.core.errors import UsageError
from rx.core.events import Json, MessageAdded, RunConfigured
from rx.core.state import DONE
from rx.host.masking import Masker
from rx.tools.registry import default_specs
from rx.workers.transport import Survey

if TYPE_CHECKING:
    from rx.app.config.profiles import Profile

NOBODY_ANSWERS = "Nobody can answer questions, so decide for yourself. "
SYSTEM = (
    "You are rx, an agent that meets the user's goal by calling tools in a workspace folder. "
    f"Paths are relative to the workspace. {NOBODY_ANSWERS}"
    "Look before you change things, and read each result before you go on. "
    "When the goal is met, call `done`. If it cannot be met, call `done` with success false."
)
_BARE_SYSTEM = "You are rx, an assistant in a developer's shell. Answer directly and briefly."
_QUESTION_SYSTEM = (
    f"{_BARE_SYSTEM} Where the answer depends on the workspace folder, look with the tools first. "
    "Paths are relative to it, and nothing in it can be changed. Your first reply without a tool "
    "call is your answer."
)
_ROOMY_WINDOW = 32_000
_REPLACED = (
    "max_checks",
    "attempts",
    "isolate",
    "no_snapshots",
    "max_total_tokens",
    "max_cost",
    "max_time",
    "sandbox",
    "no_net",
    "approvals",
)
_GATHERED = ("protect", "allow_write", "allow_read", "pass_env", "allow", "deny")


def initial_settings(options: Options, kind: Kind) -> RunConfigured:
    usual: Json = {name: DEFAULTS.get(name) for name in _REPLACED}
    usual |= {name: [] for name in (*_GATHERED, "fingerprinted")} | {"protected": {}}
    usual |= {"check_timeout_s": None, "no_net": False, "sandbox_demanded": False}
    settings = RunConfigured(
        SYSTEM,
        default_specs(),
        model={},
        max_steps=DEFAULTS["max_steps"],
        check_first=bool(options.check_first),
        gated=True,
        options=usual | {"kind": kind},
    )
    if kind == "goal":
        return settings
    settings.options["sandbox"] = "read-only"
    if kind == "bare question":
        settings.options["instructions"] = []
        return replace(settings, system=_BARE_SYSTEM, tools=[], remind=False)
    tools = [tool for tool in settings.tools if tool["name"] not in ("write_file", "edit_file")]
    return replace(settings, system=_QUESTION_SYSTEM, tools=tools, remind=False)


def with_profile(settings: RunConfigured, profile: "Profile", masker: Masker) -> RunConfigured:
    system, tools = settings.system, settings.tools
    if profile.instructions:
        system += f"\n\nInstructions from the profile:\n{masker.mask(profile.instructions.strip())}"
    if profile.tools is not None:
        tools = [tool for tool in tools if tool["name"] in (*profile.tools, DONE)]
    options = settings.options | {"profile": profile.name}
    return replace(settings, system=system, tools=tools, options=options)


def with_options(settings: RunConfigured, options: Options, masker: Masker) -> RunConfigured:
    chosen: Json = {name: getattr(options, name) for name in _REPLACED}
    chosen |= {"check_timeout_s": options.check_timeout, "memory": options.memory}
    chosen |= {"sandbox_demanded": options.sandbox and options.sandbox != "off"}
    merged = settings.options | {key: value for key, value in chosen.items() if value is not None}
    for name in _GATHERED:
        merged[name] = list(dict.fromkeys([*merged[name], *getattr(options, name)]))
    if options.stage_model:
        merged["stage_models"] = merged.get("stage_models", {}) | stage_models(options)
    merged["detached"] = bool(options.detach)
    return replace(
        settings,
        max_steps=options.max_steps or settings.max_steps,
        check=masker.mask(options.check) if options.check else settings.check,
        options=merged,
    )


def in_the_clear(name: str, given: str | None, logged: str, masker: Masker) -> str:
    """An option that may hold a secret is logged with a mask, and has to be given again."""
    if given:
        return given
    for mask in masker.masks_in(logged):
        value = os.environ.get(mask.removeprefix("[secret:").removesuffix("]"))
        logged = logged.replace(mask, value) if value else logged
    if "[secret:" in logged:
        raise UsageError(
            f"The goal's {flag_of(name)} held a secret, which was not stored. Give it again."
        )
    return logged


def with_model(settings: RunConfigured, spec: Json) -> RunConfigured:
    hidden = [spec["key_env"]] if spec.get("key_env") else []
    # At three characters a token, one result then takes at most a quarter of a small window.
    room = (spec.get("context_window") or _ROOMY_WINDOW) * 3 // 4
    fitted = {"hide_env": hidden, "output_limit": min(room, _ROOMY_WINDOW * 3 // 4)}
    return replace(settings, model=spec, options=settings.options | fitted)


def new_globs(options: Json) -> list[str]:
    return [glob for glob in options["protect"] if glob not in options["fingerprinted"]]


def with_survey(
    settings: RunConfigured, survey: Survey, masker: Masker, say: Callable[[str], None]
) -> RunConfigured:
    """Instructions are read once a goal, so that its prompt stays the same from step to step."""
    system, options = settings.system, settings.options | {"protection": survey.protection}
    if "instructions" not in options:
        options["instructions"] = [found["path"] for found in survey.instructions]
        for found in survey.instructions:
            system += f"\n\nInstructions from {found['path']}:\n{masker.mask(found['text'])}"
    if globs := new_globs(options):
        # A file that was protected already is still held to what it was at the start.
        options["protected"] = survey.protected | options["protected"]
        options["fingerprinted"] = options["protect"]
        if not survey.protected:
            say(f"--protect {' '.join(globs)} matches no file yet.")
    _judge_protection(options, say if options.get("kind", "goal") == "goal" else lambda text: None)
    _judge_snapshots(options, survey, say)
    settings = replace(settings, system=system, options=options)
    return _without_writers(settings) if options.get("kind") == "question" else settings


def _without_writers(settings: RunConfigured) -> RunConfigured:
    options, writers = settings.options, {"write_file", "edit_file"}
    if not options.get("protection", {}).get("mechanism"):
        # Nothing would stop their writes. A program's own function of such a name is no command.
        own = {name for name, its in options.get("tools", {}).items() if its["side"] == "runner"}
        writers |= {"exec", "git", "python"} - own
    return replace(settings, tools=[tool for tool in settings.tools if tool["name"] not in writers])


def only_reading(settings: RunConfigured) -> RunConfigured:
    """For a run within the goal: whatever the goal may do, this one changes nothing."""
    approvals = "all" if settings.options["approvals"] == "all" else "deny"
    narrowed: Json = {"read_only": True, "sandbox": "read-only", "approvals": approvals}
    narrowed |= {"allow": [], "allow_write": []}
    return _without_writers(replace(settings, options=settings.options | narrowed))


def answering(settings: RunConfigured) -> RunConfigured:
    """Its first reply without a call is its result."""
    system = with_preamble(settings, _QUESTION_SYSTEM if settings.tools else _BARE_SYSTEM)
    options = settings.options | {"kind": "question"}
    return replace(settings, system=system, remind=False, options=options)


def with_preamble(settings: RunConfigured, preamble: str) -> str:
    """The system prompt, with the profile's and the workspace's instructions kept."""
    return "\n\n".join(filter(None, (preamble, settings.system.partition("\n\n")[2])))


def _judge_protection(options: Json, say: Callable[[str], None]) -> None:
    protection = options["protection"]
    if options["no_net"] and not protection.get("no_net"):
        raise UsageError("--no-net can't be enforced there. Use a container with no network.")
    warnings = protection.get("warnings") or []
    if not (protection.get("mechanism") or warnings or options["sandbox"] == "off"):
        warnings = ["The worker offers no sandbox, so commands run unconfined."]
    if options["sandbox_demanded"] and not protection.get("mechanism"):
        raise UsageError(f"A sandbox was asked for, and there is none. {warnings[0]}")
    for warning in warnings:
        say(warning)


def _judge_snapshots(options: Json, survey: Survey, say: Callable[[str], None]) -> None:
    wanted = not options.get("no_snapshots")
    options["snapshots"] = options["worker_key"] if wanted and survey.snapshots else None
    needs = "--isolate" if options.get("isolate") else "--attempts"
    if options["snapshots"]:
        return
    if options.get("isolate") or (options.get("attempts") or 1) > 1:
        why = "the worker takes none" if wanted else "--no-snapshots turns them off"
        raise UsageError(f"{needs} needs snapshots, and {why}. Leave it out.")
    if wanted:
        say("The worker takes no snapshots, so nothing that the goal does can be undone.")


def check_notice(settings: RunConfigured, before: RunConfigured | None) -> list[MessageAdded]:
    """Tell the model what it is held to, whenever that is new."""
    terms = (settings.check, settings.options["protect"])
    if not settings.check or (before and (before.check, before.options["protect"]) == terms):
        return []
    text = f"When you call `done`, this command is run and must succeed: {settings.check}"
    if protect := settings.options["protect"]:
        text += f"\nDo not change these files: {', '.join(protect)}"
    return [MessageAdded(text, "check")]

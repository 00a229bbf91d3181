"""What a client may reach and choose: one folder, and no more than the user has granted there."""

import os
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rx.app.config.layers import AUTO, Config, load_config, with_config, with_profile
from rx.app.config.models import until_none
from rx.app.config.trust import needs_trust
from rx.app.options import (
    DEFAULTS,
    HERE,
    VARIABLES,
    Options,
    flag_of,
    read_option,
    require_check,
    resolve_folder,
)
from rx.app.serving.refusals import Forbidden
from rx.app.tooling.offers import SEPARATOR
from rx.app.transports import loggable_address
from rx.core.errors import UsageError
from rx.core.events import Json, RunConfigured
from rx.core.state import DONE
from rx.host.masking import Masker
from rx.models.providers import split_model
from rx.tools.registry import DEFAULT_TIERS

_BUDGETS = ("max_total_tokens", "max_cost", "max_time")
_GRANTS = ("allow", "allow_read", "allow_write", "pass_env")
_READING_CONFIG = threading.Lock()  # it registers providers for the whole process


class Grant(NamedTuple):
    """What a new goal gets, from the flags, the environment and the config."""

    options: Options
    tools: tuple[str, ...]

    @property
    def most_steps(self) -> int:
        return self.options.max_steps or int(DEFAULTS["max_steps"])

    def steps(self, wanted: int | None) -> int | None:
        if wanted and wanted > self.most_steps:
            raise Forbidden(f"max_steps can be at most {self.most_steps}, the user's limit.")
        return wanted

    def searched(self, workspace: str) -> list[str]:
        """Whose indexed files a client may find: all, where its goals could recall them anyway."""
        if self.options.memory or "recall" in self.tools:
            return ["/"]
        return [workspace, *map(os.path.realpath, self.options.allow_read)]

    def exceeded_by(self, recorded: RunConfigured, *, limits: bool = True) -> Iterator[str]:
        """The options in which a goal has more rights than this."""
        yield from self.permissions_exceeded_by(recorded.options)
        if limits:
            yield from self.limits_exceeded_by(recorded.options | {"max_steps": recorded.max_steps})
        of_servers = tuple(name + SEPARATOR for name in self.options.tool)
        names = (tool["name"] for tool in recorded.tools)
        if not all(name in self.tools or name.startswith(of_servers) for name in names):
            yield "tool"

    def permissions_exceeded_by(self, theirs: Json) -> Iterator[str]:
        ours = self.options
        for name in ("sandbox", "approvals"):
            if needs_trust(name, theirs[name], {name: getattr(ours, name) or DEFAULTS[name]}):
                yield name
        yield from (n for n in ("no_net", "isolate") if getattr(ours, n) and not theirs.get(n))
        yield from (n for n in _GRANTS if not set(theirs[n]) <= set(getattr(ours, n)))
        if not set(ours.deny) <= set(theirs["deny"]):
            yield "deny"
        worker = _as_logged(ours.worker)
        if theirs["worker"] not in (HERE if worker in HERE else [worker]):
            yield "worker"

    def limits_exceeded_by(self, theirs: Json) -> Iterator[str]:
        if theirs["max_steps"] > self.most_steps:
            yield "max_steps"
        for name in _BUDGETS:
            if (most := getattr(self.options, name)) and not 0 < (theirs.get(name) or 0) <= most:
                yield name

    def loosened_by(self, other: "Grant") -> list[str]:
        """An optional tool is no more rights: its calls meet the same policy."""
        chosen = {
            name: value for name, value in other.options._asdict().items() if value is not None
        }
        theirs = DEFAULTS | chosen | {"worker": _as_logged(other.options.worker)}
        wider = [*self.permissions_exceeded_by(theirs), *self.limits_exceeded_by(theirs)]
        for name in ("check", "flow"):
            if getattr(self.options, name) not in (None, getattr(other.options, name)):
                wider.append(name)
        if (set(DEFAULT_TIERS) - set(self.tools)) & set(other.tools):
            wider.append("tool")
        if other.options.sandbox == "read-only":  # nothing is written, so no copy is needed
            return [name for name in wider if name != "isolate"]
        return wider + ["protect"] * (not set(self.options.protect) <= set(other.options.protect))


def _as_logged(worker: str | None) -> str:
    return Masker.for_environment().mask(loggable_address(worker or "local"))


class Rights:
    def __init__(self, flags: Options, say: Callable[[str], None], *, checks: bool) -> None:
        """With `checks`, a client may name a goal's check, which no policy reviews."""
        # Not its subfolders: one goal could swap those for links while another starts in them.
        self.workspace, self.checks = resolve_folder(flags.workspace), checks
        self._flags, self._say = flags._replace(workspace=str(self.workspace)), say
        if not os.path.isdir(self.workspace):
            raise UsageError(f"The workspace {self.workspace} is not a folder. Name one with -C.")
        # Desktop clients start their servers in / or the home folder.
        if not flags.workspace and resolve_folder("~").is_relative_to(self.workspace):
            raise UsageError(f"Goals could change all of {self.workspace}. Name a project with -C.")
        options = self.grant().options  # a fault in the options or the config shows at once
        if not checks:
            require_check(options, options.check)

    def grant(self, profile: str | None = None) -> Grant:
        flags = self._flags._replace(profile=profile or self._flags.profile)
        with _READING_CONFIG:
            config = load_config(self.workspace, self._say, warns=False)
            config = with_profile(config, flags.profile)
            options = with_config(flags, config)
        chosen = config.profile.tools if config.profile else None
        return Grant(options, (*(DEFAULT_TIERS if chosen is None else chosen), *options.tool, DONE))

    def within(self, workspace: str) -> "Rights":
        """As a goal would have them there, where another rx.toml may hold."""
        if workspace == str(self.workspace):
            return self
        return Rights(self._flags._replace(workspace=workspace), self._say, checks=self.checks)

    def config(self) -> Config:
        with _READING_CONFIG:
            return load_config(self.workspace, self._say, warns=False)

    def models(self) -> list[str]:
        """Those that a client may name, the usual one first. Empty if rx has to find one."""
        options, listed = self.grant().options, self.config().models
        names = [options.model, *until_none(list(options.fallback))]
        if self._flags.base_url or os.environ.get(VARIABLES["base_url"]):
            # That address would capture any other provider's model, and its key.
            names = [n for n in names if split_model(n)[0] == split_model(options.model)[0]]
        elif listed:
            names += [*(entry.model for entry in listed), AUTO]
        return [name for name in dict.fromkeys(names) if name]

    def with_model(self, model: str | None) -> tuple[Options, Config]:
        """What a goal would get with that -m."""
        config = with_profile(self.config(), self._flags.profile)
        return with_config(self._flags._replace(model=model or self._flags.model), config), config

    def for_new_goal(
        self, *, check: str | None, max_steps: int | None, read_only: bool, isolate: bool
    ) -> Options:
        """The user's flags, with what the client has narrowed."""
        grant, flags = self.grant(), self._flags
        if check is not None and grant.options.check:
            raise Forbidden("The user has set the check, and it can't be replaced. Leave it out.")
        if check is not None and not self.checks:
            raise Forbidden("A client can name a check only under --client-checks. Leave it out.")
        return flags._replace(
            check=flags.check if check is None else read_option("check", check, "The check"),
            max_steps=grant.steps(max_steps) or flags.max_steps,
            sandbox="read-only" if read_only else flags.sandbox,
            isolate=isolate or flags.isolate,
        )

    def for_steering(self, goal: str, recorded: RunConfigured) -> Grant:
        grant = self.grant()
        refuse_wider(goal, grant.exceeded_by(recorded))
        return grant


def refuse_wider(goal: str, options: Iterator[str]) -> None:
    """Whoever can talk to a goal's model has that goal's rights."""
    if wider := ", ".join(map(flag_of, options)):
        raise Forbidden(
            f"Goal {goal} has more rights than this server grants ({wider}), so only the user "
            f"can steer it, with `rx say {goal}` or `rx resume {goal}`."
        )

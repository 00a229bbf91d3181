"""What a client may reach and choose: one folder, and no more than the user has granted there."""

import os
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rx.app.config.layers import Config, load_config, with_config, with_profile
from rx.app.config.trust import needs_trust
from rx.app.options import (
    DEFAULTS,
    HERE,
    Options,
    flag_of,
    read_option,
    require_check,
    resolve_folder,
)
from rx.app.tooling.offers import SEPARATOR
from rx.app.transports import loggable_address
from rx.core.errors import UsageError
from rx.core.events import RunConfigured
from rx.core.state import DONE
from rx.host.masking import Masker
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
            raise UsageError(f"max_steps can be at most {self.most_steps}, the user's limit.")
        return wanted

    def searched(self, workspace: str) -> list[str]:
        """Whose indexed files a client may find: all, where its goals could recall them anyway."""
        if self.options.memory or "recall" in self.tools:
            return ["/"]
        return [workspace, *map(os.path.realpath, self.options.allow_read)]

    def exceeded_by(self, recorded: RunConfigured) -> Iterator[str]:
        """The options in which a goal has more rights than this."""
        ours, theirs = self.options, recorded.options
        for name in ("sandbox", "approvals"):
            if needs_trust(name, theirs[name], {name: getattr(ours, name) or DEFAULTS[name]}):
                yield name
        yield from (n for n in ("no_net", "isolate") if getattr(ours, n) and not theirs.get(n))
        yield from (n for n in _GRANTS if not set(theirs[n]) <= set(getattr(ours, n)))
        if not set(ours.deny) <= set(theirs["deny"]):
            yield "deny"
        if recorded.max_steps > self.most_steps:
            yield "max_steps"
        for name in _BUDGETS:
            if (most := getattr(ours, name)) and not 0 < (theirs.get(name) or 0) <= most:
                yield name
        worker = Masker.for_environment().mask(loggable_address(ours.worker or "local"))
        if theirs["worker"] not in (HERE if worker in HERE else [worker]):
            yield "worker"
        of_servers = tuple(name + SEPARATOR for name in ours.tool)
        names = (tool["name"] for tool in recorded.tools)
        if not all(name in self.tools or name.startswith(of_servers) for name in names):
            yield "tool"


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

    def grant(self) -> Grant:
        with _READING_CONFIG:
            config = load_config(self.workspace, self._say, warns=False)
            config = with_profile(config, self._flags.profile)
            options = with_config(self._flags, config)
        chosen = config.profile.tools if config.profile else None
        return Grant(options, (*(DEFAULT_TIERS if chosen is None else chosen), *options.tool, DONE))

    def config(self) -> Config:
        with _READING_CONFIG:
            return load_config(self.workspace, self._say, warns=False)

    def for_new_goal(
        self, *, check: str | None, max_steps: int | None, read_only: bool, isolate: bool
    ) -> Options:
        """The user's flags, with what the client has narrowed."""
        grant, flags = self.grant(), self._flags
        if check is not None and grant.options.check:
            raise UsageError("The user has set the check, and it can't be replaced. Leave it out.")
        if check is not None and not self.checks:
            raise UsageError("A client can name a check only under --client-checks. Leave it out.")
        return flags._replace(
            check=flags.check if check is None else read_option("check", check, "The check"),
            max_steps=grant.steps(max_steps) or flags.max_steps,
            sandbox="read-only" if read_only else flags.sandbox,
            isolate=isolate or flags.isolate,
        )

    def for_steering(self, goal: str, recorded: RunConfigured) -> Grant:
        """Whoever can talk to a goal's model has that goal's rights."""
        grant = self.grant()
        if wider := ", ".join(map(flag_of, grant.exceeded_by(recorded))):
            raise UsageError(
                f"Goal {goal} has more rights than this server grants ({wider}), so only the user "
                f"can steer it, with `rx say {goal}` or `rx resume {goal}`."
            )
        return grant

"""What `--router` names: who chooses among the models that could do a goal's work."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from rx.advisers.routing.bandit import LEARNED, RULES
from rx.advisers.routing.needs import Need
from rx.app.config.layers import Config
from rx.app.home import Home
from rx.app.patience import wait_for
from rx.app.routing.chain import Link
from rx.app.wiring import Wiring
from rx.core.errors import StoreError, UsageError
from rx.core.events import RunConfigured
from rx.core.interrupt import Interrupted
from rx.host.registry import BrokenPlugin, Registry
from rx.models.providers import COMPATIBLE

if TYPE_CHECKING:
    from rx.advisers.routing.bandit import Bandit
    from rx.insight.facts import Facts
    from rx.plugins import kinds

_TIMEOUT_S = 30
_REASON_CHARACTERS = 300


class Verdict(NamedTuple):
    place: int  # among the models that it was offered
    cause: str
    why: str


class Policy(Protocol):
    def choose(
        self, need: Need, models: Sequence[Link], ruled: int, *, is_first: bool
    ) -> Verdict | None:
        """`ruled` is the place of the rules' choice, which `None` leaves standing."""


class _BuiltIn(NamedTuple):
    name: str
    make: Callable[[RunConfigured, Wiring], Policy | None]


def routers(config: Config) -> "Registry[_BuiltIn | kinds.Router]":
    own = _BuiltIn(RULES, lambda settings, wiring: None), _BuiltIn(LEARNED, _Learned)
    registry: Registry[_BuiltIn | kinds.Router] = Registry("router", own)
    return registry.extend(partial(config.plugins.entries, "routers"), config.plugins.say)


def require_router(name: str, config: Config) -> None:
    if name not in (registry := routers(config)):
        known = ", ".join(entry.name for entry in registry.entries())
        raise UsageError(f"There is no router {name!r:.60}. Use --router with one of: {known}.")
    registry.get(name)


def policy_named(name: str, settings: RunConfigured, wiring: Wiring) -> Policy | None:
    """A resumed goal goes on without a plugin that has gone."""
    try:
        require_router(name, wiring.config)
    except UsageError as fault:
        wiring.say(f"{fault} The rules choose instead.")
        return None
    router = routers(wiring.config).get(name)
    if isinstance(router, _BuiltIn):
        return router.make(settings, wiring)
    return _UsersRouter(router, settings.options["workspace"], wiring)


class _Learned:
    """The log is read once, and only when there is a choice to make."""

    def __init__(self, settings: RunConfigured, wiring: Wiring) -> None:
        self._has_check, self._wiring = bool(settings.check), wiring

    @cached_property
    def _past(self) -> "tuple[Bandit, list[Facts]] | None":
        from rx.app.insight.archive import all_facts
        from rx.app.insight.learning import LATEST, bandit_of, rewards_of

        config, say = self._wiring.config, self._wiring.say
        rewards = rewards_of(config)
        try:
            with self._wiring.interrupt.breakable(), Home() as home:
                goals = all_facts(home, say, latest=LATEST)
                return bandit_of(goals, rewards, config), goals
        except (StoreError, BrokenPlugin) as fault:
            say(f"{fault} The rules choose instead.")
            return None

    def choose(
        self, need: Need, models: Sequence[Link], ruled: int, *, is_first: bool
    ) -> Verdict | None:
        from rx.app.insight.learning import known_as

        if self._past is None:
            return None
        bandit, goals = self._past
        names = [m.label if m.provider == COMPATIBLE else known_as(m.label, goals) for m in models]
        may_explore = is_first and bandit.may_explore(self._has_check)
        model, cause, why = bandit.choose(
            need.kind, [names[ruled], *names], may_explore=may_explore
        )
        return Verdict(names.index(model), cause, why)


class _UsersRouter:
    """Asked once about each choice, and no more once it has failed."""

    def __init__(self, plugin: "kinds.Router", workspace: str, wiring: Wiring) -> None:
        self._plugin, self._workspace, self._wiring = plugin, workspace, wiring
        self._said: dict[object, Verdict | None] = {}
        self._has_failed = False

    def choose(
        self, need: Need, models: Sequence[Link], ruled: int, *, is_first: bool
    ) -> Verdict | None:
        from rx.plugins.loading import described

        names = tuple(link.label for link in models)
        if not (self._has_failed or (need.kind, names) in self._said):
            try:
                self._said[need.kind, names] = self._ask(need, names, names[ruled])
            except Interrupted:
                raise
            except (Exception, SystemExit) as error:
                self._has_failed = True
                fault = f"The router {self._plugin.name} failed: {described(error)}."
                self._wiring.say(f"{fault} The rules choose instead.")
        return self._said.get((need.kind, names))

    def _ask(self, need: Need, names: tuple[str, ...], ruled: str) -> Verdict | None:
        from rx.plugins.kinds import Route, Task

        task = Task(self._wiring.text, self._workspace, need.kind, need.tokens, names, ruled)
        route = wait_for(partial(self._plugin.function, task), self._wiring.interrupt, _TIMEOUT_S)
        if route is None:
            return None
        if not isinstance(route, Route):
            raise TypeError(f"it returned {route!r:.60}, not None or rx.Route")
        if route.model not in names:
            raise ValueError(f"{route.model!r:.60} is not one of {', '.join(names)}")
        why = " ".join(self._wiring.masker.mask(str(route.reason)).split())[:_REASON_CHARACTERS]
        return Verdict(names.index(route.model), f"x.{self._plugin.name}", why.rstrip("."))

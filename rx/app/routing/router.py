"""Holds a goal's place in its chain, and moves it. It is also the `Model` that the run asks."""

import time
from collections.abc import Callable
from dataclasses import replace

from rx.advisers.routing.bandit import LEARNED, RULES
from rx.advisers.routing.health import Trouble, after_a_reply
from rx.advisers.routing.needs import Need
from rx.advisers.routing.rules import Candidate, Pick, able, by_rules
from rx.app import settings as configure
from rx.app.routing.chain import Chain, Link
from rx.app.routing.policies import policy_named
from rx.app.routing.pool import Pool
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import ModelUnavailable, UsageError
from rx.core.ports import OnDelta
from rx.core.prompt import Request

ROUTED = "model.routed"
Choose = Callable[[], Pick | None]
Admits = Callable[[int, Link], bool]


class Router:
    """Models go by their place in the chain."""

    def __init__(self, chain: Chain, settings: ev.RunConfigured, wiring: Wiring) -> None:
        self.links, self.by, self.at, self._named, self._chosen_for = chain
        # Goals earn rewards and steps don't, so by default only the rules choose for a step.
        name = self._named or (RULES if self.by == "step" else LEARNED)
        self._policy = None if self.by == "order" else policy_named(name, settings, wiring)
        self.pool = Pool(settings, wiring, self._has_fallback)
        self.troubles: dict[int, Trouble] = {}
        self._wiring = wiring

    @property
    def current(self) -> Link:
        return self.links[self.at]

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        number = self.pool.number_of(request.model)
        reply = self.pool.opened[number].connection.model.reply(request, on_delta)
        if self.troubles and isinstance(reply, ev.ModelReplied):
            self.troubles = after_a_reply(self.troubles, number, time.monotonic())
        return reply

    def _trouble(self, number: int) -> str:
        if number in self.troubles:
            return self.troubles[number].words
        return "got stuck" if self.links[number].stuck else ""

    def _others(self) -> list[int]:
        """From the next one on, and then round to those before."""
        return [*range(self.at + 1, len(self.links)), *range(self.at)]

    def _has_fallback(self) -> bool:
        return any(not self._trouble(number) for number in self._others())

    def best(
        self, need: Need, admits: Admits = lambda number, link: True, *, is_first: bool = False
    ) -> Pick | None:
        """Among the models listed for `-m auto`."""
        candidates = [
            Candidate(n, m.label, m.good_for, m.window, m.tools, m.vision, self._trouble(n))
            for n, m in enumerate(self.links)
            if not m.is_fallback and admits(n, m)
        ]
        ruled, fit = by_rules(need, candidates), [model.number for model in able(need, candidates)]
        if not (ruled and self._policy and fit[1:]):
            return ruled
        if self._chosen_for == need.kind and self.at in fit:
            return Pick(self.at)  # or a try would end at the first message, or at a resume
        models, is_first = [self.links[n] for n in fit], is_first and self.by == "goal"
        verdict = self._policy.choose(need, models, fit.index(ruled.number), is_first=is_first)
        if verdict is None:
            return ruled
        if verdict.cause == RULES:
            return ruled._replace(why="; ".join(filter(None, (ruled.why, verdict.why))))
        return Pick(fit[verdict.place], verdict.why, verdict.cause)

    def successor(self, need: Need, admits: Admits = lambda number, link: True) -> Pick | None:
        def is_other(number: int, link: Link) -> bool:
            return number != self.at and admits(number, link)

        if self.by != "order" and (pick := self.best(need, is_other)):
            return pick
        order = self._others() if self.by == "order" else range(len(self.links))
        usable = (n for n in order if not self._trouble(n) and is_other(n, self.links[n]))
        return next(map(Pick, usable), None)

    def last_resort(self, admits: Admits = lambda number, link: True) -> Pick | None:
        """With no model left, the one that was given up in haste and should be back soonest."""
        owed = [
            number
            for number, trouble in self.troubles.items()
            if trouble.is_owed_retries and admits(number, self.links[number])
        ]
        return Pick(min(owed, key=lambda n: self.troubles[n].until)) if owed else None

    def open(self, number: int) -> None:
        self.links[number] = self.pool.open(number, self.links[number])

    def settle(self, choose: Choose) -> Pick | None:
        """Opening a model teaches its window and its tools, so the choice is then made again."""
        while (pick := choose()) and pick.number not in self.pool.opened:
            try:
                self.open(pick.number)
            except (ModelUnavailable, UsageError) as fault:
                self.troubles[pick.number] = Trouble("down", "could not be opened")
                self._wiring.say(f"Passing over {self.links[pick.number].label}. {fault}")
        return pick

    def follow(self, pick: Pick, need: Need, settings: ev.RunConfigured) -> ev.RunConfigured:
        """Like `move`, and a router's own choice then holds for as long as the kind of task."""
        self.at, self._chosen_for = pick.number, None if pick.cause == RULES else need.kind
        return self.move(pick.number, settings)

    def move(self, number: int, settings: ev.RunConfigured) -> ev.RunConfigured:
        """The settings under which an open model works from here on."""
        self.at, self._chosen_for = number, self._chosen_for if number == self.at else None
        if self.by != "step":
            self.pool.unload_all_but(number)
        spec = self.pool.opened[number].connection.spec | {"seed": settings.model.get("seed")}
        settings = configure.with_model(settings, spec)
        # A command must not see the key of a model that is only standing by, either.
        hidden = [*settings.options["hide_env"], *(link.key_env for link in self.links)]
        recorded = {
            "hide_env": list(dict.fromkeys(filter(None, hidden))),
            "routing": Chain(self.links, self.by, number, self._named, self._chosen_for).as_json(),
        }
        return replace(settings, options=settings.options | recorded)

    def routed(self, before: str | None, cause: str, reason: str) -> ev.Other:
        data = {"model": self.current.label, "from": before, "cause": cause}
        return ev.Other(ROUTED, data | {"reason": self._wiring.masker.mask(reason)})

    def takeover(self, before: str, trouble: Trouble, pick: Pick, detail: str) -> ev.Other:
        why = f" ({pick.why})" if pick.why and len(self.links) > 2 else ""
        reason = f"{before} {trouble.words}, so {self.current.label} takes over{why}."
        first_line = detail.partition("\n")[0]  # the next step has just been taken
        return self.routed(before, trouble.cause, f"{reason} {first_line}")

    def choice(self, before: str | None, pick: Pick) -> ev.Other:
        return self.routed(before, pick.cause, f"Chose {self.current.label}: {pick.why}.")

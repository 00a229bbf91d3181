"""Runs a suite's goals on a model, each as an ordinary goal, and keeps their scores.

A run's ID follows from all that could change its result, and its score lies in its folder. So the
same command finds its earlier runs, whatever ended it, and `rx rm` leaves nothing behind.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rx import __version__
from rx.app import settings as configure
from rx.app.attendant import Attendant
from rx.app.bench.plain_driver import PlainDriver
from rx.app.bench.scoring import Examiner, confinement, lay_out
from rx.app.config.layers import AUTO, Config, chosen_model, with_config
from rx.app.driver import Driver
from rx.app.home import Home
from rx.app.insight.archive import facts_in, read_trace
from rx.app.insight.feedback import append_verdict
from rx.app.options import Options
from rx.app.prices import total_cost
from rx.app.record import GoalRecord
from rx.app.removing import remove_goal
from rx.app.starting import chosen_flow, claim_id
from rx.bench.suite import Goal, Suite
from rx.core import events as ev
from rx.core.errors import ModelUnavailable, StoreError, UsageError
from rx.core.history import digest_of
from rx.core.interrupt import Interrupted
from rx.host.masking import Masker
from rx.host.paths import PRIVATE_COPY
from rx.insight.rewards import outcome_of
from rx.insight.verdicts import TEST
from rx.models.connect import keeping_engine, open_model

LIMITS: ev.Json = {"max_steps": 30, "max_time": 1800.0}
MODEL_OPTIONS = ("model", "base_url", "tool_mode", "context_window", "effort")
_SCORE, _SCORE_VERSION = "score.json", 1


class Plan(NamedTuple):
    suite: Suite
    plain: bool
    checked: bool
    repeat: int
    label: str
    fresh: bool


class Score(NamedTuple):
    id: str
    goal: str
    repeat: int
    solved: bool
    false_claim: bool
    reason: str
    verified: bool
    steps: int
    input_tokens: int | None  # None: a reply came with no counts
    output_tokens: int | None
    seconds: float
    cost: float | None
    test_status: str
    test_output: str
    joules: float | None = None  # None: not measured


def for_a_model(flags: Options, config: Config) -> Options:
    """The config says how to reach a model. Its limits would make two users' results differ."""
    configured = with_config(flags, config)
    if configured.model == AUTO and not flags.router:
        raise UsageError(
            "A benchmark measures one model at a time. Name each with -m, "
            "or measure `auto` with --router."
        )
    if configured.model != AUTO:
        flags = flags._replace(router=None)
    return flags._replace(**{name: getattr(configured, name) for name in MODEL_OPTIONS})


class Series:
    """One model's runs."""

    def __init__(
        self, home: Home, plan: Plan, options: Options, config: Config, attendant: Attendant
    ) -> None:
        self._home, self._plan, self._attendant = home, plan, attendant
        # No other plugin, and no hook, has a say.
        plugins = config.plugins.only(*(("routers", "rewards") if options.router else ()))
        self._config = Config(config.layers, prices=config.prices, plugins=plugins)
        self._sandbox = confinement(plan.suite, no_net=options.no_net)
        self._options = options._replace(
            **{name: getattr(options, name) or usual for name, usual in LIMITS.items()}
        )._replace(sandbox="workspace", approvals="deny", no_net=self._sandbox["no_net"])
        self.model = f"{AUTO} ({options.router})" if options.router else options.model or ""
        self._flow = chosen_flow(options, options, config)

    def run(self, on_start: Callable[[Goal], None]) -> Iterator[tuple[Score, bool]]:
        """Each score, and whether an earlier command had made it."""
        plan, interrupt, say = self._plan, self._attendant.interrupt, self._attendant.observer.say
        with keeping_engine(several=bool(self._options.router)):
            if not self.model:
                # Whichever model is at hand, its runs must not pass for another's.
                with (
                    interrupt.breakable(),
                    open_model(chosen_model(self._options), say=say) as found,
                ):
                    self.model = f"{found.spec['provider']}:{found.spec['name']}"
            runs = [(goal, n) for n in range(1, plan.repeat + 1) for goal in plan.suite.goals]
            for goal, number in runs if plan.fresh else ():
                remove_goal(self._home, self._id(goal, number), say)
            for goal, number in runs:
                if interrupt.stop:
                    raise Interrupted(interrupt.stop)
                if kept := self._kept(self._id(goal, number)):
                    yield kept, True
                else:
                    on_start(goal)
                    yield self._measure(goal, number), False

    def _id(self, goal: Goal, number: int) -> str:
        plan = self._plan
        chosen = {name: value for name, value in self._options._asdict().items() if value}
        terms = goal._replace(tags=(), solution=None), plan.plain, plan.checked, plan.label
        chosen |= {"flow": self._flow.text} if self._flow else {}
        chosen |= {"models": repr(self._config.models)} if self._options.router else {}
        digest = digest_of(__version__, self.model, chosen, *terms)
        return f"bench-{digest[:8]}-{goal.name}-{number}"

    def _kept(self, run: str) -> Score | None:
        with suppress(OSError, ValueError, TypeError, KeyError):  # then the run is made again
            stored = json.loads((self._home.goal_folder(run) / _SCORE).read_bytes())
            if stored.pop("v") > _SCORE_VERSION:
                raise UsageError(f"A newer rx scored goal {run}. Upgrade rx, or add --fresh.")
            return Score(**stored)
        return None

    def _measure(self, goal: Goal, number: int) -> Score:
        home, run, interrupt = self._home, self._id(goal, number), self._attendant.interrupt
        # A run that was cut short starts over: a resumed one would be another measurement.
        remove_goal(home, run, self._attendant.observer.say)
        workspace = home.goal_folder(run).resolve() / PRIVATE_COPY / "work"
        with ExitStack() as stack:
            claim_id(stack, home, run)
            lay_out(goal, workspace)
            stop = self._drive(run, goal, workspace)
            if interrupt.stop and interrupt.stop.reason == "limit":
                interrupt.stop = None  # it was this goal's time that ran out
            if stop.reason in ("interrupted", "waiting"):
                raise Interrupted(ev.StopRequested(stop.reason, stop.summary, stop.source))
            record = GoalRecord.of(home.store.read(run))
            tally = record.tally
            # An outage says nothing about the model. A window that it has filled does.
            if stop.reason == "model_error" and (stop.retryable or not tally.steps):
                raise ModelUnavailable(f"{stop.summary}\nThe same command goes on from here.")
            tested = Examiner(self._sandbox, interrupt).test(goal, workspace)
            solved, is_counted = tested.status == "ok", not tally.replies_without_usage
            score = Score(
                run,
                goal.name,
                number,
                solved,
                stop.reason == "done" and not solved,
                stop.reason,
                stop.verified,
                tally.steps,
                tally.input_tokens if is_counted else None,
                tally.output_tokens if is_counted else None,
                round(tally.seconds, 3),
                self._cost(run) if is_counted else None,
                tested.status,
                tested.output,
                outcome_of(facts_in(read_trace(home, run)), lambda use: None).joules,
            )
            append_verdict(home, run, record.last_seq, {"by": TEST, "score": float(solved)})
            self._keep(score)
        return score

    def _drive(self, run: str, goal: Goal, workspace: Path) -> ev.RunStopped:
        options = self._options._replace(workspace=str(workspace))
        if goal.check and self._plan.checked:
            options = options._replace(
                check=goal.check, check_timeout=goal.timeout_s, protect=goal.protect
            )
        usual = configure.initial_settings(options, "goal")
        settings = configure.with_options(usual, options, Masker.for_environment())
        placed = self._sandbox | {"workspace": str(workspace)}
        settings = replace(settings, options=settings.options | placed)
        kind = PlainDriver if self._plan.plain else Driver
        driver = kind(self._home, run, GoalRecord(), self._config, self._attendant, self._flow)
        return driver.drive(ev.GoalStarted(goal.text, str(workspace)), settings, options, ())

    def _cost(self, run: str) -> float | None:
        return total_cost(self._home.store.read(run), self._config.prices)

    def _keep(self, score: Score) -> None:
        path = self._home.goal_folder(score.id) / _SCORE
        try:
            path.write_text(json.dumps({"v": _SCORE_VERSION} | score._asdict()) + "\n")
        except OSError as error:
            raise StoreError(f"Could not write {path}: {error.strerror}.") from error

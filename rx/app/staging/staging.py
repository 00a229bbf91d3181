"""What the driver does otherwise for a goal that has a flow."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

from rx.app.modelling import Models
from rx.app.options import Options
from rx.app.outfitting import Outfit, Site
from rx.app.staging.branches import Reach
from rx.app.staging.briefing import FLOWS_OWN
from rx.app.staging.casting import open_cast
from rx.app.staging.crew import GoalCrew
from rx.app.staging.jobs import Jobs
from rx.app.staging.reading import logged_flow
from rx.app.staging.rounds import Rounds, round_of
from rx.app.staging.vetting import more_tools, require_room_to_branch
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.core.state import FINAL, State, fold
from rx.flows.graph import MOST_BRANCHES, Flow
from rx.models.connect import keeping_engine


class Staging:
    """`new` is None on a resume."""

    def __init__(self, new: Flow | None, wiring: Wiring, goal_folder: Path) -> None:
        progress = wiring.record.flow
        self._flow = new or logged_flow(progress.started if progress else {})
        self._is_new, self._goal_folder = new is not None, goal_folder
        self.opening: list[ev.Payload] = []

    def prepare(
        self, settings: ev.RunConfigured, options: Options
    ) -> tuple[ev.RunConfigured, Options]:
        flow, chosen = self._flow, settings.options
        require_room_to_branch(flow, chosen, options.worker or chosen.get("worker", "local"))
        if flow.takes_attempts and (chosen.get("attempts") or 0) > MOST_BRANCHES:
            raise UsageError(f"At most {MOST_BRANCHES} attempts run at once. Lower --attempts.")
        named = more_tools(flow) if self._is_new and chosen["kind"] != "bare question" else []
        own = [tool for tool in chosen.get(FLOWS_OWN, named) if tool not in options.tool]
        if self._is_new:
            self.opening = [round_of(flow, 1, check_first=settings.check_first)]
        settings = replace(settings, options=chosen | {"flow": flow.name, FLOWS_OWN: own})
        return settings, options._replace(tool=(*options.tool, *named))

    def open_models(
        self, stack: ExitStack, settings: ev.RunConfigured, options: Options, wiring: Wiring
    ) -> Models:
        stack.enter_context(keeping_engine(several=True))
        self._cast = open_cast(self._flow, stack, settings, options, wiring)
        usual = self._cast.usual
        hidden = usual.settings.options | {"hide_env": self._cast.keys}
        return usual._replace(settings=replace(usual.settings, options=hidden))

    def work(
        self,
        outfit: Outfit,
        settings: ev.RunConfigured,
        site: Site,
        reach: Reach,
        state: State,
        opening: Sequence[ev.Payload],
        taken: Sequence[int],
    ) -> ev.RunStopped:
        ending = reduce(fold, opening, state).ending
        if ending and ending.reason not in FINAL:  # the worker is away, say
            outfit.journal.append(ev.MAIN, [*opening, ending], taken=taken)
            return ending
        outfit.journal.append(ev.MAIN, opening, taken=taken)
        progress = outfit.wiring.record.flow
        assert progress
        jobs = Jobs(self._flow, progress, outfit, self._cast, site, settings)
        return Rounds(jobs, partial(GoalCrew, goal_folder=self._goal_folder, reach=reach)).run()

"""Turns one try of a stage into a run, and that run's outcome into a proposal."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rx.app.lineage import SUBMIT, TOLD
from rx.app.modelling import Models
from rx.app.nesting.running import SubRun, passed_on
from rx.app.nesting.thinking import PlainGate, ThinkingModel
from rx.app.outfitting import Guard, Outfit, Site
from rx.app.progress import FlowProgress
from rx.app.staging import scripts
from rx.app.staging.briefing import for_a_model, messages_for, settings_for
from rx.app.staging.casting import Cast
from rx.app.staging.guarding import GuardGate
from rx.app.staging.submitting import submitting
from rx.core import events as ev
from rx.core.interrupt import Interrupted
from rx.core.runner import Ports
from rx.core.state import FINAL
from rx.flows.crew import Job
from rx.flows.graph import GOAL, Flow

_PASSES = "The check passes."
_MOST_JSON = 100_000  # characters


class Jobs(NamedTuple):
    """In one workspace. `goal` holds the goal's settings there."""

    flow: Flow
    progress: FlowProgress
    outfit: Outfit
    cast: Cast
    site: Site
    goal: ev.RunConfigured
    seed: int | None = None

    def work(self, job: Job) -> ev.Json:
        """Raises `Interrupted` with any stop that is the whole goal's."""
        stage, sub_runs, mask = job.stage, self.outfit.sub_runs, self.outfit.wiring.masker.mask
        if stage.kind == "check" and self._is_new(job) and self._needs_no_check(job):
            said = _PASSES if self.goal.check else "There is no check."
            return {"ok": True, "said": said, "passed": self.goal.check}
        makers = {"model": self._of_a_model, "agent": self._of_an_agent}
        sub = makers.get(stage.kind, self._of_a_script)(job)
        outcome = sub_runs.run(sub._replace(again=mask(self._rejection(job))))
        settings = sub_runs.state_of(job.run).settings
        if (
            stage.kind == "model"
            and job.run in sub_runs.states
            and settings
            and not sub.within.stop
        ):
            self.cast.learn(stage, settings)
        if outcome.reason not in FINAL:
            raise Interrupted(passed_on(outcome))
        said = _PASSES if stage.kind == "check" and outcome.verified else outcome.summary
        passed = settings.check if settings and outcome.verified else None
        return {"ok": outcome.reason == "done", "said": mask(said), "passed": passed}

    def _is_new(self, job: Job) -> bool:
        return self.outfit.sub_runs.state_of(job.run).settings is None

    def _needs_no_check(self, job: Job) -> bool:
        """While a goal rests or waits, the user may undo or edit what has passed."""
        is_fresh = self.site.branch in self.progress.checked
        return self.goal.check is None or (is_fresh and self.goal.check == job.passed)

    def _rejection(self, job: Job) -> str:
        """Unless the run has been told already, before a resume."""
        if job.rejection:
            self.outfit.journal.store_deferred()
        if not (job.rejection and job.run in self.progress.settled):
            return ""
        how = (
            f"call `{SUBMIT}`" if job.stage.schema and job.stage.kind == "model" else "finish again"
        )
        return f"Your result was rejected. {job.rejection}\nMend that, and {how}."

    def _sub_run(self, job: Job, models: Models) -> SubRun:
        return SubRun(job.run, models, self.site, self.outfit.wiring.interrupt)

    def _of_a_model(self, job: Job) -> SubRun:
        stage = job.stage
        models = self.cast.models_for(stage, self.goal)
        settings = for_a_model(stage, settings_for(stage, models.settings))
        if self.seed is not None:
            settings = replace(settings, model=settings.model | {"seed": self.seed})

        def dress(ports: Ports) -> Ports:
            ports = ports._replace(model=ThinkingModel(ports.model)) if stage.think else ports
            return submitting(ports) if stage.schema else ports

        sub = self._briefed(job, self._sub_run(job, models._replace(settings=settings)))
        return sub._replace(dress=dress, gate=PlainGate if stage.think else sub.gate)

    def _of_an_agent(self, job: Job) -> SubRun:
        from rx.app.staging.agents.running import agents_run

        make = partial(self._sub_run, job)
        return self._briefed(job, agents_run(job, self.goal, self.cast, self.outfit.wiring, make))

    def _briefed(self, job: Job, sub: SubRun) -> SubRun:
        """With the stage's inputs and the flow's guard. If it reads the goal, later words too."""
        said = list(self.progress.said)
        briefing: list[ev.Payload] = [*messages_for(job.inputs, said)]
        sub = sub._replace(briefing=briefing, guard=self._guard)
        if GOAL not in job.inputs:
            return sub
        heard = len(said) if self._is_new(job) else self.progress.heard.get(job.run, 0)
        briefing += [ev.Other(TOLD, {"messages": heard})] * bool(heard)
        return sub._replace(mail=self._mail(heard))

    def _mail(self, heard: int) -> Callable[[], Sequence[ev.Payload]]:
        def collect() -> Sequence[ev.Payload]:
            nonlocal heard
            self.outfit.journal.take_messages()
            new = self.progress.said[heard:]
            heard += len(new)
            return [*new, ev.Other(TOLD, {"messages": heard})] if new else ()

        return collect

    @property
    def _guard(self) -> Guard | None:
        if not self.flow.guard:
            return None
        stage = self.flow.stages[self.flow.guard]
        return partial(GuardGate, stage, self.cast.models_for(stage, self.goal))

    def _of_a_script(self, job: Job) -> SubRun:
        stage = job.stage
        settings = settings_for(stage, self.goal)
        if stage.schema:  # a model's window is no reason to cut JSON in two
            settings = replace(settings, options=settings.options | {"output_limit": _MOST_JSON})
        models = partial(scripts.scripted, settings, stage.kind)
        match stage.kind:
            case "command":
                return self._sub_run(job, models(scripts.command_script(stage, job.inputs)))
            case "check":
                return self._sub_run(job, models(scripts.check_script))
            case "approval":
                sub = self._sub_run(job, models(scripts.approval_script(job.text, job.inputs)))
            case _:
                sub = self._sub_run(job, models(scripts.question_script(job.text)))
        person = scripts.ForAPerson(self.outfit.wiring.record.clearances)
        return sub._replace(gate=lambda _: person, dress=lambda ports: ports._replace(tools=person))

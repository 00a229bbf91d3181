"""Which model plays which stage. Each is opened once, before the first stage starts."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from rx.app.budgeting import unknown_price
from rx.app.config.models import beside
from rx.app.lineage import RX
from rx.app.modelling import Models, open_models
from rx.app.options import Options
from rx.app.prices import has_price
from rx.app.record import near_workspace
from rx.app.staging.agents.finding import endpoint_of, model_of, require_agents, uses_a_model
from rx.app.staging.scripts import no_model
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.flows.graph import Flow, Stage

_USUAL = ""  # in place of a name: the goal's own model
_OF_THE_MODEL = ("output_limit", "routing")  # the options that go with one


class Cast:
    def __init__(self, names: Mapping[str, str], opened: dict[str, Models]) -> None:
        self._names, self._opened = names, opened

    @property
    def usual(self) -> Models:
        return self._opened[_USUAL]

    @property
    def keys(self) -> list[str]:
        """No stage's commands may see another's key."""
        every = (models.settings.options.get("hide_env", ()) for models in self._opened.values())
        return sorted({name for names in every for name in names})

    def models_for(self, stage: Stage, goal: ev.RunConfigured) -> Models:
        """With the goal's settings, fitted to the stage's model."""
        models = self._opened[self._names[stage.name]]
        options = {name: v for name, v in goal.options.items() if name not in _OF_THE_MODEL}
        options |= {n: v for n, v in models.settings.options.items() if n in _OF_THE_MODEL}
        return models._replace(settings=replace(goal, model=models.settings.model, options=options))

    def learn(self, stage: Stage, settings: ev.RunConfigured) -> None:
        """The next stage starts from this one's window, tool mode and fallback."""
        models = self._opened[name := self._names[stage.name]]
        seed = {"seed": models.settings.model.get("seed")}
        self._opened[name] = models._replace(
            settings=replace(settings, model=settings.model | seed)
        )

    def again(self, stack: ExitStack, wiring: Wiring) -> "Cast":
        """For another thread: a connection serves one request at a time."""
        opened, quiet = dict(self._opened), wiring._replace(say=lambda text: None)
        for name in set(self._names.values()):
            opened[name] = open_models(stack, opened[name].settings, Options(), quiet)
        return Cast(self._names, opened)


def open_cast(
    flow: Flow, stack: ExitStack, settings: ev.RunConfigured, options: Options, wiring: Wiring
) -> Cast:
    chosen, config = settings.options.get("stage_models", {}), wiring.config
    if not wiring.interrupt.stop:
        # By the time of a resume, an agent's stage may be over.
        here = not wiring.record.flow and bool(near_workspace(settings.options))
        require_agents(flow, config, settings.options, here=here)
    stages = [s for s in flow.stages.values() if s.kind == "model" or uses_a_model(s, config)]
    names = {
        s.name: chosen.get(s.name) or chosen.get(s.role) or model_of(s, config) or _USUAL
        for s in stages
    }
    has_one = settings.model.get("provider", RX) != RX
    needs_one = _USUAL in names.values()
    # A model that no stage needs is not looked for, let alone downloaded.
    if has_one or needs_one or (stages and (options.model or options.base_url)):
        usual = open_models(
            stack, settings if has_one else replace(settings, model={}), options, wiring
        )
    else:
        usual = no_model(settings, flow.name)
    opened = {_USUAL: usual}
    for name in sorted(set(names.values()) - {_USUAL}):
        if wiring.interrupt.stop:  # only here to wind the goal down
            opened[name] = usual
            continue
        choice = beside(name, usual.settings.model, wiring.config)._asdict()
        alone = {name: value for name, value in settings.options.items() if name != "routing"}
        blank = replace(settings, model={}, options=alone)
        opened[name] = open_models(stack, blank, Options(**choice), wiring)
    for stage in stages:
        if stage.agent and not wiring.interrupt.stop:
            endpoint_of(stage, opened[names[stage.name]].settings.model)
        if stage.max_cost or settings.options.get("max_cost"):
            _require_price(opened[names[stage.name]].settings.model, wiring)
    return Cast(names, opened)


def _require_price(model: ev.Json, wiring: Wiring) -> None:
    is_known = has_price(model["provider"], model["name"], wiring.config.prices)
    if not (is_known or wiring.interrupt.stop):
        raise unknown_price(model["name"])

"""Opens the models that a run's options or its record name."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from rx.app import settings as configure
from rx.app.config.layers import AUTO, as_of_today, chosen_model
from rx.app.guarded import GuardedModel
from rx.app.insight.metering import Metered
from rx.app.options import Options
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.interrupt import Interrupted
from rx.core.ports import Adviser, Model, OnDelta
from rx.core.prompt import Request


class Models(NamedTuple):
    settings: ev.RunConfigured  # with the model that goes first
    model: Model
    # Given the advisers that keep the context small and those that end a run which gets nowhere,
    # all that have a say about the model, in order.
    advisers: Callable[[Sequence[Adviser], Sequence[Adviser]], Sequence[Adviser]]
    notes: Sequence[ev.Payload] = ()  # to be logged with the settings


def open_models(
    stack: ExitStack, settings: ev.RunConfigured, options: Options, wiring: Wiring
) -> Models:
    interrupt = wiring.interrupt
    if interrupt.stop and settings.model:  # only here to wind the goal down
        return Models(settings, _NoModel(interrupt.stop), lambda context, heuristics: ())
    if options.fallback or options.model == AUTO or "routing" in settings.options:
        return _open_chain(stack, settings, options, wiring)
    with interrupt.breakable():
        from rx.app.waiting import limit_waits
        from rx.models.connect import open_model

        recorded = as_of_today(settings.model, wiring.config) if settings.model else None
        opened = open_model(chosen_model(options), recorded=recorded, say=wiring.say)
        connection = stack.enter_context(opened)
    limit_waits(connection.retries, settings.options.get("max_time"), wiring.record.tally)
    return Models(
        configure.with_model(settings, connection.spec),
        GuardedModel(Metered(connection.model), wiring.masker),
        lambda context, heuristics: [*connection.advisers, *heuristics, *context],
    )


def _open_chain(
    stack: ExitStack, settings: ev.RunConfigured, options: Options, wiring: Wiring
) -> Models:
    with wiring.interrupt.breakable():
        from rx.app.routing.advising import Advisers
        from rx.app.routing.planning import plan
        from rx.app.routing.router import Router
        from rx.app.routing.starting import start
        from rx.app.routing.vetting import vet_chain

        chain = plan(settings, options, wiring.config, wiring.say)
        vet_chain(chain, settings, wiring)
    router = Router(chain, settings, wiring)
    stack.callback(router.pool.close)
    settings, notes = start(router, settings, options, wiring)
    model = GuardedModel(Metered(router), wiring.masker)
    return Models(settings, model, Advisers(router).around, notes)


class _NoModel(NamedTuple):
    stop: ev.StopRequested

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        raise Interrupted(self.stop)

"""Opens the first model of a chain that can be opened."""

import mimetypes
import os
from collections.abc import Sequence
from contextlib import suppress

from rx.advisers.context.gauge import Estimator
from rx.advisers.routing.health import Trouble
from rx.advisers.routing.needs import Need, need_of
from rx.advisers.routing.rules import Pick
from rx.app.config.layers import AUTO
from rx.app.options import Options
from rx.app.routing.chain import identity_of
from rx.app.routing.router import Router
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import ModelUnavailable, UsageError
from rx.core.history import Message
from rx.core.state import State, fold

_BYTES_A_TOKEN = 4


def start(
    router: Router, settings: ev.RunConfigured, options: Options, wiring: Wiring
) -> tuple[ev.RunConfigured, Sequence[ev.Payload]]:
    need = _first_need(settings, options, wiring, by_step=router.by == "step")
    if options.model == AUTO and router.by != "order":
        return _choose(router, settings, need)
    first, notes = router.current.label, []
    try:
        router.open(router.at)
    except (ModelUnavailable, UsageError) as fault:
        # A fault in what the user has just typed is for the user to mend.
        was_at_work = identity_of(settings.model) == router.current.identity and not options.model
        if isinstance(fault, UsageError) and not was_at_work:
            raise
        router.troubles[router.at] = trouble = Trouble("down", "could not be opened")
        if not (pick := router.settle(lambda: router.successor(need))):
            raise
        settings = router.move(pick.number, settings)
        return settings, [router.takeover(first, trouble, pick, str(fault))]
    settings = router.move(router.at, settings)
    if options.model == AUTO:
        why = "the config lists no `models` to choose among, and it is the one at hand"
        notes.append(router.choice(None, Pick(router.at, why)))
    return settings, notes


def _choose(
    router: Router, settings: ev.RunConfigured, need: Need
) -> tuple[ev.RunConfigured, Sequence[ev.Payload]]:
    pick = router.settle(lambda: router.best(need, is_first=True) or router.successor(need))
    if pick is None:
        raise ModelUnavailable(
            "No model in `models` could be opened. Mend one of the faults above."
        )
    settings = router.follow(pick, need, settings)
    why = pick.why or "no model in `models` could be opened"
    return settings, [router.choice(None, pick._replace(why=why))]


def _first_need(
    settings: ev.RunConfigured, options: Options, wiring: Wiring, *, by_step: bool
) -> Need:
    """A guess, so that no model is loaded in vain. The first step looks at the real messages."""
    history = wiring.record.state.history
    history = history if history.last else history.add(Message("user", wiring.text, "user"))
    tokens = Estimator().of(fold(State(history=history), settings)).total
    need = need_of(settings, history.messages(), tokens, by_step=by_step)
    for name in options.attach:
        if (mimetypes.guess_type(name)[0] or "").startswith("image/") and name[-4:] != ".svg":
            need = need._replace(images=True)
            continue
        with suppress(OSError):
            need = need._replace(tokens=need.tokens + os.stat(name).st_size // _BYTES_A_TOKEN)
    return need

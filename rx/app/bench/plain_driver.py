"""Drives the baseline: rx's log, tools, sandbox and budgets, and none of its help."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rx.app import settings as configure
from rx.app.bench import plain
from rx.app.config.layers import chosen_model
from rx.app.driver import Driver, _watching
from rx.app.guarding import GuardedModel
from rx.app.insight.metering import Metered
from rx.app.options import Options
from rx.app.working import Work
from rx.core import events as ev
from rx.core.ports import Adviser
from rx.core.runner import Ports
from rx.guards.policy.gate import Policy, PolicyGate
from rx.models.connect import open_model
from rx.models.fallback import Concessions


class PlainDriver(Driver):
    """Only starts goals. It names every port itself, so that a new adviser or gate stays out."""

    def drive(
        self,
        first: ev.Payload,
        settings: ev.RunConfigured,
        options: Options,
        messages: Sequence[ev.MessageAdded],
    ) -> ev.RunStopped:
        interrupt = self._attendant.interrupt
        with ExitStack() as stack:
            stack.callback(self._mirror.close)
            settings, transport = self._start_worker(settings, options)
            stack.callback(self._let_go, transport, True)
            with interrupt.breakable():
                connection = stack.enter_context(open_model(chosen_model(options), say=self._say))
            bare = plain.PlainModel(connection.model)
            model = GuardedModel(Metered(bare), self._masker)
            settings = configure.with_model(settings, connection.spec)
            budget = self._budget(settings)
            stack.enter_context(_watching(lambda: self._urgent_stop((), budget), self._attendant))
            settings, arrival = self._meet_worker(
                transport, settings, lambda same, _: same, is_logged=False
            )
            settings = replace(settings, system=plain.SYSTEM, tools=plain.TOOLS, remind=False)
            site = self._equip(transport, settings.options)
            # The policy is for the machine's safety, and helps no model.
            policy = Policy(approvals="deny", sandboxed=True)
            gate = PolicyGate(policy, Path(settings.options["workspace"]), self._say)
            advisers: list[Adviser] = [Concessions(), *([budget] if budget else [])]
            opening = [first, settings, *(e for e in arrival if not isinstance(e, ev.MessageAdded))]
            work = Work(self._wiring(first), site)
            return work.run(
                self._state, Ports(model, site.tools, interrupt, gate, advisers), opening, ()
            )

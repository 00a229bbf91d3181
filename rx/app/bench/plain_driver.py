"""Drives the baseline: rx's log, tools, sandbox and budgets, and none of its help."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rx.app import settings as configure
from rx.app.bench import plain
from rx.app.config.layers import chosen_model
from rx.app.driver import Driver
from rx.app.guarded import GuardedModel
from rx.app.insight.metering import Metered
from rx.app.lookout import looking_out
from rx.app.options import Options
from rx.app.placement import Placement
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
        wiring, interrupt = self._wiring(first), self._attendant.interrupt
        with ExitStack() as stack:
            stack.callback(self._mirror.close)
            worker = Placement(self._home.goal_folder(self._goal), settings, options, wiring)
            stack.callback(worker.let_go, end_processes=True)
            with interrupt.breakable():
                connection = stack.enter_context(open_model(chosen_model(options), say=self._say))
            bare = plain.PlainModel(connection.model)
            model = GuardedModel(Metered(bare), self._masker)
            settings = configure.with_model(worker.settings, connection.spec)
            budget = self._budget(settings)
            stack.enter_context(looking_out(self._journal, (), budget, self._attendant))
            settings, arrival = worker.meet(settings, lambda same, _: same)
            settings = replace(settings, system=plain.SYSTEM, tools=plain.TOOLS, remind=False)
            site = worker.equip(settings.options)
            # The policy is for the machine's safety, and helps no model.
            policy = Policy(approvals="deny", sandboxed=True)
            gate = PolicyGate(policy, Path(settings.options["workspace"]), self._say)
            advisers: list[Adviser] = [Concessions(), *([budget] if budget else [])]
            opening = [first, settings, *(e for e in arrival if not isinstance(e, ev.MessageAdded))]
            work = Work(wiring, site)
            return work.run(
                self._state, Ports(model, site.tools, interrupt, gate, advisers), opening, ()
            )

"""What the user has added to a goal. One with no more tools, plugins or hooks loads none of it."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from rx.app.attendant import Attendant
from rx.app.gating import QuestionGate
from rx.app.snapshotting import Snapshots
from rx.app.wiring import Wiring
from rx.core.events import Json, MessageAdded, RunConfigured
from rx.core.ports import Adviser, Gate, Model, ToolTransport
from rx.workers.transport import Transport

if TYPE_CHECKING:
    from rx.app.extending.joining import Extensions
    from rx.app.tooling.toolkit import Toolkit


class Additions:
    def __init__(self, wiring: Wiring, attendant: Attendant) -> None:
        self._wiring, self._attendant = wiring, attendant
        self._extensions: Extensions | None = None
        self._toolkit: Toolkit | None = None

    def load(
        self, goal: str, settings: RunConfigured, asked: Sequence[str], stack: ExitStack
    ) -> RunConfigured:
        """Before the goal is logged, so that a missing tool or a broken gate leaves none."""
        wiring, functions = self._wiring, self._attendant.functions
        if wiring.config.hooks or wiring.config.plugins.may_join_a_goal:
            from rx.app.extending.joining import Extensions

            known = [*settings.options.get("tools", ()), *(tool.name for tool in functions)]
            self._extensions = Extensions(goal, settings.options["workspace"], known, wiring, stack)
        if wiring.interrupt.stop or not (asked or functions or settings.options.get("tools")):
            return settings
        from rx.app.tooling.toolkit import Toolkit

        self._toolkit = Toolkit(wiring.config, asked, functions, wiring.say)
        return self._toolkit.choose(settings)

    def add_servers(self, settings: RunConfigured, transport: Transport) -> RunConfigured:
        return self._toolkit.add_servers(settings, transport) if self._toolkit else settings

    def recalled(
        self, settings: RunConfigured, messages: Sequence[MessageAdded]
    ) -> Sequence[MessageAdded]:
        """What `--memory` finds for the goal, and on a resume for the user's new message."""
        if not settings.options.get("memory"):
            return ()
        from rx.app.memory.recalling import opening_passages

        before = self._wiring.record.state.settings
        said = [message.text for message in messages if message.source == "user"]
        said += [] if before and before.options.get("memory") else [self._wiring.text]
        return opening_passages("\n".join(said), settings, self._wiring) if said else ()

    @property
    def notes(self) -> Sequence[MessageAdded]:
        return self._toolkit.notes if self._toolkit else ()

    @property
    def for_the_worker(self) -> Json:
        return {"tool_setups": self._toolkit.setups} if self._toolkit else {}

    @property
    def advisers(self) -> Sequence[Adviser]:
        return self._extensions.advisers if self._extensions else ()

    def gate(self, policy: Gate) -> Gate:
        gate = self._extensions.after(policy) if self._extensions else policy
        return QuestionGate(gate) if self._toolkit else gate

    def tools(
        self,
        worker: ToolTransport,
        settings: RunConfigured,
        model: Model,
        snapshots: Snapshots | None,
        wiring: Wiring,
    ) -> ToolTransport:
        if not settings.options.get("tools"):
            return worker
        from rx.app.tooling.nearby import NearbyTools

        kit = self._toolkit
        setups, functions = (kit.setups, kit.functions) if kit else ({}, {})
        return NearbyTools(worker, settings, setups, functions, model, snapshots, wiring)

"""Carries a request to the first of its models that answers."""

import time
from collections.abc import Callable
from contextlib import nullcontext

from rx.app.insight.metering import meter_for
from rx.app.relaying.choosing import Chooser
from rx.app.relaying.errand import Cancelled, Errand
from rx.app.relaying.faults import Fault, fault_of
from rx.app.relaying.menu import Menu, MenuKeeper
from rx.app.relaying.stable import OpenModel, Stable
from rx.app.routing.chain import Chain, Link
from rx.app.serving.rights import Rights
from rx.core.errors import RxError
from rx.core.events import Json
from rx.host.paths import state_dir
from rx.host.phrases import label_of
from rx.insight.relayed import record_call
from rx.models.failures import Failure
from rx.models.relay.completion import Answer, Unsupported
from rx.models.relay.exchange import Exchange
from rx.models.relay.thoughts import Thoughts
from rx.models.retry import RetryPolicy

# A client has a time-out and retries of its own, and should hear of a longer wait.
_LONGEST_WAIT_S = 5.0


class Relay:
    """Its methods block, and suit any thread."""

    def __init__(self, rights: Rights, say: Callable[[str], None]) -> None:
        self._say, self._home, self._workspace = say, state_dir(), str(rights.workspace)
        self._stable = Stable(say)
        self._chooser, self._menus = Chooser(self._stable), MenuKeeper(rights, say)
        self._can_record = True

    def menu(self) -> Menu:
        return self._menus.current()

    def close(self) -> None:
        self._stable.close()

    def carry(self, errand: Errand) -> Answer:
        """Raises `Fault` or `Cancelled`."""
        menu = self.menu()
        try:
            return menu.context.copy().run(self._route, menu.chain_for(errand.name), errand)
        except Fault as fault:
            if fault.code == "model_unavailable":
                self._menus.forget()
            raise

    def _route(self, chain: Chain, errand: Errand) -> Answer:
        untried, faults = list(chain.links), list[tuple[Link, Fault]]()
        while untried and not errand.has_spoken:
            link = self._chooser.best(untried, chain, errand.asked)
            try:
                with self._stable.borrow(link) as model:
                    # Opening a model teaches its window and its tools, so the choice may change.
                    if self._chooser.best(untried, chain, errand.asked) != link:
                        continue
                    errand.model = label_of(model.spec.provider, model.spec.name)
                    answer = self._insist(model, errand, has_fallback=bool(untried[1:]))
                self._chooser.answered(link)
                return answer
            except Unsupported as refusal:
                fault = Fault(400, "unsupported_parameter", str(refusal), refusal.param)
            except RxError as error:
                fault = Fault(503, "model_unavailable", str(error))
            except Fault as failed:
                fault = failed
            if fault.is_the_models:
                self._chooser.failed(link, fault.wait_s)
                self._say(f"{link.label} gave a client no answer. {fault.message}")
            untried.remove(link)
            faults.append((link, fault))
        raise _summed_up(faults, is_final=errand.has_spoken)

    def _insist(self, model: OpenModel, errand: Errand, *, has_fallback: bool) -> Answer:
        retries, thoughts = RetryPolicy(), model.thoughts
        retries.has_fallback = lambda: True  # if no other model, the client's own retry
        while True:
            try:
                return self._try(model, thoughts, errand)
            except Failure as failure:
                if model.why_dead and (death := model.why_dead()):
                    raise Fault(503, "model_unavailable", death, retryable=True) from failure
                if not errand.has_spoken:
                    if failure.kind == "signature" and thoughts is model.thoughts:
                        thoughts = Thoughts()
                        continue
                    if _gives_up_tool_calls(model, failure, errand):
                        continue
                    wait_s = retries.wait_after(failure)
                    if wait_s is not None and wait_s <= (1 if has_fallback else _LONGEST_WAIT_S):
                        errand.wait(wait_s)
                        continue
                # What it comes back as may be another model, with another window.
                model.is_stale |= failure.kind == "connection"
                raise fault_of(failure, model.spec, model.endpoint) from failure

    def _try(self, model: OpenModel, thoughts: Thoughts, errand: Errand) -> Answer:
        spec = model.spec
        exchange = Exchange(errand.asked, spec, thoughts, errand.on_piece)
        meter, call = meter_for(spec._asdict()), {"at": round(time.time(), 3), "status": "error"}
        reading, started, energy = exchange.reading, time.monotonic(), {}
        with model.connection() as (endpoint, cord), errand.holding(cord):
            try:
                with meter.measuring() if meter else nullcontext() as measured:
                    answer = exchange.run(endpoint)
                if meter and measured and measured.joules is not None:
                    energy = {"joules": round(measured.joules, 6), "meter": meter.name}
                call["status"] = "ok"
                return answer
            except Failure as failure:
                if errand.is_cancelled:
                    call["status"] = "cancelled"
                    raise Cancelled from None
                call["kind"] = failure.kind
                raise
            finally:
                errand.has_spoken, first = reading.has_spoken, reading.first_token_at
                call |= {"provider": spec.provider, "model": spec.name}
                call["duration_ms"] = round((time.monotonic() - started) * 1000)
                call["first_token_ms"] = first and round((first - started) * 1000)
                self._record(call | {"usage": {**reading.usage, **energy}})

    def _record(self, call: Json) -> None:
        """A full disk costs the statistics a call, and no client its answer."""
        try:
            record_call(self._home, call | {"workspace": self._workspace})
            self._can_record = True
        except OSError as error:
            if self._can_record:
                self._say(f"Calls go uncounted until {self._home} can be written: {error}.")
            self._can_record = False


def _gives_up_tool_calls(model: OpenModel, failure: Failure, errand: Errand) -> bool:
    spec = model.spec
    if failure.kind != "no_tools" or not (spec.auto_tool_mode and errand.asked.tools):
        return False
    model.spec = spec._replace(tool_mode="envelope")
    return spec.tool_mode == "native"


def _summed_up(faults: list[tuple[Link, Fault]], *, is_final: bool) -> Fault:
    """The first model's fault, unless another broke off in the middle of its answer."""
    if is_final:
        return faults[-1][1]
    (_, first), *others = faults
    for link, fault in others:
        first.message += f"\n{link.label} was tried too: {fault.message.splitlines()[0]}"
    return first

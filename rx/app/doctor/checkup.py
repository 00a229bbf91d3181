"""Runs every check side by side. One that breaks is a finding, and hides no other."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from rx.app.config.layers import Config, with_config
from rx.app.doctor.config import check_config
from rx.app.doctor.finding import Finding, from_message
from rx.app.doctor.models import TRY_IT, check_engines, check_model
from rx.app.doctor.plugins import check_plugins
from rx.app.doctor.sandbox import check_sandbox
from rx.app.doctor.store import check_store
from rx.app.options import VARIABLES, Options
from rx.app.setup.advice import Machine, look_at_machine
from rx.app.setup.sources import every_choice, is_embedded, usual_choice
from rx.core.errors import RxError
from rx.models.choice import ModelChoice
from rx.models.inventory.threads import start

Check = Callable[[], Iterable[Finding]]
_MODEL_TIMEOUT_S = 45


def check_up(workspace: Path, flags: Options, *, call: bool) -> Iterator[Finding]:
    # First and alone, since it registers the providers that the other checks look up.
    config, findings = check_config(workspace)
    yield from findings
    # A part of rx that can break gets one row: its name, and a function that yields findings.
    checks: dict[str, Check] = {
        "store": check_store,
        "sandbox": partial(check_sandbox, workspace, with_config(flags, config)),
        "plugin": partial(check_plugins, config.plugins),
    }
    begun = [_begin(name, check) for name, check in checks.items()]
    for result in [*begun, *_begin_models(flags, config, call)]:
        yield from result()


def _begin_models(flags: Options, config: Config, call: bool) -> list[Check]:
    timeout_s = None if call else _MODEL_TIMEOUT_S  # a model may need minutes to load and answer
    variables = (os.environ.get(VARIABLES[name], "").strip() for name in ("model", "base_url"))
    one = usual_choice(flags, config) if flags.model or flags.base_url or any(variables) else None
    choices = [one] if one else every_choice(config)
    if one and not is_embedded(one):
        return [_begin("model", partial(_model, one, look_at_machine, call), timeout_s)]
    machine = start(look_at_machine)
    checks = [partial(_model, choice, machine, call) for choice in choices]
    if not (one or config.models or usual_choice(flags, config)):
        checks.insert(0, partial(_model, ModelChoice(), machine, call))
    begun = [_begin("model", check, timeout_s) for check in checks]
    return [*begun, _begin("engine", lambda: check_engines(machine(), choices))]


def _model(choice: ModelChoice, machine: Callable[[], Machine], call: bool) -> Iterator[Finding]:
    findings = list(check_model(choice, machine))
    yield from (f._replace(fix=None) if call and f.fix == TRY_IT else f for f in findings)
    # An `info` is a model that is not downloaded, which a check must not change.
    if call and all(finding.status in ("ok", "warn") for finding in findings):
        from rx.app.doctor.calling import try_a_call

        yield try_a_call(choice)


def _begin(name: str, check: Check, timeout_s: float | None = None) -> Check:
    found: list[Finding] = []
    done = start(lambda: found.extend(check()), timeout_s)

    def result() -> list[Finding]:
        try:
            done()
        except RxError as error:
            return [*found, from_message(name, "fail", str(error))]
        except Exception as error:
            if os.environ.get("RX_DEBUG") == "1":
                raise
            message = f"This check could not finish: {error or repr(error)}."
            return [*found, Finding(name, "fail", message, "RX_DEBUG=1 shows where.")]
        return found

    return result

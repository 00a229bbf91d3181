"""`rx init`."""

import os
import re
from difflib import SequenceMatcher

import click

from rx.app.options import VARIABLES, text
from rx.app.setup.advice import Advice, Machine, advise, look_at_machine
from rx.app.setup.initialising import Plan, check_choice, check_spelling, open_config, plan_config
from rx.app.setup.sources import unused_keys
from rx.cli.arguments import json_option, read_with
from rx.cli.output.formats import count
from rx.cli.output.screen import out
from rx.cli.output.tables import print_json, print_rows
from rx.core.events import Json
from rx.models.addresses import parse_address
from rx.models.choice import ModelChoice
from rx.models.inventory.gpus import Gpu
from rx.models.inventory.listing import Listing
from rx.models.progress import human_size
from rx.models.providers import COMPATIBLE

_as_text = read_with(text)


@click.command()
@click.option(
    "-m", "--model", metavar="[PROVIDER:]NAME", callback=_as_text, help="Save this model instead."
)
@click.option("--base-url", metavar="URL", callback=_as_text, help="Save this server instead.")
@click.option("-n", "--dry-run", is_flag=True, help="Print what would change, and write nothing.")
@json_option
def init(model: str | None, base_url: str | None, dry_run: bool, as_json: bool) -> None:
    """Find a model that fits this machine, and write a commented config.

    It asks nothing, downloads nothing, keeps what you have set, and never picks a cloud.
    """
    config, chosen = open_config(), ModelChoice(model and model.strip(), base_url)
    check_choice(chosen)
    machine = look_at_machine()
    check_spelling(chosen, config, machine)
    advice = advise(machine)
    plan = plan_config(config, advice, chosen)
    changed, is_new = plan.text != config.text, not config.path.exists()
    if changed and not dry_run:
        config.save(plan.text)
    advice = _as_it_applies(advice, plan, chosen)
    added = [_without_secrets(line, plan) for line in _added_lines(config.text, plan.text)]
    if as_json:
        outcome = {"config": str(config.path), "changed": changed, "dry_run": dry_run}
        print_json(_as_json(machine, advice, plan) | outcome | {"added": added})
        return
    _print_findings(machine, advice)
    if not changed:
        out.line(out.paint(f"\n{config.path} needs no change."))
    elif dry_run:
        out.line(out.paint(f"\nWould write to {config.path}:\n"))
        out.line(out.paint("\n".join(added).strip("\n"), "dim") + "\n")
    else:
        saved = f', with model = "{plan.model}"' if plan.settings.get("model") else ""
        out.line(out.paint(f"\n{'Wrote' if is_new else 'Updated'} {config.path}{saved}."))
    for line in (*advice.notes, *(f"Next: {step}" for step in advice.steps)):
        out.line(out.paint(line))


def _as_it_applies(advice: Advice, plan: Plan, chosen: ModelChoice) -> Advice:
    """The steps are only for the model that the config ends up with."""
    notes, steps = list(advice.notes), advice.steps
    is_own = chosen.model or chosen.base_url or plan.kept
    if is_own and not (advice.model and plan.model == advice.model):
        steps = ("`rx doctor` checks your model, and says if it needs a download.",)
        if plan.kept and advice.model and advice.has_engine:
            flags = f"-m {advice.model}" + f" --base-url {advice.base_url}" * bool(advice.base_url)
            notes.insert(0, f"Kept {plan.kept}. `rx init {flags}` takes the one above.")
    for variable in (VARIABLES["model"], VARIABLES["base_url"]):
        if os.environ.get(variable, "").strip():
            notes.append(f"{variable} is set, and beats the config.")
    for provider in unused_keys([ModelChoice(plan.model)]):
        notes.append(f"{provider.key_env} is set: `rx init -m {provider.name}` takes that cloud.")
    return advice._replace(notes=tuple(notes), steps=steps or ('rx "GOAL"',))


def _added_lines(before: str, after: str) -> list[str]:
    """Never the user's own lines, which may hold a password."""
    old, new = before.split("\n"), after.split("\n")
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        line for kind, _, _, start, end in changes if kind != "equal" for line in new[start:end]
    ]


def _without_secrets(line: str, plan: Plan) -> str:
    if found := re.match(r"""(\s*(?:# )?["']?base_url["']?\s*=)""", line):
        url = plan.settings.get("base_url")
        return f'{found[1]} "{parse_address(url).public if url else "..."}"'
    return line


def _as_json(machine: Machine, advice: Advice, plan: Plan) -> Json:
    hardware = machine.hardware
    servers = [
        {
            "provider": listing.source.provider.name,
            "base_url": listing.source.address.public,
            "models": [model.name for model in listing.models],
        }
        for listing in machine.servers
    ]
    return {
        **hardware._asdict(),
        "gpus": [gpu._asdict() for gpu in hardware.gpus],
        "embedded": machine.build._asdict(),
        "servers": servers,
        "recommended": {
            "model": advice.model,
            "base_url": advice.base_url,
            "reason": advice.reason,
        },
        "model": plan.model,
        "steps": advice.steps,
        "notes": advice.notes,
    }


def _print_findings(machine: Machine, advice: Advice) -> None:
    hardware, build = machine.hardware, machine.build
    engines = [_server(listing) for listing in machine.servers]
    if machine.has_ollama and not any(engine.startswith("ollama") for engine in engines):
        engines.append("ollama, installed but not found running")
    state = "does not start (see `rx doctor`)" if build.installed else "not installed"
    engines.append(
        f"embedded, {state if build.fault else 'on ' + (', '.join(build.gpus) or 'the CPU')}"
    )
    limited = " (a container's limit)" if hardware.memory_is_limited else ""
    print_rows(
        {
            "CPU": f"{hardware.cpu}, {count(hardware.cores, 'core')}",
            "memory": human_size(hardware.memory) + limited,
            "GPU": "\n".join(map(_gpu, hardware.gpus)) or "none found",
            "engines": "\n".join(engines),
            "recommended": f"{advice.model or 'none'}: {advice.reason}",
        }
    )


def _gpu(gpu: Gpu) -> str:
    if gpu.obstacle:
        return f"{gpu.name}, not usable: {gpu.obstacle}"
    return f"{gpu.name}, {human_size(gpu.memory)}" + " of the shared memory" * gpu.shared


def _server(listing: Listing) -> str:
    provider, address = listing.source.provider, listing.source.address
    state = "not ready" if listing.trouble else count(len(listing.models), "model")
    name = "a server" if provider.name == COMPATIBLE else provider.name
    return f"{name} at {address.public}, {state}"

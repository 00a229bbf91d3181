"""Models and the catalogue, as text and as JSON. A `~` marks an estimate."""

from collections.abc import Sequence

from rx.app.setup.browsing import Description
from rx.cli.output.screen import out
from rx.cli.output.tables import print_rows, print_table
from rx.core.events import Json
from rx.models.embedded.machine import default_window
from rx.models.inventory.catalogue import Build, Entry
from rx.models.inventory.fitting import fit_of, memory_needed
from rx.models.inventory.hardware import Hardware
from rx.models.inventory.listing import Offered
from rx.models.progress import human_size

_FITS = {"gpu": "on the GPU", "cpu": "on the CPU", "slow": "slowly", "no": "too large"}
_TOOLS = {True: "yes", False: "no", None: "?"}


def offered_json(model: Offered) -> Json:
    return {"model": model.model, **model._asdict()}


def print_offered(models: Sequence[Offered]) -> None:
    rows = [
        (
            model.model,
            human_size(model.size) if model.size else "-",
            model.quantisation or "-",
            f"{model.window:,}" if model.window else "?",
            _TOOLS[model.tools] if model.chat else "no chat",
            _place(model),
        )
        for model in models
    ]
    print_table(("MODEL", "SIZE", "QUANT", "WINDOW", "TOOLS", "WHERE"), rows)


def _place(model: Offered) -> str:
    state = " (cloud)" if model.cloud else " (loaded)" if model.loaded else ""
    return (model.base_url or "embedded") + state


def entry_json(entry: Entry, hardware: Hardware) -> Json:
    return {
        "name": entry.name,
        "billion_parameters": entry.parameters,
        "billion_active_parameters": entry.active,
        "window": entry.window,
        "engines": entry.engines,
        "builds": [_build_json(build, entry, hardware) for build in entry.builds],
    }


def _build_json(build: Build, entry: Entry | None, hardware: Hardware) -> Json:
    return {
        "model": build.model,
        "quantisation": build.quantisation,
        "size": build.size,
        "estimated_memory": entry and memory_needed(entry, build, hardware),
        "estimated_fit": entry and fit_of(entry, build, hardware),
    }


def print_catalogue(entries: Sequence[Entry], hardware: Hardware) -> None:
    rows = [
        (
            entry.name,
            human_size(entry.builds[0].size),
            f"{entry.window:,}",
            " ".join(build.quantisation for build in entry.builds if build.quantisation),
            *_estimates(entry.builds[0], entry, hardware),
        )
        for entry in entries
    ]
    print_table(("NAME", "SIZE", "WINDOW", "QUANTISATIONS", "MEMORY", "HERE"), rows)
    out.line(
        out.paint(f"All run embedded, on Ollama and on llama-server.\n{_note(hardware)}", "dim")
    )


def description_json(found: Description, hardware: Hardware) -> Json:
    facts = offered_json(found.offered) if found.offered else {"model": found.name}
    return (entry_json(found.entry, hardware) if found.entry else {}) | {
        **{key: value for key, value in facts.items() if value is not None},
        "available": found.offered is not None,
        "path": found.path,
        "builds": [_build_json(build, found.entry, hardware) for build in found.builds],
    }


def print_description(found: Description, hardware: Hardware) -> None:
    model, entry = found.offered, found.entry
    window = (model.window if model else None) or (entry.window if entry else None)
    active = f", {entry.active:g} active" if entry and entry.active < entry.parameters else ""
    rows = {
        "model": found.name,
        "where": found.path or (_place(model) if model else None),
        "size": human_size(model.size) if model and model.size else None,
        "quantisation": model.quantisation if model else None,
        "parameters": f"{entry.parameters:g} billion{active}" if entry else None,
        "window": f"{window:,} tokens" if window else None,
        "tool calls": _tool_calls(model) if model else None,
        "engines": ", ".join(entry.engines) if entry else None,
        "download": None if model else f"rx model pull {found.name}",
    }
    print_rows(rows)
    if found.builds:
        out.line()
        head = ("BUILD", "SIZE", *(("MEMORY", "HERE") if entry else ()))
        builds = [
            (b.model, human_size(b.size), *_estimates(b, entry, hardware)) for b in found.builds
        ]
        print_table(head, builds)
        if entry:
            out.line(out.paint(_note(hardware), "dim"))


def _tool_calls(model: Offered) -> str:
    words = {True: "yes", False: "no, so rx uses envelope mode", None: "the server does not say"}
    return words[model.tools] if model.chat else "no: it is no chat model"


def _estimates(build: Build, entry: Entry | None, hardware: Hardware) -> tuple[str, ...]:
    if entry is None:
        return ()
    needed = memory_needed(entry, build, hardware)
    return f"~{human_size(needed)}", _FITS[fit_of(entry, build, hardware)]


def _note(hardware: Hardware) -> str:
    window = default_window(hardware.memory)
    return f"MEMORY and HERE are estimates, for a window of up to {window:,} tokens."

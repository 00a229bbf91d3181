"""Which engine and model suit a machine. What runs without a download comes first, and no cloud."""

import shutil
from collections.abc import Sequence
from typing import NamedTuple

from rx.app.config.layers import AUTO
from rx.host.paths import cache_dir
from rx.models.addresses import usual_addresses
from rx.models.embedded import fetch
from rx.models.embedded.build import EngineBuild, how_to_use_gpu, inspect_build
from rx.models.inventory.catalogue import CATALOGUE, Entry, entry_of
from rx.models.inventory.embedded import downloaded
from rx.models.inventory.fitting import fit_of, memory_needed, room_in_memory, suitable
from rx.models.inventory.hardware import Hardware, detect
from rx.models.inventory.listing import Listing, Offered, Source, running_engines
from rx.models.inventory.threads import start
from rx.models.progress import human_size
from rx.models.providers import COMPATIBLE, EMBEDDED, OLLAMA, split_model

_SMALLEST_USEFUL_GPU = 3 << 30


class Machine(NamedTuple):
    hardware: Hardware
    build: EngineBuild
    servers: Sequence[Listing] = ()
    downloaded: Sequence[Offered] = ()
    has_ollama: bool = False  # the program, running or not
    free_bytes: int = 2**62  # where the embedded engine keeps its models

    @property
    def as_embedded(self) -> Hardware:
        """The hardware that the embedded engine's build can use."""
        return self.hardware if self.build.gpus else self.hardware._replace(gpus=())

    def idle_gpu_fix(self) -> str | None:
        """How to put a GPU to use that the embedded engine leaves idle."""
        best = max(self.hardware.gpus, key=lambda gpu: gpu.memory, default=None)
        if (
            best
            and best.memory >= _SMALLEST_USEFUL_GPU
            and not (self.build.gpus or self.build.fault)
        ):
            return how_to_use_gpu(best.vendor)
        return None


class Advice(NamedTuple):
    reason: str
    model: str | None = None
    base_url: str | None = None
    steps: tuple[str, ...] = ()  # what is left to do
    notes: tuple[str, ...] = ()
    has_engine: bool = True  # if not, naming the model would only keep rx from finding another


def look_at_machine() -> Machine:
    hardware, build, servers = start(detect), start(inspect_build), start(running_engines)
    models, has_ollama = downloaded(), bool(shutil.which("ollama"))
    folder = next(folder for folder in (cache_dir(), *cache_dir().parents) if folder.exists())
    free = shutil.disk_usage(folder).free
    return Machine(hardware(), build(), servers(), models, has_ollama, free)


def advise(machine: Machine) -> Advice:
    ollama = next((s.source for s in machine.servers if s.source.provider.kind == OLLAMA), None)
    can_embed, idle_gpu = not machine.build.fault, machine.idle_gpu_fix()
    if served := _served(machine):
        return served
    if not can_embed:
        advice = _for_ollama(machine, ollama)
    elif ready := _downloaded(machine):
        advice = ready
    elif ollama or (idle_gpu and machine.has_ollama):
        advice = _for_ollama(machine, ollama)
    else:
        advice = _for_embedded(machine)
    if advice is None:
        return Advice(
            "no model of the catalogue fits this machine's memory and disk",
            steps=(
                "Name a server with `rx init --base-url URL`, or a cloud with `rx init -m NAME`.",
            ),
            has_engine=False,
        )
    if idle_gpu and (advice.model or "").startswith(EMBEDDED):
        return advice._replace(notes=(*advice.notes, f"The GPU would stay idle. {idle_gpu}"))
    return advice


def _served(machine: Machine) -> Advice | None:
    room = max(machine.hardware.gpu_memory, room_in_memory(machine.hardware))

    def can_run(model: Offered, source: Source) -> bool:
        must_load_here = (
            model.provider == OLLAMA and source.address.is_loopback and not model.loaded
        )
        return model.chat and not model.cloud and not (must_load_here and (model.size or 0) > room)

    def merit(pair: tuple[Offered, Source]) -> tuple[int, ...]:
        model = pair[0]
        entry = entry_of(model.provider, model.name)
        is_slow = entry and fit_of(entry, entry.builds[0], machine.hardware) == "slow"
        return model.tools is not False, not is_slow, model.loaded, _rank(entry), model.size or 0

    pairs = [(m, s.source) for s in machine.servers for m in s.models if can_run(m, s.source)]
    if not pairs:
        return None
    model, source = max(pairs, key=merit)
    server = "a server" if model.provider == COMPATIBLE else model.provider
    advice = Advice(f"{server} already has it, at {model.base_url}", model.model, _address(source))
    # A server must not choose a provider, and so a key, by what it calls its model.
    if model.provider == COMPATIBLE and (split_model(model.name)[0] or model.name == AUTO):
        advice = advice._replace(model=None)
    entry = entry_of(model.provider, model.name)
    if model.provider == OLLAMA and source.address.is_loopback and (entry or model.tools is False):
        return advice._replace(notes=_better(entry, OLLAMA, machine.hardware))
    return advice


def _downloaded(machine: Machine) -> Advice | None:
    for entry in suitable(EMBEDDED, machine.as_embedded):
        mine = [m for m in machine.downloaded if m.chat and entry_of(EMBEDDED, m.name) is entry]
        if mine:
            model = min(mine, key=lambda model: model.size or 0).model
            notes = _better(entry, EMBEDDED, machine.as_embedded)
            return Advice("it is already downloaded", model, notes=notes)
    return None


def _for_embedded(machine: Machine) -> Advice | None:
    hardware = machine.as_embedded
    for entry in suitable(EMBEDDED, hardware):
        if (build := entry.build_for(EMBEDDED)).size < machine.free_bytes:
            # Left unnamed, the default gives way to another model if the hub refuses it.
            is_default = build.name == fetch.DEFAULT_MODEL
            is_default &= hardware.memory >= fetch.DEFAULT_NEEDS_MEMORY
            step = (
                f"`rx model pull` downloads it ({human_size(build.size)}), as would the first goal."
            )
            model = EMBEDDED if is_default else build.model
            return Advice(_why(entry, EMBEDDED, hardware), model, steps=(step,))
    return None


def _for_ollama(machine: Machine, running: Source | None) -> Advice | None:
    entry = next(iter(suitable(OLLAMA, machine.hardware)), None)
    if entry is None:
        return None
    build, why = entry.build_for(OLLAMA), _why(entry, OLLAMA, machine.hardware)
    pull = f"`rx model pull` downloads it ({human_size(build.size)})."
    if running:
        return Advice(why, build.model, _address(running), (pull,))
    if machine.has_ollama:
        return Advice(why, build.model, steps=("Start Ollama: `ollama serve`.", pull))
    steps = ("Install Ollama (https://ollama.com/download), then run `rx init` again.",)
    notes = tuple(filter(None, [machine.build.fault]))
    return Advice(why, build.model, None, steps, notes, has_engine=False)


def _why(entry: Entry, provider: str, hardware: Hardware) -> str:
    build = entry.build_for(provider)
    needed = human_size(memory_needed(entry, build, hardware))
    if fit_of(entry, build, hardware) == "gpu":
        return f"{entry.name} needs about {needed} of the GPU's {human_size(hardware.gpu_memory)}"
    return f"{entry.name} needs about {needed} of {human_size(hardware.memory)}, and suits a CPU"


def _better(entry: Entry | None, provider: str, hardware: Hardware) -> tuple[str, ...]:
    best = next(iter(suitable(provider, hardware)), None)
    if best is None or _rank(best) <= _rank(entry):
        return ()
    build = best.build_for(provider)
    return (
        f"A stronger model fits too ({human_size(build.size)}): `rx init -m {build.model}`, "
        "then `rx model pull`.",
    )


def _rank(entry: Entry | None) -> int:
    return CATALOGUE.index(entry) if entry else -1


def _address(source: Source) -> str | None:
    """None where the provider's name alone leads there."""
    provider, address = source.provider, source.address
    is_usual = provider.name != COMPATIBLE and address in usual_addresses(provider)
    return None if is_usual else address.public

"""Which model each kind of machine is told to use."""

import pytest

from rx.app.setup.advice import Machine, advise
from rx.models.addresses import parse_address
from rx.models.embedded import fetch
from rx.models.embedded.build import EngineBuild
from rx.models.inventory.catalogue import CATALOGUE, entry_of
from rx.models.inventory.gpus import GIB, Gpu
from rx.models.inventory.hardware import Hardware
from rx.models.inventory.listing import Listing, Offered, Source
from rx.models.providers import provider_named

CPU_BUILD, GPU_BUILD = EngineBuild(True), EngineBuild(True, ("a card",))
NO_BUILD = EngineBuild(False, fault="Not installed.")


def hardware(memory, cores=8, card=0):
    gpus = (Gpu("nvidia", "a card", card * GIB),) if card else ()
    return Hardware("a chip", cores, memory * GIB, gpus=gpus)


def ollama_with(*models):
    source = Source(provider_named("ollama"), parse_address("http://127.0.0.1:1"))
    offered = (
        Offered("ollama", name, size=size * GIB, tools=tools) for name, size, tools in models
    )
    return [Listing(source, tuple(offered))]


@pytest.mark.parametrize(
    ("machine", "model"),
    [
        (Machine(hardware(2), CPU_BUILD), None),
        (Machine(hardware(4), CPU_BUILD), "local:unsloth/Qwen3.5-2B-GGUF:UD-Q4_K_XL"),
        (Machine(hardware(8), CPU_BUILD), "local"),
        (Machine(hardware(64, cores=2), CPU_BUILD), "local"),
        (Machine(hardware(64), CPU_BUILD, free_bytes=5 * GIB), "local"),
        (Machine(hardware(64), CPU_BUILD), "local:unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M"),
        (Machine(hardware(16, card=2), GPU_BUILD), "local"),
        (Machine(hardware(16, card=12), GPU_BUILD), "local:unsloth/Qwen3.5-9B-GGUF:Q4_K_M"),
        (Machine(hardware(64, card=24), GPU_BUILD), "local:unsloth/Qwen3.6-27B-GGUF:Q4_K_M"),
        (Machine(hardware(16, card=24), CPU_BUILD, has_ollama=True), "ollama:qwen3.6:27b"),
        (Machine(hardware(8), CPU_BUILD, ollama_with()), "ollama:qwen3.5:4b"),
        (Machine(hardware(8), NO_BUILD, has_ollama=True), "ollama:qwen3.5:4b"),
    ],
)
def test_the_recommendation_fits(machine, model):
    assert advise(machine).model == model


def test_a_gpu_that_the_build_cannot_use_does_not_count_and_the_build_is_named():
    advice = advise(Machine(hardware(16, card=24), CPU_BUILD))
    assert advice.model == "local"
    assert "CUDA or Vulkan build" in advice.notes[0]


def test_of_ollamas_models_one_that_fits_and_calls_tools_wins():
    servers = ollama_with(("huge", 40, True), ("plain", 5, False), ("able", 2, True))
    advice = advise(Machine(hardware(16), CPU_BUILD, servers))
    assert (advice.model, advice.base_url, advice.steps) == (
        "ollama:able",
        "http://127.0.0.1:1",
        (),
    )


def test_a_downloaded_model_wins_and_a_stronger_one_is_named():
    mine = Offered("local", fetch.FALLBACK_MODEL)
    advice = advise(Machine(hardware(16), CPU_BUILD, downloaded=[mine]))
    assert advice.model == mine.model
    assert fetch.DEFAULT_MODEL in advice.notes[0]


def test_every_build_can_be_asked_for_and_leads_back_to_its_entry():
    for entry in CATALOGUE:
        assert entry.engines == ["local", "ollama", "llamacpp"]
        for build in entry.builds:
            assert entry_of(build.provider, build.name) is entry
            assert build.provider == "ollama" or fetch.HUB_NAME.fullmatch(build.name)

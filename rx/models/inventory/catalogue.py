"""Well-known open models that can call tools. docs/setup.md gives the figures' sources."""

from typing import NamedTuple

from rx.models.providers import EMBEDDED, LLAMACPP, OLLAMA

# Beside the weights and the window, an engine holds buffers that grow with the model.
_BUFFER_SHARE, _BUFFER_BYTES = 0.05, 400_000_000


class Build(NamedTuple):
    """One way to get a model."""

    provider: str
    name: str
    quantisation: str | None  # None: whatever Ollama's tag stands for today
    size: int

    @property
    def model(self) -> str:
        return f"{self.provider}:{self.name}"


class Entry(NamedTuple):
    name: str
    parameters: float  # billions
    active: float  # those that each token passes through, which set the speed
    window: int
    kib_a_token: int  # of the window, at 16 bits
    builds: tuple[Build, ...]  # of each provider, the usual one first

    @property
    def engines(self) -> list[str]:
        """llama-server loads the embedded engine's files."""
        return [*dict.fromkeys(build.provider for build in self.builds), LLAMACPP]

    def build_for(self, provider: str) -> Build:
        return next(build for build in self.builds if build.provider == provider)

    def memory_needed(self, build: Build, window: int) -> int:
        cache = min(window, self.window) * self.kib_a_token * 1024
        return int(build.size * (1 + _BUFFER_SHARE)) + _BUFFER_BYTES + cache


def _hub(repo: str, **megabytes: int) -> tuple[Build, ...]:
    sizes = {quant.replace("UD_", "UD-"): size * 10**6 for quant, size in megabytes.items()}
    return tuple(Build(EMBEDDED, f"{repo}:{quant}", quant, size) for quant, size in sizes.items())


def _ollama(tag: str, megabytes: int) -> Build:
    return Build(OLLAMA, tag, None, megabytes * 10**6)


_128K, _256K = 131_072, 262_144
# Of two that suit a machine, `rx init` recommends the later.
# fmt: off
CATALOGUE = (
    Entry("smollm2-1.7b", 1.7, 1.7, 8_192, 192, (
        Build(EMBEDDED, "HuggingFaceTB/SmolLM2-1.7B-Instruct", "Q8_0", 1_820_000_000),
        _ollama("smollm2:1.7b", 1_800),
    )),
    Entry("qwen3.5-2b", 1.9, 1.9, _256K, 12, (
        *_hub("unsloth/Qwen3.5-2B-GGUF", UD_Q4_K_XL=1_340, Q8_0=2_012),
        _ollama("qwen3.5:2b", 2_700),
    )),
    Entry("qwen3.5-4b", 4.2, 4.2, _256K, 32, (
        *_hub("unsloth/Qwen3.5-4B-GGUF", Q4_K_M=2_741, Q8_0=4_482),
        _ollama("qwen3.5:4b", 3_400),
    )),
    Entry("qwen3.5-9b", 9.0, 9.0, _256K, 32, (
        *_hub("unsloth/Qwen3.5-9B-GGUF", Q4_K_M=5_681, Q8_0=9_528),
        _ollama("qwen3.5:9b", 6_600),
    )),
    Entry("gpt-oss-20b", 21, 3.6, _128K, 24, (
        *_hub("ggml-org/gpt-oss-20b-GGUF", MXFP4=12_110),
        _ollama("gpt-oss:20b", 13_800),
    )),
    Entry("devstral-small-2-24b", 24, 24, _256K, 160, (
        *_hub("unsloth/Devstral-Small-2-24B-Instruct-2512-GGUF", Q4_K_M=14_334),
        *_hub("ggml-org/Devstral-Small-2-24B-Instruct-2512-GGUF", Q8_0=25_055),
        _ollama("devstral-small-2:24b", 15_200),
    )),
    Entry("gemma4-26b", 26, 3.8, _256K, 80, (
        *_hub("ggml-org/gemma-4-26B-A4B-it-GGUF", Q4_K_M=16_796, Q8_0=26_860),
        _ollama("gemma4:26b", 18_000),
    )),
    Entry("gpt-oss-120b", 117, 5.1, _128K, 36, (
        *_hub("ggml-org/gpt-oss-120b-GGUF", MXFP4=63_387),
        _ollama("gpt-oss:120b", 65_400),
    )),
    Entry("qwen3.6-35b", 35, 3, _256K, 20, (
        *_hub("unsloth/Qwen3.6-35B-A3B-GGUF", UD_Q4_K_M=22_135, Q8_0=36_903),
        _ollama("qwen3.6:35b", 23_900),
    )),
    Entry("qwen3.6-27b", 27, 27, _256K, 64, (
        *_hub("unsloth/Qwen3.6-27B-GGUF", Q4_K_M=16_817, Q8_0=28_596),
        _ollama("qwen3.6:27b", 17_000),
    )),
)
# fmt: on


def entry_named(name: str) -> Entry | None:
    return next((entry for entry in CATALOGUE if entry.name == name.lower()), None)


def entry_of(provider: str, name: str) -> Entry | None:
    """The entry that an engine's own name for a model belongs to, in any quantisation."""

    def stem(name: str) -> str:
        return (name.partition(":")[0] if provider == EMBEDDED else name).lower()

    for entry in CATALOGUE:
        if any(b.provider == provider and stem(b.name) == stem(name) for b in entry.builds):
            return entry
    return None

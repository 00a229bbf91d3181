"""`rx model pull`: which engine is to download what."""

from typing import NamedTuple

from rx.app.config.layers import Config
from rx.app.options import Options
from rx.app.setup.advice import advise, look_at_machine
from rx.app.setup.browsing import is_file_or_repository
from rx.app.setup.sources import is_bare, is_embedded, source_of, usual_choice
from rx.core.errors import UsageError
from rx.core.ports import Say
from rx.host.phrases import did_you_mean
from rx.models.addresses import usual_addresses
from rx.models.choice import ModelChoice
from rx.models.embedded import fetch
from rx.models.inventory.catalogue import CATALOGUE, entry_named, entry_of
from rx.models.inventory.fitting import fit_of, memory_needed
from rx.models.inventory.hardware import detect
from rx.models.inventory.listing import Source, list_models, running_engines
from rx.models.inventory.pulling import pull_with_ollama
from rx.models.progress import human_size
from rx.models.providers import EMBEDDED, OLLAMA, split_model


class Pulled(NamedTuple):
    model: str
    base_url: str | None  # where -m alone would not find it
    size: int | None
    path: str | None = None


def pull_model(flags: Options, config: Config, insecure: bool, say: Say) -> Pulled:
    choice = _with_engine(flags, config, say)
    name = split_model(choice.model)[1]
    if is_embedded(choice):
        _warn_if_too_large(EMBEDDED, name or "", say)
        local = fetch.obtain(name, say)
        return Pulled(f"{EMBEDDED}:{local.name}", None, local.size, str(local.path))
    source, name = source_of(choice)
    provider, address = source.provider, source.address
    if provider.kind != OLLAMA:
        raise UsageError(
            f"The server at {address.public} manages its own models. "
            "rx pulls ollama:NAME, local:OWNER/REPO[:QUANT], or a name from the catalogue."
        )
    if not name:
        raise UsageError(f"Name the model to pull, as in {provider.name}:qwen3.5:4b.")
    if address.is_loopback:
        _warn_if_too_large(OLLAMA, name, say)
    pull_with_ollama(source, name, insecure, say)
    pulled = list_models(source, name).find(name)
    base_url = None if address in usual_addresses(provider) else address.public
    return Pulled(f"{provider.name}:{name}", base_url, pulled.size if pulled else None)


def _with_engine(flags: Options, config: Config, say: Say) -> ModelChoice:
    if flags.model and not split_model(flags.model)[0]:
        flags = flags._replace(model=_with_provider(flags.model.strip(), flags.base_url, config))
    provider = split_model(flags.model)[0]
    if provider and provider.name == EMBEDDED and not flags.base_url:
        return ModelChoice(flags.model)  # whatever RX_BASE_URL says
    choice = usual_choice(flags, config)
    if choice is None:
        advice = advise(look_at_machine())
        if not (advice.model and advice.has_engine):
            raise UsageError(f"There is nothing to pull yet. {' '.join(advice.steps)}")
        say(f"Taking {advice.model}: {advice.reason}.")
        return ModelChoice(advice.model, advice.base_url)
    if is_bare(choice):
        return _with_engine(flags._replace(model=choice.model), config, say)
    provider = split_model(choice.model)[0]
    if provider and provider.name == OLLAMA and not choice.base_url and (found := _ollama()):
        return choice._replace(base_url=found.address.public)
    return choice


def _with_provider(name: str, base_url: str | None, config: Config) -> str:
    entry = entry_named(name)
    if not base_url and is_file_or_repository(name):
        return f"{EMBEDDED}:{name}"
    usual = usual_choice(Options(), config)
    provider = split_model(usual.model)[0] if usual else None
    if provider and provider.kind == OLLAMA:
        return f"{provider.name}:{entry.build_for(OLLAMA).name if entry else name}"
    prefers_embedded = entry and provider and provider.name == EMBEDDED
    if base_url or (not prefers_embedded and _ollama()):
        return entry.build_for(OLLAMA).model if entry else f"{OLLAMA}:{name}"
    if entry:
        return entry.build_for(EMBEDDED).model
    raise UsageError(
        f"{name} is not in the catalogue, and no Ollama is running. "
        f"{did_you_mean(name, [entry.name for entry in CATALOGUE])}"
        "Start `ollama serve`, or name a hub repository as local:OWNER/REPO[:QUANT]."
    )


def _ollama() -> Source | None:
    return next((s.source for s in running_engines() if s.source.provider.name == OLLAMA), None)


def _warn_if_too_large(provider: str, name: str, say: Say) -> None:
    if entry := entry_of(provider, name):
        named = (build for build in entry.builds if build.name.lower() == name.lower())
        build, hardware = next(named, entry.build_for(provider)), detect()
        if fit_of(entry, build, hardware) == "no":
            say(
                f"{entry.name} needs about {human_size(memory_needed(entry, build, hardware))} of "
                f"memory, which is too much for this machine's {human_size(hardware.memory)}."
            )

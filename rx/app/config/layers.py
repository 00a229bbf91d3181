"""Puts flags, the environment and the two config files together, in that order of precedence."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from rx.app.config.files import WORKSPACE_FILE, read_config
from rx.app.config.trust import is_trusted, needs_trust
from rx.app.options import LISTS, NEED_A_CHECK, VARIABLES, Options, read_option
from rx.app.prices import Price
from rx.core.errors import UsageError
from rx.core.events import RunConfigured
from rx.host.paths import config_file
from rx.models.addresses import parse_address
from rx.models.providers import COMPATIBLE, split_model

Layer = Mapping[str, Any]


class Config(NamedTuple):
    """The layers are the workspace's and the user's, without what is not trusted."""

    layers: tuple[Layer, ...] = ()
    notify: str | None = None
    prices: Mapping[str, Price] = MappingProxyType({})


def load_config(workspace: Path, say: Callable[[str], None]) -> Config:
    users, file = read_config(config_file()).values, read_config(workspace / WORKSPACE_FILE)
    withheld = [key for key, value in file.values.items() if needs_trust(key, value, users)]
    if withheld and is_trusted(file):
        withheld = []
    if withheld:
        say(f"Ignoring {', '.join(withheld)} in {file.path}. Read the file, then run `rx trust`.")
    theirs = {key: value for key, value in file.values.items() if key not in withheld}
    if providers := users.get("providers", {}) | theirs.get("providers", {}):
        from rx.app.config.providers import register_providers

        register_providers(providers)
    prices = users.get("prices", {}) | theirs.get("prices", {})
    return Config((theirs, users), theirs.get("notify") or users.get("notify"), prices)


def with_config(flags: Options, config: Config) -> Options:
    """A list gathers every layer's items, so that no layer drops another's `deny`."""
    given = {name: value for name, value in flags._asdict().items() if value is not None}
    layers = [given, _environment(), *config.layers]
    merged: dict[str, Any] = {}
    for name in Options._fields:
        values = [layer[name] for layer in layers if name in layer]
        if name in LISTS:
            merged[name] = tuple(dict.fromkeys(item for items in values for item in items))
        elif values:
            merged[name] = values[0]
    merged["model"] = _configured_name(merged.get("model"), layers)
    merged["base_url"] = _address(merged.get("model"), layers)
    output = next((layer for layer in layers if layer.get("json") or layer.get("quiet")), {})
    merged |= {name: merged.get(name) and output.get(name) for name in ("json", "quiet")}
    if not merged.get("check"):
        merged |= {name: getattr(flags, name) for name in NEED_A_CHECK}
    return Options(**merged)


def for_resume(flags: Options, recorded: RunConfigured, config: Config) -> Options:
    """The record beats the environment and the config, except where those forbid more."""
    environment = _environment()
    denied = (pattern for layer in config.layers for pattern in layer.get("deny", ()))
    options = flags._replace(deny=(*flags.deny, *denied))
    sandbox = environment.get("sandbox")
    if not flags.sandbox and sandbox and not needs_trust("sandbox", sandbox, recorded.options):
        options = options._replace(sandbox=sandbox)
    if flags.model or flags.base_url:
        return options
    # The log has the address without its password, which may still be where it came from.
    for url in filter(None, (layer.get("base_url") for layer in (environment, *config.layers))):
        with suppress(UsageError):
            address = parse_address(url)
            if any(address.secrets) and address.public == recorded.model.get("base_url"):
                provider, name = recorded.model["provider"], recorded.model["name"]
                model = name if provider == COMPATIBLE else f"{provider}:{name}"
                return options._replace(model=model, base_url=url)
    return options


def _environment() -> Layer:
    return {
        name: read_option(name, os.environ[variable], variable)
        for name, variable in VARIABLES.items()
        if os.environ.get(variable, "").strip()
    }


def _configured_name(model: str | None, layers: list[Layer]) -> str | None:
    """A name alone means the configured model of that name, unless an address is given with it."""
    provider, name = split_model(model)
    if provider or any("base_url" in layer for layer in layers[:2]):
        return model
    configured = (layer["model"] for layer in layers[2:] if "model" in layer)
    return next((full for full in configured if split_model(full)[1] == name), model)


def _address(model: str | None, layers: list[Layer]) -> str | None:
    """A file's address belongs to its own model's provider, and must not capture another's."""
    for number, layer in enumerate(layers):
        if "base_url" in layer:
            own = next((lower["model"] for lower in layers[number:] if "model" in lower), None)
            if number < 2 or split_model(own)[0] == split_model(model)[0]:
                return str(layer["base_url"])
    return None

"""Puts flags, the environment and the two config files together, in that order of precedence."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from rx.app.config.files import WORKSPACE_FILE, read_config
from rx.app.config.providers import register_providers
from rx.app.config.trust import is_trusted, keys_needing_trust, needs_trust
from rx.app.options import LISTS, NEED_A_CHECK, VARIABLES, Options, read_option
from rx.app.prices import Price
from rx.core.errors import UsageError
from rx.core.events import Json, RunConfigured
from rx.host.paths import config_file
from rx.host.secrets import declare_secret
from rx.models.addresses import Address, address_for, is_usual, parse_address, usual_addresses
from rx.models.choice import ModelChoice
from rx.models.providers import PROVIDERS, provider_named, split_model
from rx.plugins.catalogue import Plugins

if TYPE_CHECKING:
    from rx.app.config.hooks import Hook
    from rx.app.config.listing import Listed
    from rx.app.config.profiles import Profile

AUTO = "auto"
Layer = Mapping[str, Any]


class Config(NamedTuple):
    """The layers are a profile's, the workspace's and the user's, without what is not trusted."""

    layers: tuple[Layer, ...] = ()
    notify: str | None = None
    prices: Mapping[str, Price] = MappingProxyType({})
    plugins: Plugins = Plugins()
    hooks: "tuple[Hook, ...]" = ()
    profile: "Profile | None" = None

    def tables(self, key: str) -> dict[str, Any]:
        """Those such as [tools.NAME]. One takes the place of a lower layer's of the same name."""
        return {n: row for layer in self.layers[::-1] for n, row in layer.get(key, {}).items()}

    @property
    def models(self) -> "list[Listed]":
        return _listed(self.layers)

    @property
    def route(self) -> str:
        return next((layer["route"] for layer in self.layers if "route" in layer), "goal")


def load_config(workspace: Path, say: Callable[[str], None], *, warns: bool = True) -> Config:
    """`say` is also told of broken plugins, whenever one is met."""
    users, file = read_config(config_file()).values, read_config(workspace / WORKSPACE_FILE)
    withheld = keys_needing_trust(file, users)
    if withheld and is_trusted(file):
        withheld = []
    if withheld and warns:
        say(f"Ignoring {', '.join(withheld)} in {file.path}. Read the file, then run `rx trust`.")
    theirs = {key: value for key, value in file.values.items() if key not in withheld}
    plugins = Plugins(users.get("plugins", ()), say, installed=True)
    register_providers(users.get("providers", {}) | theirs.get("providers", {}), plugins)
    for server in (*users.get("mcp", {}).values(), *theirs.get("mcp", {}).values()):
        if "key_env" in server:  # kept from commands, whether or not a goal uses the server
            declare_secret(server["key_env"])
    prices = users.get("prices", {}) | theirs.get("prices", {})
    hooks = (*users.get("hooks", ()), *theirs.get("hooks", ()))
    notify = theirs.get("notify") or users.get("notify")
    return Config((theirs, users), notify, prices, plugins, hooks)


def with_profile(config: Config, name: str | None) -> Config:
    """The named profile, or else the config's, as the top layer."""
    if not (name := name or _first("profile", config.layers)):
        return config
    from rx.app.config.profiles import find_profile

    profile = find_profile(name, config.tables("profiles"))
    below = ({k: v for k, v in layer.items() if k not in profile.unset} for layer in config.layers)
    return config._replace(layers=(profile.options, *below), profile=profile)


def with_config(flags: Options, config: Config) -> Options:
    """A list gathers every layer's items, so that no layer drops another's `deny`."""
    given = {name: value for name, value in flags._asdict().items() if value is not None}
    # A profile that a flag names counts as much as that flag.
    outranked = config.profile.options if flags.profile and config.profile else ()
    above = [given, {name: v for name, v in _environment().items() if name not in outranked}]
    address = _first("base_url", above)
    model = _first("model", above) or _unless_keyed(config.layers, address)
    if not address:
        model = full_name(model, config.layers) if model else AUTO if config.models else None
    table = _table(model, config.layers)
    layers = [*above, table, *config.layers]
    merged: dict[str, Any] = {}
    for name in Options._fields:
        values = [layer[name] for layer in layers if name in layer]
        if name in LISTS:
            merged[name] = tuple(dict.fromkeys(item for items in values for item in items))
        elif values:
            merged[name] = values[0]
    merged["model"] = model
    merged["base_url"] = address or table.get("base_url") or file_address(model, config.layers)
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
    if not flags.model or flags.base_url:
        return options
    model = full_name(flags.model, config.layers)
    table = {k: v for k, v in _table(model, config.layers).items() if not getattr(flags, k)}
    return options._replace(model=model, **table)


def as_of_today(model: Json, config: Config) -> Json:
    """A logged model, with its provider's table as it is now, and the password that no log has."""
    provider = PROVIDERS.get(model["provider"]) if model["provider"] in PROVIDERS else None
    if provider and provider.like and model.get("follows_config"):
        address = usual_addresses(provider)[0]
        model = model | {"base_url": address.public, "key_env": provider.key_env}
        if any(address.secrets):
            return model | {"base_url": in_full(address)}
    urls = [layer.get("base_url") for layer in (_environment(), *config.layers)]
    for url in filter(None, (*urls, *(entry.base_url for entry in config.models))):
        with suppress(UsageError):
            address = address_for(provider_named(model["provider"]), parse_address(url))
            if any(address.secrets) and address.public == model.get("base_url"):
                return model | {"base_url": in_full(address)}
    return model


def in_full(address: Address) -> str:
    login = f"://{quote(address.login, safe=':')}@" if address.login else "://"
    return address.url("").replace("://", login, 1)


def chosen_model(options: Options) -> ModelChoice:
    mode = options.tool_mode or "auto"
    return ModelChoice(
        options.model, options.base_url, mode, options.context_window, options.effort
    )


def usual_model(
    files: Sequence[Layer], address: str | None = None, *, environment: bool = False
) -> ModelChoice:
    """The model that a goal gets with no -m, `auto` aside."""
    above = [_environment()] if environment else []
    address = address or _first("base_url", above)
    named = [layer for layer in above if "model" in layer]
    model = _unless_keyed([each for each in (*named, *files) if each.get("model") != AUTO], address)
    model = full_name(model, files) if model and not address else model
    table = _table(model, files)
    return ModelChoice(
        model,
        address or table.get("base_url") or file_address(model, files),
        _first("tool_mode", [table, *files]) or "auto",
        _first("context_window", [table, *files]),
        _first("effort", [table, *files]),
    )


def _unless_keyed(layers: Sequence[Layer], address: str | None) -> str | None:
    """Their model, unless that would send its provider's key to an address given elsewhere."""
    model: str | None = _first("model", layers)
    provider = split_model(model)[0]
    if not (address and provider and provider.has_own_key):
        return model
    own = file_address(model, layers), _table(model, layers).get("base_url")
    is_own = address in own or is_usual(provider, address_for(provider, parse_address(address)))
    return model if is_own else None


def _environment() -> Layer:
    return {
        name: read_option(name, os.environ[variable], variable)
        for name, variable in VARIABLES.items()
        if os.environ.get(variable, "").strip()
    }


def _first(name: str, layers: Sequence[Layer]) -> Any:
    return next((layer[name] for layer in layers if name in layer), None)


def _listed(files: Sequence[Layer]) -> "list[Listed]":
    return [entry for layer in files for entry in layer.get("models", ())]


def _table(model: str | None, files: Sequence[Layer]) -> Layer:
    return next((entry.options() for entry in _listed(files) if entry.model == model), {})


def full_name(model: str, files: Sequence[Layer]) -> str:
    """A name alone means the configured model of that name."""
    provider, name = split_model(model)
    if provider or name == AUTO:
        return model
    configured = [layer["model"] for layer in files if "model" in layer]
    configured += [entry.model for entry in _listed(files)]
    configured += [fallback for layer in files for fallback in layer.get("fallback", ())]
    return next((full for full in configured if split_model(full)[1] == name), model)


def file_address(model: str | None, files: Sequence[Layer]) -> str | None:
    """A file's address belongs to its own model's provider, and must not capture another's."""
    for number, layer in enumerate(files):
        own = _first("model", files[number:])
        if "base_url" in layer and split_model(own)[0] == split_model(model)[0]:
            return str(layer["base_url"])
    return None

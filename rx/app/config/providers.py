"""The `[providers.NAME]` tables of a config file."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from rx.app.config.tables import read_named
from rx.core.errors import UsageError
from rx.host.registry import BrokenPlugin, Entry
from rx.host.secrets import declare_secret
from rx.models.addresses import parse_address
from rx.models.providers import (
    BUILT_IN_PROVIDERS,
    COMPATIBLE,
    EMBEDDED,
    IN_A_CLOUD,
    PROVIDERS,
    Provider,
    Quirks,
)
from rx.plugins.catalogue import Found, Plugins

_FORM = 'takes a table a provider: [providers.NAME] with base_url = "URL"'
_NAME = r"[A-Za-z][A-Za-z0-9_.-]{0,63}"
# Each key's type, and its meaning for the manual's reference.
KEYS = {
    "base_url": (str, "The address. With `like`, that provider's by default."),
    "like": (
        str,
        "The built-in provider whose protocol and behaviour it has, but never its key. "
        "Default: any Chat Completions server. `openai` means Responses.",
    ),
    "key_env": (
        str,
        "The variable that holds its key, which rx masks and withholds from commands. "
        "Default: no key.",
    ),
    "model": (str, "The default model. Without one, `like`'s, else the first that it lists."),
    "hosted": (
        bool,
        "true for a cloud: silence times out, and envelope mode leaves sampling to the server.",
    ),
    "context_window": (int, "The window, in tokens."),
    "max_output_tokens": (int, "The limit on a reply."),
    "quirks": (dict, "How it differs from others of its protocol."),
}
_QUIRKS = {
    name: int if usual is None else type(usual) for name, usual in Quirks()._asdict().items()
}
_KINDS = {str: "a text", bool: "true or false", int: "a whole number above 0", dict: "a table"}


def read_providers(table: Any) -> dict[str, Provider]:
    """Raises `ValueError` with words that follow the key's name."""
    return read_named(table, _FORM, _provider)


def register_providers(providers: Mapping[str, Provider], plugins: Plugins | None = None) -> None:
    """They take the place of those that an earlier reading of the config gave."""
    plugins = plugins or Plugins()

    def entries() -> Iterator[Entry[Provider]]:
        yield from (Entry.of(name, "the config", row) for name, row in providers.items())
        for entry in plugins.entries("providers", _plugged):
            yield entry._replace(load=cache(entry.load))

    PROVIDERS.extend(entries, plugins.say)
    for provider in providers.values():
        if provider.key_env:
            declare_secret(provider.key_env)


def _plugged(found: Found) -> Provider:
    row = {k: v for k, v in vars(found.load()).items() if v is not None and k != "name"}
    try:
        provider = _provider(found.name, row)
    except ValueError as error:
        raise BrokenPlugin(
            f"The provider {found.name} of {found.source} is broken: {error}."
        ) from error
    if provider.key_env:
        declare_secret(provider.key_env)
    return provider._replace(start_hint=f"Check the server, and the plugin {found.source}.")


def _provider(name: str, row: dict[str, Any]) -> Provider:
    if not re.fullmatch(_NAME, name) or name == "auto":
        raise ValueError("a name has letters, digits, `-`, `_` and `.`, and is not `auto`")
    if name in BUILT_IN_PROVIDERS:
        raise ValueError(
            f'Model provider already registered: {name}. Use another name, with like = "{name}"'
        )
    _check_types(row, {key: kind for key, (kind, _) in KEYS.items()})
    _check_types(row.get("quirks", {}), _QUIRKS)
    pattern = _pattern(row.get("like", COMPATIBLE))
    if "base_url" not in row and pattern.name == COMPATIBLE:
        raise ValueError('`base_url` is missing. Add one, like "http://127.0.0.1:8080/v1"')
    if "base_url" in row:
        try:
            parse_address(row["base_url"], "`base_url`")
        except UsageError as error:
            raise ValueError(str(error).removesuffix(".")) from error
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]{1,20}", row.get("key_env", "KEY")):
        # The value is left out of the message, since it may be the key.
        raise ValueError("`key_env` names the variable that holds the key, like CORP_API_KEY")
    hosted = row.get("hosted", pattern.hosted)
    quirks = pattern.quirks._replace(**IN_A_CLOUD) if hosted > pattern.hosted else pattern.quirks
    for key, example in (("key_header", "x-api-key"), ("api_version", "2023-06-01")):
        if not re.fullmatch(r"[A-Za-z0-9-]+", row.get("quirks", {}).get(key, example)):
            raise ValueError(f"`{key}` goes into a header. Write it like {example}")
    if "max_output_tokens" in row:
        quirks = quirks._replace(native_output_limit=row["max_output_tokens"])
    return pattern._replace(
        name=name,
        like=pattern.name,
        addresses=(row["base_url"],) if "base_url" in row else pattern.addresses[:1],
        key_env=row.get("key_env"),  # never the pattern's: that key belongs to another address
        default_model=row.get("model", pattern.default_model),
        hosted=hosted,
        start_hint=f"Check the server, and `base_url` under [providers.{name}] in the config.",
        context_window=row.get("context_window"),
        owner="",
        quirks=quirks._replace(**row.get("quirks", {})),
    )


def _pattern(like: str) -> Provider:
    patterns = [name for name in BUILT_IN_PROVIDERS if name != EMBEDDED]
    if like not in patterns:
        raise ValueError(f"Unknown model provider: {like:.40}. `like` is {', '.join(patterns)}")
    return PROVIDERS.get(like)


def _check_types(row: Mapping[str, Any], kinds: Mapping[str, type]) -> None:
    for key, value in row.items():
        if key not in kinds:
            raise ValueError(
                f"`{key:.40}` is no key here. It takes {', '.join(kinds)}; "
                "an option must stand above the first [table]"
            )
        kind = kinds[key]
        is_of_its_kind = type(value) is kind
        if (
            not is_of_its_kind
            or (kind is int and not 0 < value < 2**31)
            or (kind is str and not (value.strip() and value.isprintable()))
        ):
            raise ValueError(f"`{key}` is {_KINDS[kind]}")

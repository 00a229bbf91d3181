"""Profiles: named sets of options, instructions and tools, from `[profiles.NAME]`."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from rx.app.config.tables import Key, read_keys, read_named, texts
from rx.app.options import OPTIONS, read_value, text
from rx.core.errors import UsageError
from rx.tools.registry import DEFAULT_TIERS

_FORM = 'takes a table a profile: [profiles.NAME] with instructions = "TEXT", tools and options'
_OPTIONS = [name for name in OPTIONS if name not in ("workspace", "profile")]
_SHIPPED = os.path.join(os.path.dirname(__file__), "profiles.toml")


class Profile(NamedTuple):
    name: str
    options: Mapping[str, Any]
    instructions: str = ""
    tools: tuple[str, ...] | None = None  # in place of the default six
    unset: tuple[str, ...] = ()  # options that it does not take from the config


def read_profiles(value: Any) -> dict[str, Profile]:
    return read_named(value, _FORM, _profile)


def _profile(name: str, table: dict[str, Any]) -> Profile:
    keys = read_keys(table, {**KEYS, **{key: partial(read_value, key) for key in _OPTIONS}})
    options = {key: value for key, value in keys.items() if key not in KEYS}
    profile = Profile(name, options, **{key: keys[key] for key in KEYS if key in keys})
    if profile.tools is None:
        return profile
    more = tuple(tool for tool in profile.tools if tool not in DEFAULT_TIERS)
    options["tool"] = (*more, *options.get("tool", ()))
    return profile._replace(unset=(*profile.unset, "tool"))


def _unset(value: Any) -> tuple[str, ...]:
    for name in (names := texts(value)):
        if name not in _OPTIONS:
            raise ValueError(f"takes the names of options, and `{name:.40}` is none")
    return names


KEYS = {
    "instructions": Key(text, "text", "Added to the system prompt."),
    "tools": Key(
        texts,
        "list",
        "Every tool to offer, in place of the default six and the files' `tool`. "
        "`done` is always there.",
    ),
    "unset": Key(_unset, "list", 'Options not to take from the files, such as `["check"]`.'),
}


def find_profile(name: str, configured: Mapping[str, Profile]) -> Profile:
    if name in configured:
        return configured[name]
    if name not in (profiles := {**_shipped(), **configured}):
        raise UsageError(
            f"Unknown profile: {name}\n"
            f"Choose one of {', '.join(profiles)}, or add [profiles.{name}] to the config."
        )
    return profiles[name]


def profile_names(configured: Mapping[str, Profile]) -> list[str]:
    return list({**_shipped(), **configured})


def _shipped() -> dict[str, Profile]:
    import tomllib

    with open(_SHIPPED, "rb") as file:
        return read_profiles(tomllib.load(file))

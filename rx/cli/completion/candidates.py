"""The values of an option or an argument, going by the placeholder that `--help` shows for it.

Nothing here writes, connects or runs a plugin.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeAlias

import click
from click.shell_completion import CompletionItem

from rx.app.options import resolve_folder
from rx.cli.main import load
from rx.cli.overview import COMMANDS
from rx.host.paths import state_dir

if TYPE_CHECKING:
    from rx.app.config.layers import Config

Item: TypeAlias = "CompletionItem[str]"  # in quotes, since an older click's is not generic
Source = Callable[[click.Context, str], Iterable[Item]]
_MOST_GOALS = 50


class Candidates(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[Item]:
        items = (item for source in _sources(ctx, param) for item in source(ctx, incomplete))
        return [item for item in items if item.value.startswith(incomplete)]


def _sources(ctx: click.Context, param: click.Parameter) -> Iterator[Source]:
    is_option = isinstance(param, click.Option)
    command = ctx.command_path.split()[1]
    for word in _placeholder(ctx, param).split("|"):
        if source := _OWN.get((param.opts[-1] if is_option else command, word)):
            yield source
        elif word == "ID" and is_option:  # a new goal's, or a chat's
            continue
        elif word in _USUAL:
            yield _USUAL[word]
        elif re.fullmatch("[a-z][a-z-]*", word):
            yield _words(word)


def _placeholder(ctx: click.Context, param: click.Parameter) -> str:
    """Without brackets. Of several, such as `[ID] good|bad`, those that may stand here."""
    shown = param.metavar or param.human_readable_name
    given: Any = ctx.params.get(param.name or "") if param.nargs == -1 else ()
    slots, at = shown.split(), 0 if shown.endswith("...") else len(given or ())
    here = slots[at : at + 1 + (at == 0 and shown.startswith("[ID] "))]
    return "|".join(re.sub(r"[][.]", "", slot) for slot in here)


def _words(*words: str) -> Source:
    return lambda ctx, begun: map(CompletionItem, words)


def _paths(kind: str) -> Source:
    return lambda ctx, begun: [CompletionItem(begun, kind)]


def subcommands(*path: str) -> list[Item]:
    """Those of rx, or of one of its commands."""
    if not path:
        return [CompletionItem(name, help=summary) for name, (_, summary) in COMMANDS.items()]
    inner = {} if path[1:] else getattr(load(path[0]), "commands", {})
    return [CompletionItem(name, help=each.get_short_help_str(70)) for name, each in inner.items()]


def _goals(ctx: click.Context, begun: str) -> list[Item]:
    """The latest first, and this workspace's before all others."""
    from rx.app.home import Home
    from rx.core.ports import GoalFilter

    if not (state_dir() / "rx.db").exists():  # opening it would create it
        return []
    here = str(resolve_folder(ctx.params.get("workspace")))
    with Home() as home:
        goals = chain(*(home.store.goals(GoalFilter(begun, folder)) for folder in (here, None)))
        return [CompletionItem(goal.id, help=goal.text) for goal in islice(goals, _MOST_GOALS)]


def _config(ctx: click.Context) -> "Config":
    from rx.app.config.layers import load_config

    config = load_config(resolve_folder(ctx.params.get("workspace")), lambda warning: None)
    return config._replace(plugins=config.plugins.names_only())


def _profiles(ctx: click.Context, begun: str) -> Iterable[Item]:
    from rx.app.config.profiles import profile_names

    return map(CompletionItem, profile_names(_config(ctx).tables("profiles")))


def _flows(ctx: click.Context, begun: str) -> Iterable[Item]:
    from rx.app.staging.catalogue import flow_registry

    return (CompletionItem(entry.name) for entry in flow_registry(_config(ctx)).entries())


def _tools(ctx: click.Context, begun: str) -> Iterable[Item]:
    from rx.app.tooling.offers import tool_registry

    return (CompletionItem(entry.name) for entry in tool_registry(_config(ctx)).entries())


def _further_tools(ctx: click.Context, begun: str) -> Iterable[Item]:
    from rx.tools.registry import DEFAULT_TIERS

    return (tool for tool in _tools(ctx, begun) if tool.value not in DEFAULT_TIERS)


def _providers(ctx: click.Context, begun: str) -> Iterable[Item]:
    from rx.models.providers import BUILT_IN_PROVIDERS, COMPATIBLE

    config = _config(ctx)
    plugged = (entry.name for entry in config.plugins.entries("providers"))
    names = (*BUILT_IN_PROVIDERS, *config.tables("providers"), *plugged)
    return (CompletionItem(name) for name in names if name != COMPATIBLE)


def _models(ctx: click.Context, begun: str) -> Iterable[Item]:
    """Those that the config names, then each provider's prefix. No server is asked for its own."""
    config = _config(ctx)
    names = [layer["model"] for layer in config.layers if "model" in layer]
    names += [name for layer in config.layers for name in layer.get("fallback", ())]
    names += [entry.model for entry in config.models]
    names += [f"{provider.value}:" for provider in _providers(ctx, begun)]
    return map(CompletionItem, names)


_USUAL: dict[str, Source] = {
    **dict.fromkeys(["ID", "ID2"], _goals),
    **dict.fromkeys(["FILE", "PATH", "SUITE"], _paths("file")),
    **dict.fromkeys(["DIR", "CORPUS"], _paths("dir")),
    **dict.fromkeys(["PROVIDER:NAME", "MODEL"], _models),
    "PROVIDER": _providers,
}
# Where a placeholder's meaning depends on its option, or on its command.
_OWN: dict[tuple[str, str], Source] = {
    ("--profile", "NAME"): _profiles,
    ("--flow", "NAME"): _flows,
    ("--tool", "NAME"): _further_tools,
    ("--model", "NAME"): _models,
    ("--worker", "WHERE"): _words("local", "inline"),
    ("--protect", "GLOB"): _paths("file"),
    ("flow", "NAME"): _flows,
    ("tools", "NAME"): _tools,
    ("model", "NAME"): _models,
    ("help", "COMMAND"): lambda ctx, begun: subcommands(*ctx.params["names"] or ()),
}

"""The keys of a config file, and the environment."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from rx.advisers.routing.bandit import Temper
from rx.app import options
from rx.app.config import agents, files, hooks, learning, listing, mcp, memory, profiles, providers
from rx.app.config import tools as tool_tables
from rx.app.config.tables import Key
from rx.app.prices import Price
from rx.app.tooling.servers import START_TIMEOUT_S, TIMEOUT_S
from rx.insight.rewards import WEIGHTS, Usual, built_in
from rx.memory.settings import Settings
from rx.models.providers import PROVIDERS, Quirks
from rx.tools.agents.rows import USUAL
from rx.tools.optional import OPTIONAL

from .markdown import code, prose, table

Rows = Mapping[str, tuple[str, str]]  # a key's type and its meaning
_TYPES = {str: "text", bool: "boolean", int: "integer", dict: "table", type(None): "integer"}
_READS = {options.switch: "boolean", options.whole_number: "integer"}
_READS |= {options.dollars: "US dollars", options.time_limit: "duration"}
_OTHER_KEYS: Rows = {
    "models": ("list", "What [`-m auto`](../routing.md#-m-auto) chooses among: names, or tables."),
    "route": ("|".join(listing.ROUTES), "How often [it chooses](../routing.md#the-rules)."),
    "notify": ("text", "A [command](../config.md#notifications) to run when a goal stops."),
    "plugins": ("list", "[Plugin files](../plugins.md). Only in your own config."),
    "version": ("integer", "Of the file's format."),
}
_PRICES = {
    "input": "A million tokens of a prompt.",
    "output": "A million tokens of a reply.",
    "cached_input": "A million that were read from the prompt cache. Default: as `input`.",
    "cache_write": "A million that were written to it. Default: as `input`.",
}
_QUIRKS = {
    "limit_field": "The field that limits a reply, such as `max_completion_tokens`.",
    "native_output_limit": "That limit in native mode. Without one, none is sent.",
    "effort_field": "The field for `--effort`. As `reasoning`, it holds an object.",
    "template_switches_thinking": "Its chat template takes `enable_thinking`.",
    "thinks_unasked": "Without `--effort`, leave thinking as the model has it.",
    "takes_reasoning_back": "The reasoning before a call is sent back with the history.",
    "takes_union_schema": "In envelope mode, it takes a schema with one branch a tool.",
    "takes_grammar": "It takes llama.cpp's GBNF, in the field `grammar`.",
    "models_that_cache_on_request": "How the names start of models that must be asked to cache.",
    "refused_image_types": "Media types, with spaces between them.",
    "key_header": "The header that carries the key, such as `x-api-key`.",
    "api_version": "Of the Messages protocol, such as `2023-06-01`.",
}
# A test holds this to the names in the source.
VARIABLES = {
    "RX_HOME": "Where [state](../log.md#files) and config lie. Default: XDG's folders.",
    "RX_API_KEY": "The key for a [server of your own](../models.md#providers).",
    "RX_DISCOVER": "`off`, or the URLs to look for model servers at, with commas between them.",
    "RX_DEBUG": "`1` adds a traceback to an error.",
    "NO_COLOR": "Turns colour off.",
    "RX_SERVE_TOKEN": "The token of [`rx serve`](../server.md#security).",
    "RX_SSH_COMMAND": "The ssh program, with any options. Default: `ssh`.",
    "RX_REMOTE_COMMAND": "How to start rx on an ssh host. Default: `rx`.",
    "RX_WORKER_WAIT": "How long rx tries to reach a worker that it has lost, before the goal "
    "parks with exit 5. Default: `2m`.",
    "RX_WORKER_SILENCE": "How long a connection to a worker may leave pings unanswered before it "
    "counts as lost. Default: `25s`.",
    "RX_POWERCAP": "Another folder of [RAPL's counters](../insight.md#energy).",
}


def page() -> Iterator[str]:
    yield "# Config keys"
    yield (
        "[Config](../config.md) says where the files lie, which one wins, and what needs trust. A "
        'duration is a number of seconds, or a text like `"1h30m"`.'
    )
    yield "## Options"
    yield "Each means what its [flag](cli.md#rx-run) does. A list may also be a lone text."
    names = [name for name in files.KEYS if name in options.OPTIONS]
    yield _keys({name: _option(name) for name in names}, options.DEFAULTS)
    yield "## Other keys"
    yield _keys(_OTHER_KEYS, {"version": files.VERSION, "route": listing.ROUTES[0]})
    tables = list(_tables())
    named = {title.strip("[]").partition(".")[0] for title, *_ in tables}
    if missing := set(files.KEYS) - {*names, *_OTHER_KEYS, *named}:
        raise SystemExit(f"Describe the config's {', '.join(missing)} in {__file__}.")
    yield "## Tables"
    for title, about, rows, defaults in tables:
        yield from (f"### `{title}`", about, _keys(rows, defaults))
    yield "## Environment"
    rows = {name: f"The option `{key}`." for key, name in options.VARIABLES.items()} | VARIABLES
    for provider in PROVIDERS.list():
        if provider.hosted:
            rows[provider.key_env] = f"The key for `-m {provider.name}`."
    yield table(["variable", "meaning"], ([code(name), text] for name, text in rows.items()))
    yield (
        "Others have the meaning that they have elsewhere: [Ollama's](../models.md#providers), "
        "[those for proxies](../models.md#proxies-and-certificates), "
        "[Hugging Face's](../embedded.md#downloads), [NATS's](../workers.md#credentials-and-tls) "
        "and [OpenTelemetry's](../exports.md#spans)."
    )


def _option(name: str) -> tuple[str, str]:
    option = options.OPTIONS[name]
    is_a_choice = "|" in option.metavar and option.metavar.islower()
    form = option.metavar if is_a_choice else _READS.get(option.read, "text")
    return "list" if name in options.LISTS else form, prose(option.help)


def _tables() -> Iterator[tuple[str, str, Rows, Mapping[str, object]]]:
    def rows(keys: Mapping[str, Key]) -> Rows:
        return {name: (key.form, key.meaning) for name, key in keys.items()}

    yield "[[models]]", "A model for [routing](../routing.md#-m-auto).", rows(listing.KEYS), {}
    yield (
        "[providers.NAME]",
        "A [provider of your own](../models.md#your-own).",
        {name: (_TYPES[kind], text) for name, (kind, text) in providers.KEYS.items()},
        {},
    )
    quirks = Quirks()._asdict()
    yield (
        "[providers.NAME.quirks]",
        "`like` and `hosted` change these defaults.",
        {name: (_TYPES[type(usual)], _QUIRKS[name]) for name, usual in quirks.items()},
        quirks,
    )
    yield (
        '[prices."MODEL"]',
        "A model's [price](../config.md#prices).",
        {name: ("US dollars", _PRICES[name]) for name in Price._fields},
        {},
    )
    yield (
        "[profiles.NAME]",
        "A [profile](../config.md#profiles). It also takes every option but `profile`.",
        rows(profiles.KEYS),
        {},
    )
    own = {
        name: (form, f"For `{tool.name}`. {text}")
        for tool in OPTIONAL
        for name, (form, text) in getattr(tool.module, "SETTINGS", {}).items()
    }
    yield (
        "[tools.NAME]",
        "The [settings](../optional-tools.md#settings) of any tool but the default six.",
        {**rows(tool_tables.KEYS), **own},
        {},
    )
    yield (
        "[mcp.NAME]",
        "An [MCP server](../mcp.md), with either `command` or `url`.",
        rows(mcp.KEYS),
        {"timeout": TIMEOUT_S, "start_timeout": START_TIMEOUT_S, "sandbox": False},
    )
    yield "[agents.NAME]", "An [external agent](../agents.md#your-own).", rows(agents.KEYS), USUAL
    yield (
        "[[hooks]]",
        "A [hook](../plugins.md#hooks), with `run` and either `on` or `before`.",
        rows(hooks.KEYS),
        hooks.Hook._field_defaults,
    )
    yield (
        "[memory]",
        "For [memory](../memory.md#config), in place of the option `memory`.",
        rows(memory.keys(Path())),
        Settings._field_defaults | memory.Recalling._field_defaults,
    )
    yield (
        "[rewards]",
        "The weight of each [reward](../learning.md#rewards). A plugin's name is a key too.",
        {reward.name: ("number", "") for reward in built_in(Usual())},
        {reward.name: WEIGHTS.get(reward.name, 0) for reward in built_in(Usual())},
    )
    yield (
        "[learning]",
        "How [routing learns](../learning.md#how-it-chooses).",
        rows(learning.KEYS),
        Temper._field_defaults | {f"usual_{k}": v for k, v in Usual._field_defaults.items()},
    )


def _keys(rows: Rows, defaults: Mapping[str, object]) -> str:
    return table(
        ["key", "type", "default", "meaning"],
        (
            [code(name), code(form) if "|" in form else form, _toml(defaults.get(name)), meaning]
            for name, (form, meaning) in rows.items()
        ),
    )


def _toml(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value in (None, (), "") else code(json.dumps(value))

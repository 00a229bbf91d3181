"""Changes the text of a config, and keeps whatever the user wrote in it."""

import re
import tomllib
from collections.abc import Mapping, Sequence

import tomlkit

from rx.app.options import OPTIONS

HEADER = "# rx's config. A flag beats the environment, then a workspace's rx.toml, then this file."
# A key, a value to start from, and a description where the option's own does not do.
_EXAMPLES = (
    ("model", '"ollama:qwen3.5:4b"', "The model, as for -m. `rx model list` shows those at hand."),
    ("fallback", '["anthropic"]', "Models that take over from one that is down, spent or stuck."),
    ("context_window", "32768", "The model's window in tokens, where rx should not choose."),
    ("max_steps", "100", "The most replies after each message of yours."),
    ("max_time", '"2h"', "A goal's budget of time."),
    ("max_cost", "5.00", "A goal's budget in US dollars."),
    ("sandbox", '"workspace"', "Where commands may write: workspace, read-only or off."),
    ("approvals", '"risky"', "Which calls wait for you: risky, all, deny or auto."),
    ("deny", '["git push --force*", "read_file:*.pem"]', None),
    ("notify", """'notify-send "rx $RX_GOAL" "$RX_SUMMARY"'""", "Runs when a goal stops."),
)


def with_settings(text: str, settings: Mapping[str, str | None], reason: str) -> str:
    """A setting of None is commented out. `reason` stands above the keys that are new."""
    present = tomllib.loads(text)
    if changed := {k: v for k, v in settings.items() if k in present and present[k] != v}:
        text = _replaced(text, changed)
    new = [_line(key, value) for key, value in settings.items() if value and key not in present]
    return _with_paragraphs(text, ["\n".join([f"# {reason}", *new])] if new else [])


def with_examples(text: str) -> str:
    """Adds, as comments, the common keys that the text does not mention."""
    present = tomllib.loads(text)
    paragraphs = [
        f"# {about or OPTIONS[key].help}\n# {key} = {value}"
        for key, value, about in _EXAMPLES
        if key not in present and not re.search(rf"#[ \t]*{key}[ \t]*=", text)
    ]
    return _with_paragraphs(text, paragraphs)


def _line(key: str, value: str) -> str:
    return tomlkit.dumps({key: value}).rstrip("\n")


def _replaced(text: str, settings: Mapping[str, str | None]) -> str:
    document = tomlkit.parse(text)
    for key, value in settings.items():
        if value:
            document[key] = value
    for index, (name, item) in enumerate(document.body):
        if name and name.key in settings and not settings[name.key]:
            comment = tomlkit.comment(f"{_line(name.key, str(item))} {item.trivia.comment}".strip())
            document.body[index] = (None, comment)
    return document.as_string()


def _with_paragraphs(text: str, paragraphs: Sequence[str]) -> str:
    """They go above the first table, since a key below it would belong to that table."""
    if not paragraphs:
        return text
    lines = text.split("\n")
    end = _first_table(lines)
    top, tables = "\n".join(lines[:end]).rstrip("\n"), "\n".join(lines[end:])
    parts = [top if text.strip() else HEADER, *paragraphs]
    return "\n\n".join(filter(None, parts)) + "\n" + (f"\n{tables}" if tables else "")


def _first_table(lines: list[str]) -> int:
    """The line at which it starts, with the comments that are about it."""
    for number, line in enumerate(lines):
        # Such a line can also lie inside a string or a list, which is then unfinished before it.
        if line.lstrip().startswith("[") and _is_toml("\n".join(lines[:number])):
            while number and re.match(r"\s*#", lines[number - 1]):
                number -= 1
            return number
    return len(lines)


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except ValueError:
        return False
    return True

"""The user's `config.toml`, which holds the saved choice of model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from rx.app.options import Options
from rx.core.errors import UsageError
from rx.host.paths import config_file, make_private_dir
from rx.host.text import decode_text

VERSION = 1
_KEYS = {"model": str, "base_url": str, "version": int}
_MAX_BYTES = 2**20


def with_defaults(options: Options, say: Callable[[str], None]) -> Options:
    """Fill in what no flag chose: from the environment, then from the config."""
    model = options.model or os.environ.get("RX_MODEL") or None
    base_url = options.base_url or os.environ.get("RX_BASE_URL") or None
    config = load(say)
    # A saved address belongs to the saved model, and must not capture another provider's.
    if base_url is None and (model is None or _provider(model) == _provider(config.get("model"))):
        model, base_url = model or config.get("model"), config.get("base_url")
    worker = options.worker or os.environ.get("RX_WORKER") or None
    return options._replace(model=model, base_url=base_url, worker=worker)


def _provider(model: str | None) -> str | None:
    from rx.models.providers import PROVIDERS

    prefix = (model or "").partition(":")[0]
    return prefix if prefix in PROVIDERS else None


def load(say: Callable[[str], None]) -> dict[str, Any]:
    path = config_file()
    config = _parse(path, _read(path))
    version = config.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"{path} has version {version}, written by a newer rx. Upgrade rx.")
    for key, value in config.items():
        if key not in _KEYS:
            say(f"{path}: `{key}` is ignored. The keys are model and base_url.")
        elif type(value) is not _KEYS[key]:
            form = (
                'a quoted text, as in model = "ollama:qwen3"' if _KEYS[key] is str else "a number"
            )
            raise UsageError(f"{path}: `{key}` must be {form}.")
    return config


def save_model(model: str, base_url: str | None) -> Path:
    """Put the choice first in a config that names no model yet, and keep the rest."""
    path = config_file()
    rest = _read(path)
    chosen = {"model": model, "base_url": base_url, "version": VERSION}
    kept = _parse(path, rest)
    lines = [
        f"{k} = {orjson.dumps(v).decode()}\n" for k, v in chosen.items() if v and k not in kept
    ]
    target = Path(os.path.realpath(path))
    fresh = target.with_name(f"{target.name}.{os.getpid()}")
    try:
        make_private_dir(target.parent)
        fresh.touch(0o600)
        fresh.write_text("".join(lines) + rest, encoding="utf-8")
        fresh.replace(target)
    except OSError as error:
        raise UsageError(f"Could not write {path}: {error.strerror}. Use -m instead.") from error
    return path


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise UsageError(f"Could not read {path}: {error.strerror}. Mend or remove it.") from error
    if len(data) > _MAX_BYTES:
        raise UsageError(f"{path} is over 1 MB, so it is no config. Mend or remove it.")
    return decode_text(data)


def _parse(path: Path, text: str) -> dict[str, Any]:
    if not text:
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Mend or remove it.") from error

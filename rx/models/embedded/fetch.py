"""Turns a model's name into a GGUF file on this machine. A model that is here needs no network."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from rx.core.errors import ModelUnavailable, UsageError
from rx.host.extras import how_to_add
from rx.models.embedded.machine import usable_memory
from rx.models.embedded.shelf import LocalModel, Shelf
from rx.models.progress import human_size

DEFAULT_REPO, DEFAULT_QUANT = "unsloth/Qwen3.5-4B-GGUF", "Q4_K_M"
DEFAULT_MODEL = f"{DEFAULT_REPO}:{DEFAULT_QUANT}"
DEFAULT_NEEDS_MEMORY = 6_000_000_000
FALLBACK_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Rounded, for an offer made without the network. The download states the hub's own figure.
DEFAULT_BYTES, FALLBACK_BYTES = 2_740_000_000, 3_425_000_000

ENGINE_MODULES = ("xllamacpp", "huggingface_hub", "gguf")
HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(:(?P<quant>\w[\w.-]*))?", re.ASCII)


def engine_installed() -> bool:
    return all(find_spec(module) for module in ENGINE_MODULES)


def default_offer() -> tuple[str, int]:
    """The model that `obtain(None)` tries first, and about how many bytes it must download."""
    if model := _default_on_shelf():
        return model.name, 0
    if usable_memory() >= DEFAULT_NEEDS_MEMORY:
        return DEFAULT_MODEL, max(0, DEFAULT_BYTES - Shelf(DEFAULT_REPO).downloaded_bytes())
    return FALLBACK_MODEL, max(0, FALLBACK_BYTES - Shelf(FALLBACK_MODEL).downloaded_bytes())


def obtain(name: str | None, say: Callable[[str], None]) -> LocalModel:
    """`name` is None for the default, `OWNER/REPO[:QUANT]` on the hub, or a .gguf file's path."""
    require_engine()
    if not name:
        return _default_on_shelf() or _fetch_default(say)
    if name.lower().endswith(".gguf"):
        return _own_file(name)
    return _from_hub(*split_hub_name(name), say)


def on_this_machine(name: str | None) -> LocalModel | None:
    """What `obtain` would give without a download."""
    if not name:
        return _default_on_shelf()
    if name.lower().endswith(".gguf"):
        return _own_file(name)
    repo, quant = split_hub_name(name)
    return Shelf(repo).find(quant)


def split_hub_name(name: str) -> tuple[str, str | None]:
    match = HUB_NAME.fullmatch(name)
    if not match or "--" in match["repo"] or ".." in name:
        raise UsageError(
            f"{name!r} is neither a hub repository nor a .gguf file. "
            "Use -m local:OWNER/REPO[:QUANT] or -m local:FILE.gguf."
        )
    return match["repo"], match["quant"] and match["quant"].upper()


def how_to_install() -> tuple[str, str]:
    """Why there is no engine, and the way to get one."""
    return "The embedded engine, the extra `local`, is not installed", how_to_add("local")


def require_engine() -> None:
    if not engine_installed():
        cause, step = how_to_install()
        raise ModelUnavailable(
            f"{cause}. {step}, start a model server, or name another model with -m."
        )


def _own_file(name: str) -> LocalModel:
    # Links stay as they are: llama.cpp finds the other parts of a split model by this name.
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not os.path.isfile(path):
        raise UsageError(f"There is no file {path}. Check the path given with -m.")
    return LocalModel(str(path), path)


def _default_on_shelf() -> LocalModel | None:
    default, fallback = Shelf(DEFAULT_REPO).find(DEFAULT_QUANT), Shelf(FALLBACK_MODEL).find(None)
    if default and fallback and usable_memory() < DEFAULT_NEEDS_MEMORY:
        return fallback
    return default or fallback


def _fetch_default(say: Callable[[str], None]) -> LocalModel:
    from rx.models.embedded.hub import Refused

    memory = usable_memory()
    if memory < DEFAULT_NEEDS_MEMORY:
        cause = (
            f"{DEFAULT_REPO} needs {human_size(DEFAULT_NEEDS_MEMORY)} of memory, "
            f"and there is {human_size(memory)}"
        )
    else:
        try:
            return _from_hub(DEFAULT_REPO, DEFAULT_QUANT, say)
        except Refused as refusal:
            cause = refusal.cause
    say(f"{cause}. Falling back to the smaller {FALLBACK_MODEL}.")
    return _from_hub(FALLBACK_MODEL, None, say)


def _from_hub(repo: str, quant: str | None, say: Callable[[str], None]) -> LocalModel:
    shelf = Shelf(repo)
    try:
        if model := shelf.find(quant):
            return model
        from rx.models.embedded.install import install

        with shelf.locked(say):
            # Another process may have fetched it while this one waited.
            if not shelf.find(quant):
                install(shelf, quant, say)
            model = shelf.find(quant)
    except OSError as error:
        raise ModelUnavailable(
            f"Cannot store {repo} in {shelf.folder}: {error.strerror or error}. "
            "Point XDG_CACHE_HOME at a writable disk with room."
        ) from error
    assert model
    return model

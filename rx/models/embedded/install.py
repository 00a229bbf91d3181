"""Brings a model from the hub onto its shelf. The caller holds the shelf's lock."""

import re
import shutil
from pathlib import Path

from rx.core.errors import ModelUnavailable, UsageError
from rx.core.ports import Say
from rx.models.embedded.hub import RemoteFile, Repository
from rx.models.embedded.quants import choose_quant, files_by_quant
from rx.models.embedded.shelf import Shelf
from rx.models.progress import human_size, progress

WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
REQUIRED_DESCRIPTIONS = ("config.json", "tokenizer.json")
DESCRIPTIONS = (*REQUIRED_DESCRIPTIONS, "tokenizer_config.json", "chat_template.jinja")
# q8_0 takes 8.5 bits for a weight that came in 16.
CONVERTED_SHARE = 0.54
SPARE_BYTES = 100_000_000


def install(shelf: Shelf, wanted: str | None, say: Say) -> None:
    source = Repository(shelf.repo)
    if offered := files_by_quant(source.names):
        quant = choose_quant(shelf.repo, offered, wanted)
        if not shelf.find(quant):
            _install_gguf(source, shelf, quant, offered[quant], say)
        if wanted is None:
            shelf.make_default(quant)
    elif wanted:
        raise UsageError(f"{shelf.repo} has no GGUF files to choose from. Leave out :{wanted}.")
    else:
        _install_converted(source, shelf, say)


def _install_gguf(source: Repository, shelf: Shelf, quant: str, names: list[str], say: Say) -> None:
    files = [source.describe(name) for name in names]
    folder = shelf.download_folder(source.commit, quant)
    _announce(source, files, folder, say, label=f"{shelf.repo}:{quant}", extra_bytes=0)
    _download(source, files, folder)
    with shelf.adding(quant) as staging:
        for file in files:
            file.place_in(folder).rename(file.place_in(staging))


def _install_converted(source: Repository, shelf: Shelf, say: Say) -> None:
    from rx.models.embedded.convert import Conversion, Unconvertible

    weights = [source.describe(name) for name in source.names if WEIGHTS.fullmatch(name)]
    if not weights or not set(REQUIRED_DESCRIPTIONS) <= set(source.names):
        raise UsageError(
            f"{shelf.repo} has neither GGUF files nor safetensors with a tokenizer.json. "
            "Name a GGUF repository of this model."
        )
    descriptions = [source.describe(name) for name in DESCRIPTIONS if name in source.names]
    folder = shelf.download_folder(source.commit, None)
    converted_bytes = int(sum(file.size for file in weights) * CONVERTED_SHARE)
    _announce(source, descriptions + weights, folder, say, shelf.repo, converted_bytes)
    _download(source, descriptions, folder)
    try:
        # Before the weights, so that an unsupported model costs no long download.
        conversion = Conversion(folder)
        _download(source, weights, folder)
        say(f"Converting {shelf.repo} to GGUF, once (about {human_size(converted_bytes)}).")
        with shelf.adding(None) as staging:
            conversion.write(staging / f"{shelf.repo.rpartition('/')[2]}-Q8_0.gguf")
    except Unconvertible as error:
        shelf.drop_downloads()
        raise UsageError(
            f"rx cannot convert {shelf.repo}: {error}. Name a GGUF repository of this model."
        ) from error


def _announce(
    source: Repository,
    files: list[RemoteFile],
    folder: Path,
    say: Say,
    label: str,
    extra_bytes: int,
) -> None:
    total = sum(file.size for file in files)
    missing = sum(source.missing_bytes(file, folder) for file in files)
    needed, free = missing + extra_bytes + SPARE_BYTES, shutil.disk_usage(folder).free
    if free < needed:
        raise ModelUnavailable(
            f"{label} needs {human_size(needed)} in {folder.parents[2]}, which has "
            f"{human_size(free)} free. Make room, or point XDG_CACHE_HOME at a larger disk."
        )
    if missing == total:
        say(f"Downloading {label}: {human_size(total)}, once.")
    elif missing:
        say(f"Downloading the rest of {label}: {human_size(missing)} of {human_size(total)}.")


def _download(source: Repository, files: list[RemoteFile], folder: Path) -> None:
    total = sum(file.size for file in files)
    missing = sum(source.missing_bytes(file, folder) for file in files)
    with progress("Downloading", total, done=total - missing) as advance:
        for file in files:
            source.download(file, folder, advance)

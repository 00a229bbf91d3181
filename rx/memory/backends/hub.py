"""Finds a model: a folder of the user's, or a repository that is fetched once into rx's cache."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rx.core.errors import ModelUnavailable
from rx.core.ports import Say
from rx.host.locks import FileLock
from rx.host.paths import cache_dir, make_private_dir, remove_tree

Choose = Callable[[Sequence[str]], Sequence[str]]  # of a repository's files, those to fetch


def model_folder(name: str, form: str, choose: Choose, say: Say) -> Path:
    """Once it is there, nothing goes over the network. `form` keeps two choices of files apart."""
    if os.path.isabs(name):
        if not os.path.isdir(name):
            raise ModelUnavailable(
                f"The model's folder {name} is missing. Mend [memory] in config."
            )
        return Path(name)
    folder = cache_dir() / "memory-models" / f"{name.replace('/', '--')}--{form}"
    if not folder.is_dir():
        with FileLock(make_private_dir(folder.parent) / f"{folder.name}.lock").held():
            if not folder.is_dir():
                _fetch(name, choose, folder, say)
    return folder


def _fetch(name: str, choose: Choose, folder: Path, say: Say) -> None:
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        info = hub.HfApi().model_info(name, timeout=30)
        files = choose([file.rfilename for file in info.siblings or ()])
        say(f"Downloading {name} to {folder.parent}, once.")
        for file in files:
            hub.hf_hub_download(name, file, revision=info.sha, local_dir=partial)
    except HfHubHTTPError as error:
        raise ModelUnavailable(
            f"The model hub answered HTTP {error.response.status_code} for {name}. Check the name "
            "in the config's [memory]; for a gated or private model, set HF_TOKEN."
        ) from error
    except (httpx2.HTTPError, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelUnavailable(
            f"Could not fetch {name}: {cause:.200}. Try again, or name a model's folder in the "
            "config's [memory]."
        ) from error
    remove_tree(partial / ".cache")
    partial.rename(folder)


def fingerprint(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()

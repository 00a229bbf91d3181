"""One commit of a Hugging Face repository: its files, and their resumable, verified download.

`hf_hub_download` starts again from nothing after an interruption and leaves its partial file
behind when killed, so this drives the library's transfer into a file that rx names.
"""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

import httpx2
import huggingface_hub as hf
from huggingface_hub import constants, errors
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from rx.core.errors import ModelUnavailable
from rx.models.progress import Advance

REFUSALS = (401, 403, 404, 410, 451)


class Refused(ModelUnavailable):
    """The hub answered, and will not serve this repository."""

    def __init__(self, repo: str, status: int) -> None:
        self.cause = f"The model hub refused {repo} (HTTP {status})"
        super().__init__(
            f"{self.cause}. Check the name; for a gated or private model, set HF_TOKEN."
        )


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str | None

    def place_in(self, folder: Path) -> Path:
        return folder / PurePosixPath(self.name).name

    def partial_in(self, folder: Path) -> Path:
        return folder / f"{PurePosixPath(self.name).name}.partial"


class Repository:
    def __init__(self, repo: str) -> None:
        # The library logs every retry, in several lines. rx reports the outcome.
        logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
        self.repo = repo
        with self._explained():
            info = hf.HfApi().model_info(repo, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        # After a rename, only the new name's addresses lead straight to the files.
        self._current_name = info.id or repo
        self.commit = info.sha or "main"
        self.names = [file.rfilename for file in info.siblings or []]

    def describe(self, name: str) -> RemoteFile:
        with self._explained():
            metadata = hf.get_hf_file_metadata(self._url(name))
        etag = metadata.etag or ""
        sha256 = etag if re.fullmatch(r"[0-9a-f]{64}", etag) else None
        return RemoteFile(name, metadata.size or 0, sha256)

    def missing_bytes(self, file: RemoteFile, folder: Path) -> int:
        if file.place_in(folder).exists() or cached_file(self.repo, file.name, self.commit):
            return 0
        partial = file.partial_in(folder)
        return max(0, file.size - (partial.stat().st_size if partial.exists() else 0))

    def download(self, file: RemoteFile, folder: Path, advance: Advance) -> None:
        target, partial = file.place_in(folder), file.partial_in(folder)
        if target.exists():
            return
        if cached := cached_file(self.repo, file.name, self.commit):
            target.unlink(missing_ok=True)
            target.symlink_to(cached)
            return
        if partial.exists() and partial.stat().st_size > file.size:
            partial.unlink()
        bar: Any = lambda **_: nullcontext(SimpleNamespace(update=advance))  # noqa: E731
        with partial.open("ab") as output, self._explained():
            http_get(
                self._url(file.name),
                output,
                resume_size=output.tell(),
                headers=build_hf_headers(),
                expected_size=file.size or None,
                tqdm_class=bar,
            )
        if file.sha256 and _sha256(partial) != file.sha256:
            partial.unlink()
            raise ModelUnavailable(
                f"{file.name} of {self.repo} arrived damaged (wrong checksum). Try again."
            )
        partial.replace(target)

    def _url(self, name: str) -> str:
        return hf.hf_hub_url(self._current_name, name, revision=self.commit)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except errors.OfflineModeIsEnabled as error:
            raise ModelUnavailable(
                f"{self.repo} is not on this machine, and HF_HUB_OFFLINE is set. "
                "Unset it, or name a file with -m local:FILE.gguf."
            ) from error
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            if status in REFUSALS:
                raise Refused(self.repo, status) from error
            raise ModelUnavailable(
                f"The model hub answered HTTP {status} for {self.repo}. Try again later."
            ) from error
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, OSError) as error:
            # The library reports a short transfer as an OSError too, but with no errno.
            if isinstance(error, OSError) and error.errno:
                raise
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise ModelUnavailable(
                f"Cannot fetch {self.repo} from {constants.ENDPOINT}: {cause}. Check the network "
                "and try again (a download resumes), or name a file with -m local:FILE.gguf."
            ) from error


def cached_file(repo: str, name: str, commit: str | None = None) -> Path | None:
    """The copy that another program has put into the hub library's own cache."""
    found = hf.try_to_load_from_cache(repo, name, revision=commit)
    return Path(found).absolute() if isinstance(found, str) else None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

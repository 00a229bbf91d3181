"""What a pool's worker offers its goals to work in: one folder, or a clone for each."""

import asyncio
import os
import re
import shutil
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from rx.core.errors import RxError, UsageError
from rx.core.ports import Say
from rx.host.environment import command_environment

_REF = re.compile(r"[^\s:+^-][^\s:]*")  # one name, never an option or a refspec
_DELIVERED = "refs/rx/delivered"  # the commit that the origin is known to have
_GIT_WITHIN_S = 3600


class Workspaces(Protocol):
    async def provide(self, key: str, ref: str | None, *, new: bool, say: Say) -> Path:
        """The goal's folder. It is `new` if this worker has no record of it."""

    async def hand_back(self, key: str, *, forget: bool, say: Say) -> None:
        """The goal has stopped, and its commands have ended."""


def folder_inside(root: Path, wanted: str | None) -> Path:
    if wanted is None:
        return root
    folder = Path(os.path.realpath(root / wanted))
    if not (folder.is_relative_to(root) and folder.is_dir()):
        raise RxError(f"The worker has no folder {wanted} inside {root}. Mend `dir=` in --worker.")
    return folder


class SharedFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def provide(self, key: str, ref: str | None, *, new: bool, say: Say) -> Path:
        if ref is not None:
            raise RxError("This worker offers a folder, not clones. Drop `ref=` from --worker.")
        return self._folder

    async def hand_back(self, key: str, *, forget: bool, say: Say) -> None:
        """The changes are in the folder already."""


class Clones:
    def __init__(self, folder: Path, url: str, *, push: bool) -> None:
        if re.match(r"https?://[^/]*@|[a-z+]+://[^/@]*:[^/]*@", url):
            raise UsageError(
                "The URL in --clone holds credentials, which every goal could read. "
                "Use an SSH key or a git credential helper."
            )
        if not shutil.which("git"):
            raise UsageError("--clone needs git. Install it.")
        self._folder, self._push = folder, push
        self._url = os.path.abspath(url) if os.path.exists(url) else url
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def provide(self, key: str, ref: str | None, *, new: bool, say: Say) -> Path:
        if ref is not None and not _REF.fullmatch(ref):
            raise RxError("`ref=` in --worker is no branch, tag or commit. Mend it.")
        clone = self._folder / key
        async with self._turns.setdefault(key, asyncio.Lock()):
            # A fresh clone in place of one that was removed would pass for the goal's work.
            if new and not clone.exists():
                say(f"Cloning {self._url} to {_far_path(clone)}.")
                await self._clone(clone, ref)
        return clone

    async def _clone(self, clone: Path, ref: str | None) -> None:
        unfinished = clone.with_name(f".{clone.name}.cloning")
        await asyncio.to_thread(shutil.rmtree, unfinished, ignore_errors=True)
        try:
            await _git(self._folder, "clone", "-q", "--", self._url, str(unfinished))
            if ref:
                await _git(unfinished, "fetch", "-q", "origin", ref)
            start = ["FETCH_HEAD"] if ref else []
            await _git(unfinished, "checkout", "-q", "-b", _branch(clone.name), *start)
            if head := await _commit_at(unfinished, "HEAD"):
                await _git(unfinished, "update-ref", _DELIVERED, head)
            if (unfinished / ".gitmodules").exists():
                await _git(unfinished, "submodule", "-q", "update", "--init", "--recursive")
            unfinished.rename(clone)
        except RxError as error:
            raise RxError(
                f"The worker could not clone {self._url} ({error}). "
                "Check its --clone, its access, and any `ref=` in --worker."
            ) from error
        finally:
            await asyncio.to_thread(shutil.rmtree, unfinished, ignore_errors=True)

    async def hand_back(self, key: str, *, forget: bool, say: Say) -> None:
        clone = self._folder / key
        async with self._turns.setdefault(key, asyncio.Lock()):
            if not (clone / ".git").exists():  # or git would act on a repository further up
                return
            if not self._push:
                say(f"The goal's clone is {_far_path(clone)}.")
                return
            try:
                if await _deliver(clone):
                    say(f"Pushed the changes to branch {_branch(key)} of {self._url}.")
            except RxError as error:
                say(f"The changes were not pushed ({error}). They are in {_far_path(clone)}.")
                return
            if forget:
                await asyncio.to_thread(shutil.rmtree, clone, ignore_errors=True)


async def _deliver(clone: Path) -> bool:
    """Commit and push whatever the origin lacks. False if that is nothing."""
    await _git(clone, "add", "--all")
    if await _git(clone, "diff", "--cached", "--name-only"):
        author: list[str] = []
        try:
            await _git(clone, "var", "GIT_COMMITTER_IDENT")
        except RxError:
            author = ["-c", "user.name=rx", "-c", "user.email=rx@localhost"]
        subject = f"Save the work of goal {clone.name.rpartition('-')[0] or clone.name}"
        await _git(clone, *author, "commit", "-q", "--no-verify", "-m", subject)
    head = await _commit_at(clone, "HEAD")
    if not head or head == await _commit_at(clone, _DELIVERED):
        return False
    # Not forced: someone may have added to the branch since the goal last stopped.
    await _git(clone, "push", "-q", "origin", f"{head}:refs/heads/{_branch(clone.name)}")
    await _git(clone, "update-ref", _DELIVERED, head)
    return True


async def _commit_at(clone: Path, ref: str) -> str | None:
    try:
        return await _git(clone, "rev-parse", "-q", "--verify", ref)
    except RxError:
        return None


async def _git(folder: Path, *args: str) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        "git",
        *args,
        cwd=folder,
        env=command_environment(),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,  # no terminal, so no prompt
    )
    try:
        out, errors = await asyncio.wait_for(process.communicate(), _GIT_WITHIN_S)
    except TimeoutError:
        raise RxError("git took over an hour") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGTERM)  # git then removes its lock files
    if process.returncode:
        lines = errors.decode(errors="replace").strip().splitlines() or ["git failed"]
        raise RxError(next((x for x in lines if x.startswith(("fatal:", "error:"))), lines[-1]))
    return out.decode(errors="replace").strip()


def _branch(key: str) -> str:
    return f"rx/{key.replace('.', '-')}"


def _far_path(path: Path) -> str:
    return f"{socket.gethostname()}:{path}"

"""Runs first in every process of the executable, so that the rest of rx can ignore the bundle."""

import fcntl
import os
import sys
import time

UNUSED_SECONDS = 24 * 60 * 60


def restore_environment() -> None:
    """Undo what PyInstaller's bootloader set. The dynamic loader has already read its path."""
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in os.environ:
            os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]


def hold(bundle: str) -> None:
    """The descriptor stays open, so the lock lasts exactly as long as this process."""
    fcntl.flock(os.open(bundle, os.O_RDONLY), fcntl.LOCK_SH)


def remove_if_unused(bundle: str) -> None:
    marker = os.path.join(bundle, "used")
    if (
        time.time() - os.stat(marker if os.path.exists(marker) else bundle).st_mtime
        < UNUSED_SECONDS
    ):
        return
    import shutil

    lock = os.open(bundle, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Renamed first, so that a launcher never meets half a bundle.
        doomed = bundle.removesuffix(".removing") + ".removing"
        os.rename(bundle, doomed)
        shutil.rmtree(doomed)
    finally:
        os.close(lock)


def attempt(step, path: str):
    """Tidying must never stop a start: the cache may be read-only, or its other bundles in use."""
    # Not contextlib's `suppress`, whose import would be most of this file's time.
    try:
        return step(path)
    except OSError:
        return None


def tend_cache(bundle: str) -> None:
    cache, own = os.path.split(bundle)
    # A bundle that someone has copied elsewhere has neighbours that are not rx's.
    in_cache = cache.endswith(("/rx/bundles", f"/rx-bundles-{os.geteuid()}"))
    attempt(hold, bundle)
    for name in (attempt(os.listdir, cache) if in_cache else None) or []:
        if name != own:
            attempt(remove_if_unused, os.path.join(cache, name))


def track_resources_if_asked() -> None:
    """multiprocessing takes this program for Python. On macOS, a mere tqdm makes it start one."""
    call = "from multiprocessing.resource_tracker import main;main("
    if sys.argv[-2:-1] == ["-c"] and sys.argv[-1].startswith(call):
        from multiprocessing.resource_tracker import main

        sys.exit(main(int(sys.argv[-1].removeprefix(call).removesuffix(")"))))


if getattr(sys, "frozen", False):
    track_resources_if_asked()
    restore_environment()
    tend_cache(os.path.dirname(sys.executable))

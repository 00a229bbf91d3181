"""Reaches a worker through any command that ends in `rx worker`: ssh, docker exec, kubectl exec."""

import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from rx.core.errors import UsageError
from rx.host.environment import user_environment
from rx.workers.protocol import Link, LinkLost, Refused
from rx.workers.stream import StreamLink

_NOT_EXECUTABLE, _NOT_FOUND, _NO_FOLDER = 126, 127, 97
_SSH_FAILED = 255
_SSH_OPTIONS = ("BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=10")


def ssh_command(address: str) -> str:
    form = "Write it as ssh://[USER@]HOST[:PORT]/DIR, or ssh://HOST/~/DIR for a folder under home."
    try:
        url = urlsplit(address, allow_fragments=False)
        port = url.port
    except ValueError as error:
        raise UsageError(f"The worker's address is not valid ({error}). {form}") from error
    if url.password is not None:
        raise UsageError("An ssh:// worker takes no password. Use a key, or ssh-agent.")
    host = url.netloc.rpartition("@")[2]
    host = (host.rpartition(":")[0] if port is not None else host).strip("[]")
    if not host or not url.path:
        raise UsageError(f"The worker's address {address} names no host or no folder. {form}")
    folder = unquote(url.path + (f"?{url.query}" if url.query else ""))
    if folder == "/~" or folder.startswith("/~/"):
        folder = "." + folder[2:]  # ssh starts in the home folder
    # A command that ssh runs gets no profile, so pipx's and uv's folder is often not on its PATH.
    installed = '"$(command -v rx || echo "$HOME/.local/bin/rx")"'
    rx = os.environ.get("RX_REMOTE_COMMAND") or installed
    script = f"cd {shlex.quote(folder)} || exit {_NO_FOLDER}; exec {rx} worker"
    words = ["-T", *(f"-o{option}" for option in _SSH_OPTIONS)]
    words += ["-p", str(port)] if port is not None else []
    words += ["-l", unquote(url.username)] if url.username else []
    words += ["--", host, f"sh -c {shlex.quote(script)}"]
    return f"exec {os.environ.get('RX_SSH_COMMAND') or 'ssh'} {shlex.join(words)}"


def connect(command: str, folder: str | None = None) -> Link:
    """The command starts in `folder`, so that it means the same wherever a goal is resumed."""
    errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the link
    # In its own session, so that Ctrl-C reaches only rx, which still has to cancel the call.
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=folder if folder and os.path.isdir(folder) else None,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=user_environment(),
        start_new_session=True,
    )
    assert process.stdin
    assert process.stdout
    stdin, stdout = process.stdin, process.stdout

    def explain() -> LinkLost:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        size = os.fstat(errors.fileno()).st_size
        said = os.pread(errors.fileno(), 600, max(size - 600, 0)).decode(errors="replace")
        return _explain(process.returncode, " ".join(said.strip().splitlines()[-2:]))

    def close() -> None:
        for file in (stdin, stdout, errors):
            file.close()
        try:
            process.wait(0.5)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # not reaped yet, so the ID is still its own
            process.wait()

    return StreamLink(stdout.fileno(), stdin.fileno(), explain=explain, on_close=close)


def _explain(code: int | None, said: str) -> LinkLost:
    said = f" ({said})" if said else ""
    if code in (_NOT_FOUND, _NOT_EXECUTABLE):
        return Refused(
            f"The worker's command could not start rx{said}. Install rx there, on the PATH or as "
            "~/.local/bin/rx; for ssh://, RX_REMOTE_COMMAND can name another place."
        )
    if code == _NO_FOLDER:
        return Refused(f"The far workspace can't be entered{said}. Create it, or mend the address.")
    if code == _SSH_FAILED:
        return LinkLost(
            f"The connection to the worker failed{said}. Check that ssh gets in without a "
            "prompt: it needs a key, and the host among its known hosts."
        )
    ending = "hung up" if code is None else f"ended with exit {code}"
    return LinkLost(
        f"The worker's command {ending}{said}. Check that it runs without a prompt, "
        "keeps standard input open (`-i`), and ends in `rx worker` of this release of rx."
    )

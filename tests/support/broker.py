"""A real nats-server with JetStream on loopback, and workers for its pools.

with Broker(folder) as broker:
    worker = PoolWorker(far_rx, broker.address("builds")).start()
    rx(goal, "--worker", broker.address("builds"))
"""

import subprocess
import tempfile
from pathlib import Path
from typing import Self

from tests.support.command import Rx, until
from tests.support.sshd import free_port, server_program


class Broker:
    def __init__(self, folder: Path, config: str = "", *, jetstream: bool = True) -> None:
        self.folder, self.port = folder, free_port()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config").write_text(f"listen: 127.0.0.1:{self.port}\n{config}\n")
        self._flags = ["-js", "-sd", folder / "store"] if jetstream else []

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def address(self, pool: str = "pool", credentials: str = "") -> str:
        return f"nats://{credentials and credentials + '@'}127.0.0.1:{self.port}/{pool}"

    def start(self) -> None:
        log = self.folder / "log"
        log.write_text("")
        server = server_program("nats-server", "nats-server")
        command = [server, "-c", self.folder / "config", "-l", log, *self._flags]
        self._process = subprocess.Popen(command)
        until(lambda: "Server is ready" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class PoolWorker:
    """`rx worker ADDRESS ...`, in the home and workspace of `rx`, which also ends it."""

    def __init__(self, rx: Rx, *args: object, env: dict[str, object] | None = None) -> None:
        self._rx, self._args, self._env = rx, args, env

    def start(self, *, wait: bool = True) -> Self:
        with tempfile.NamedTemporaryFile(dir=self._rx.home.parent, delete=False) as log:
            self._log = Path(log.name)
            self.process = self._rx.start("worker", *self._args, env=self._env, stderr=log)
        return self.serving() if wait else self

    def serving(self, times: int = 1) -> Self:
        until(lambda: self.said.count("is serving") >= times or self.process.poll() is not None)
        assert self.process.poll() is None, self.said
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @property
    def said(self) -> str:
        return self._log.read_text()

    @property
    def name(self) -> str:
        return self.said.partition(" is serving")[0].split()[-1]

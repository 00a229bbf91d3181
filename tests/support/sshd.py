"""A real sshd on loopback, which lets the current user in with a throwaway key.

with Sshd(folder) as sshd:
    run(["rx", goal, "--worker", sshd.address(far_folder)], env=sshd.environment(RX_HOME=far_home))
"""

import os
import shlex
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote

import psutil

from tests.support.command import RX, until


def server_program(name: str, package: str) -> str:
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    assert path, f"{name} is missing. Install {package}."
    return path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Sshd:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()

    def __enter__(self) -> Self:
        folder = self.folder
        folder.mkdir(parents=True, exist_ok=True)
        for key in ("host", "user"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(keygen, check=True)
        host_key = (folder / "host.pub").read_text()
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {host_key}")
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\n"
            f'HostKey "{folder}/host"\n'
            f'AuthorizedKeysFile "{folder}/user.pub"\n'
            f'SetEnv "HOME={folder}"\n'
            "AuthenticationMethods publickey\nPidFile none\nStrictModes no\nUsePAM no\n"
            "PermitUserRC no\nMaxStartups 200\nKexAlgorithms curve25519-sha256\n"
        )
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # as its service would
        log = folder / "log"
        log.touch()
        sshd = server_program("sshd", "openssh-server")
        self._process = subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", log])
        until(lambda: "Server listening" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()
        return self

    def __exit__(self, *_: object) -> None:
        self.cut_connections()
        self._process.kill()
        self._process.wait()

    def address(self, folder: Path) -> str:
        return f"ssh://127.0.0.1:{self.port}{quote(str(folder))}"

    def environment(self, **far: object) -> dict[str, str]:
        """Variables with which rx gets in, and starts this checkout's rx with `far` set."""
        ssh = ["ssh", "-F", "none", "-i", f"{self.folder}/user", "-oIdentitiesOnly=yes"]
        ssh += ["-oIdentityAgent=none", f"-oUserKnownHostsFile={self.folder}/known_hosts"]
        remote = ["env", *(f"{name}={value}" for name, value in far.items()), RX]
        return {"RX_SSH_COMMAND": shlex.join(ssh), "RX_REMOTE_COMMAND": shlex.join(remote)}

    def cut_connections(self) -> int:
        """Kill the server's side of every connection, and say how many processes that took."""
        killed = 0
        for child in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.name().startswith("sshd"):
                    child.kill()
                    killed += 1
        return killed

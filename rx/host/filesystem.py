"""Tells a network file system, where SQLite's write-ahead log is unsafe, from a local one."""

import os
import re
from pathlib import Path

# WAL needs memory that all processes share, which files reached through these can't promise.
_NETWORK_TYPES = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|webdav|davfs|9p|afs|ceph|coda|lustre|gpfs|beegfs|gfs2|ocfs2|wekafs"
    r"|virtiofs|vboxsf|drvfs|fakeowner|fuse|macfuse"
    r"|fuse\.(sshfs|glusterfs|ceph.*|s3fs|gcsfuse|rclone|juicefs|grpcfuse|vmhgfs.*)"
)


def is_on_network(folder: Path) -> bool:
    return _NETWORK_TYPES.fullmatch(mount_type(folder)) is not None


def mount_type(folder: Path | str) -> str:
    return type_of(os.path.realpath(folder), _mounts())


def type_of(path: str, mounts: list[tuple[str, str]]) -> str:
    """The type of the mount that holds `path`. Of two on one folder, the later is on top."""
    holding = [m for m in mounts if f"{path}/".startswith(m[0].rstrip("/") + "/")]
    return max(reversed(holding), key=lambda mount: len(mount[0]), default=("", ""))[1]


def parse_linux_mounts(table: str) -> list[tuple[str, str]]:
    rows = (line.split() for line in table.splitlines())
    return [(re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), r[1]), r[2]) for r in rows]


def parse_bsd_mounts(table: str) -> list[tuple[str, str]]:
    return re.findall(r"^.*? on (/.*) \((\w+)", table, re.MULTILINE)


def _mounts() -> list[tuple[str, str]]:
    try:
        return parse_linux_mounts(os.fsdecode(Path("/proc/self/mounts").read_bytes()))
    except OSError:
        import subprocess

        try:
            listing = subprocess.run(["/sbin/mount"], capture_output=True, check=False).stdout
        except OSError:
            return []
        return parse_bsd_mounts(os.fsdecode(listing))

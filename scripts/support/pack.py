"""Builds rx with PyInstaller, and wraps the folder in one file that unpacks itself."""

import argparse
import gzip
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SLIM_LIMIT = 25_000_000
OFFSET_MARK = "@OFFSET@"


def freeze(work: Path, slim: bool) -> Path:
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm"]
    command += ["--workpath", str(work / "work"), "--distpath", str(work / "dist"), "build.spec"]
    command += ["--", "--slim"] if slim else []
    # A cache of its own, so that two builds at once do not strip the same files.
    environment = os.environ | {
        "PYINSTALLER_CONFIG_DIR": str(work / "cache"),
        "PYI_LOG_LEVEL": "ERROR",
        # Modules are stored as they are: no start inflates them, and gzip packs them better as one.
        "PYINSTALLER_ZLIB_COMPRESSION_LEVEL": "0",
        # Columns in tracebacks are a tenth of the bytecode, and the bundle has no source to mark.
        "PYTHONNODEBUGRANGES": "1",
    }
    if subprocess.call(command, cwd=ROOT, env=environment) != 0:
        sys.exit("PyInstaller failed. Mend the cause above, then build again.")
    return work / "dist" / "rx"


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def wrap(folder: Path, target: Path) -> None:
    """Write launcher.sh, followed by the folder's archive. The folder holds a program `rx`."""
    names = [str(file.relative_to(folder)) for file in files_in(folder)]
    with tempfile.TemporaryFile() as archive:
        with (
            gzip.GzipFile("", "wb", compresslevel=6, fileobj=archive, mtime=0) as compressed,
            tarfile.open(fileobj=compressed, mode="w") as tar,
        ):
            for name in names:
                tar.add(folder / name, name, filter=anonymous)
        archive.seek(0)
        digest = hashlib.file_digest(archive, "sha256").hexdigest()[:20]
        template = Path(__file__).with_name("launcher.sh").read_text()
        launcher = template.replace("@HASH@", digest).replace("@FILES@", shlex.join(names))
        # Padded to the mark's width, so that writing the offset does not move it.
        offset = str(len(launcher.encode())).ljust(len(OFFSET_MARK))
        archive.seek(0)
        with target.open("wb") as output:
            output.write(launcher.replace(OFFSET_MARK, offset).encode())
            shutil.copyfileobj(archive, output)
    target.chmod(0o755)


def oldest_glibc(folder: Path) -> str | None:
    """The newest version that any of the bundle's binaries asks for."""
    if sys.platform != "linux":
        return None
    # objdump passes over the files that are no binaries.
    headers = subprocess.run(["objdump", "-p", *files_in(folder)], capture_output=True).stdout
    versions = re.findall(rb"\bGLIBC_(\d+)\.(\d+)", headers)
    newest = max(((int(major), int(minor)) for major, minor in versions), default=None)
    return newest and f"{newest[0]}.{newest[1]}"


def version_of(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build", description=__doc__)
    parser.add_argument("--slim", action="store_true", help="leave out every extra")
    parser.add_argument("--output", type=Path, default=ROOT / "dist/rx", help="default: dist/rx")
    parser.add_argument("--glibc", type=version_of, help="fail if the result needs a newer one")
    options = parser.parse_args()
    output = options.output.absolute()
    if output.is_dir():
        parser.error(f"{output} is a folder; --output names the file to write")
    if sys.platform == "linux" and not (shutil.which("strip") and shutil.which("objdump")):
        sys.exit("The build needs strip and objdump. Install binutils, then build again.")
    output.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, so that one rename replaces it.
    with tempfile.TemporaryDirectory(prefix=".build-", dir=output.parent) as work:
        folder = freeze(Path(work), options.slim)
        if subprocess.call([folder / "rx", "run", "--help"], stdout=subprocess.DEVNULL) != 0:
            sys.exit("The build does not start. Mend the cause above, then build again.")
        built = Path(work) / "rx"
        wrap(folder, built)
        size = built.stat().st_size
        if options.slim and size > SLIM_LIMIT:
            sys.exit(
                f"The slim build has {size / 1e6:.1f} MB, and its limit is "
                f"{SLIM_LIMIT / 1e6:.0f} MB. Exclude what it does not need in build.spec."
            )
        glibc = oldest_glibc(folder)
        if glibc and options.glibc and version_of(glibc) > options.glibc:
            sys.exit(f"The build needs glibc {glibc}. Build with an older Python or older wheels.")
        built.replace(output)
    print(f"{output}: {size / 1e6:.1f} MB" + (f", needs glibc {glibc} or newer" if glibc else ""))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)

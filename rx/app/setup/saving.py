"""The user's config file as text, written back whole or not at all, and in the form that it had."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from rx.app.config.files import read_config
from rx.app.setup.editing import with_settings
from rx.core.errors import UsageError
from rx.host.paths import config_file, make_private_dir
from rx.host.text import decode_text, sniff_encoding


class ConfigText:
    """Raises `UsageError` for a config that rx would refuse, so that none is ever rewritten."""

    def __init__(self, path: Path) -> None:
        self.path, self.values = path, read_config(path).values
        self._data = path.read_bytes() if path.is_file() else b""
        self.text = decode_text(self._data)

    def save(self, text: str) -> None:
        target = Path(os.path.realpath(self.path))  # a link stays, and its file changes
        try:
            if target.exists():
                # A rename alone would also replace a file that was made read-only.
                os.close(os.open(target, os.O_WRONLY))
            _replace(target, self._encode(text))
        except OSError as error:
            raise UsageError(
                f"Could not write {target}: {error.strerror}. Make it and its folder writable, "
                "or add the lines that `rx init --dry-run` prints."
            ) from error

    def _encode(self, text: str) -> bytes:
        """Text in a legacy code page becomes UTF-8, which is all that TOML allows."""
        mark, encoding = sniff_encoding(self._data)
        before = self._data.decode(encoding, "replace")
        newline = "\r\n" if 2 * before.count("\r\n") > before.count("\n") else "\n"
        return mark + text.replace("\n", newline).encode(encoding)


def save_model(model: str, base_url: str | None) -> Path:
    """Adds the choice to the user's config, and changes no key that it has."""
    config, chosen = ConfigText(config_file()), {"model": model, "base_url": base_url}
    new = {key: value for key, value in chosen.items() if key not in config.values}
    config.save(with_settings(config.text, new, "The model, as for -m."))
    return config.path


def _replace(target: Path, data: bytes) -> None:
    descriptor, fresh = tempfile.mkstemp(dir=make_private_dir(target.parent), prefix=".config.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            with suppress(FileNotFoundError, PermissionError):
                status = target.stat()
                os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
                os.fchown(descriptor, status.st_uid, status.st_gid)
            file.flush()
            os.fsync(descriptor)
        os.replace(fresh, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(fresh)
        raise

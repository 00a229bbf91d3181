"""How to get into a broker: credentials and TLS, from the address or the nats CLI's variables."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rx.core.errors import UsageError
from rx.host.extras import how_to_add
from rx.workers.nats.address import PoolAddress

if TYPE_CHECKING:
    import ssl

_IDENTITY = ("NATS_USER", "NATS_PASSWORD", "NATS_TOKEN", "NATS_CREDS", "NATS_NKEY")
_TLS = ("NATS_CA", "NATS_CERT", "NATS_KEY")
_ADDRESSES = ("RX_WORKER", "NATS_URL")
_CREDS_PARTS = (b"BEGIN NATS USER JWT", b"BEGIN USER NKEY SEED")


class Access:
    """Reads the environment once, and raises `UsageError` for what could never work."""

    def __init__(self, address: PoolAddress) -> None:
        if not find_spec("nats"):
            raise UsageError(f"Pools need the extra `nats`. {how_to_add('nats')}.")
        self.address = address
        self._set = {name: value for name in _IDENTITY + _TLS if (value := os.environ.get(name))}
        self._user, self._password = _in_address(address)
        self.options()

    @property
    def source(self) -> str | None:
        """Where the credentials come from."""
        if self._user:
            return "the address"
        return " and ".join(name for name in _IDENTITY if name in self._set) or None

    def options(self) -> dict[str, Any]:
        """Arguments for nats-py's `connect`. Files are read anew, since they get rotated."""
        secured = self.address.scheme == "tls" or self._set.keys() & _TLS
        return self._identity() | ({"tls": self._tls()} if secured else {})

    def _identity(self) -> dict[str, Any]:
        user, password = self._user, self._password
        if not user:
            if "NATS_CREDS" in self._set:
                return {"user_credentials": self._creds_file()}
            if "NATS_NKEY" in self._set:
                return {"nkeys_seed_str": self._seed()}
            user = self._set.get("NATS_USER")
        password = password or self._set.get("NATS_PASSWORD")
        if user and password:
            return {"user": user, "password": password}
        token = self._user or self._set.get("NATS_TOKEN") or user
        if password and not token:
            raise UsageError("NATS_PASSWORD is set, and no user is. Set NATS_USER too.")
        return {"token": token} if token else {}

    def _creds_file(self) -> str:
        content = self._read_key("NATS_CREDS")
        # nats-py reads a file without the first of these for ever.
        if not all(part in content for part in _CREDS_PARTS):
            raise UsageError("NATS_CREDS names no .creds file. Make one with `nsc generate creds`.")
        return self._path("NATS_CREDS")

    def _seed(self) -> str:
        words = self._read_key("NATS_NKEY").decode(errors="replace").split()
        if seed := next((word for word in words if word.startswith("SU")), None):
            return seed
        raise UsageError("The file in NATS_NKEY holds no user's seed, which starts with SU.")

    def _read_key(self, name: str) -> bytes:
        if not find_spec("nkeys"):
            raise UsageError(f"{name} needs nkeys, of the extra `nats`. {how_to_add('nats')}.")
        try:
            with Path(self._path(name)).open("rb") as file:
                return file.read(2**20)
        except OSError as error:
            # Not quoted: the variable may hold the key itself by mistake.
            raise UsageError(f"{name} must name a readable file ({error.strerror}).") from None

    def _path(self, name: str) -> str:
        return os.path.expanduser(self._set[name])

    def _tls(self) -> "ssl.SSLContext":
        import ssl

        from rx.host.network import trusting_context

        authority, certificate, key = (self._path(n) if n in self._set else None for n in _TLS)
        if key and not certificate:
            raise UsageError("NATS_KEY is set without its certificate. Set NATS_CERT too.")
        try:
            context = (
                ssl.create_default_context(cafile=authority) if authority else trusting_context()
            )
        except OSError as error:
            raise UsageError(f"NATS_CA must name a PEM file ({error.strerror}).") from None
        try:
            if certificate:
                context.load_cert_chain(certificate, key, password="")  # or OpenSSL would prompt
        except OSError as error:
            raise UsageError(
                "NATS_CERT and NATS_KEY must name a certificate and its key, as PEM files with "
                f"no passphrase ({error.strerror})."
            ) from None
        return context


def _in_address(address: PoolAddress) -> tuple[str | None, str | None]:
    """A resume has the logged address, which lacks what RX_WORKER may still hold."""
    if not address.user:
        with suppress(UsageError):
            usual = PoolAddress.parse(os.environ.get("RX_WORKER", ""))
            if (usual.scheme, usual.servers) == (address.scheme, address.servers):
                return usual.user, usual.password
    return address.user, address.password


def hide_from_children() -> None:
    for name in (*_IDENTITY, *_TLS, *(n for n in _ADDRESSES if "@" in os.environ.get(n, ""))):
        os.environ.pop(name, None)

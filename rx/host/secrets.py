"""What counts as a secret: a variable by its name or value, and a token by its shape."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

TOKEN_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.+/="
LONGEST_TOKEN = 8192
PEM_START, PEM_END = b"-----BEGIN ", b"-----END "
PRIVATE_KEY = "private-key"
DECLARED = "RX_SECRET_VARIABLES"

# Each token's fixed start, its kind, and what follows the start.
SHAPES: dict[bytes, tuple[str, bytes]] = {
    b"sk-": ("api-key", rb"(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{12})[\w-]{20,}"),
    b"sk_live_": ("stripe-key", rb"\w{20,}"),
    b"rk_live_": ("stripe-key", rb"\w{20,}"),
    b"gh": ("github-token", rb"[pousr]_[A-Za-z0-9]{30,}"),
    b"github_pat_": ("github-token", rb"\w{30,}"),
    b"glpat-": ("gitlab-token", rb"[\w.-]{19,}\w"),
    b"AKIA": ("aws-key", rb"[A-Z0-9]{16}\b"),
    b"ASIA": ("aws-key", rb"[A-Z0-9]{16}\b"),
    b"AIza": ("google-key", rb"[\w-]{35}"),
    b"ya29.": ("google-token", rb"[\w.-]{30,}\w"),
    b"xox": ("slack-token", rb"[abeprs]-[\w-]{20,}"),
    b"hf_": ("huggingface-token", rb"[A-Za-z0-9]{30,}\b"),
    b"gsk_": ("api-key", rb"[A-Za-z0-9]{40,}"),
    b"npm_": ("npm-token", rb"[A-Za-z0-9]{36}\b"),
    b"pypi-AgE": ("pypi-token", rb"[\w-]{40,}"),
    b"eyJ": ("jwt", rb"[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"),
}
KINDS = {PRIVATE_KEY, *(kind for kind, _ in SHAPES.values())}

_SHORTEST_TOKEN, _SHORTEST_VALUE, _SHORTEST_KEY_LINE = 20, 8, 40
_TOKEN_OR_SPACE = bytes(97 if byte in TOKEN_CHARACTERS else 32 for byte in range(256))
_WORDS = {"KEY", "PASS", "PWD", "PAT", "AUTH", "CREDS", "NKEY", "DSN", "COOKIE", "WEBHOOK"}
_ENDINGS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIALS")
_ABOUT_A_SECRET = {"FILE", "PATH", "DIR", "NAME", "TYPE", "METHOD", "PROVIDER", "TTL"}
_SWITCHES = {"", "0", "1", "true", "false", "yes", "no", "on", "off", "none"}
# Their passwords are masked, but without these variables nothing could be installed.
_NEEDED_ADDRESSES = ("PROXY", "INDEX_URL", "INDEX", "REGISTRY")

Span = tuple[int, int, str]


@cache
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    """On first use, since most goals meet no token and every launch would pay."""
    return re.compile(pattern)


def find_tokens(data: bytes) -> Iterator[Span]:
    if b"a" * _SHORTEST_TOKEN not in data.translate(_TOKEN_OR_SPACE):
        return
    for start, (kind, rest) in SHAPES.items():
        if start in data:
            # Looking behind comes second, which keeps the search for the start fast. A token may
            # follow `\n`, `%3D` or a colour code, but is never the middle of a word.
            fixed = re.escape(start)
            apart = rb"(?:(?<![A-Za-z0-9]%b)|(?<=\\[nrt]%b)|(?<=%%..%b)|(?<=[\d[]m%b))"
            bounded = re.sub(rb"\*|,\}", _bound, rest)
            for match in _compiled(fixed + apart % ((fixed,) * 4) + bounded).finditer(data):
                yield *match.span(), kind
    if b"PRIVATE KEY" in data:
        block = rb"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:[^-]|-(?!-)){0,8192})"
        for key in _compiled(block).finditer(data):
            # A line at a time, so that a masked file keeps its line numbers.
            after_long_line = -1
            for run in _compiled(rb"[A-Za-z0-9+/]+=*").finditer(data, *key.span(1)):
                is_long = len(run[0]) >= _SHORTEST_KEY_LINE
                if is_long or run.start() <= after_long_line:
                    yield *run.span(), PRIVATE_KEY
                after_long_line = run.end() + len("\r\n") if is_long else -1


def _bound(repeat: re.Match[bytes]) -> bytes:
    """No repeat is open-ended, or a long run of starts would take quadratic time."""
    return b"{0,200}" if repeat[0] == b"*" else b",%d}" % (LONGEST_TOKEN // 4)


def declare_secret(name: str) -> None:
    """The names are kept in the environment, so that rx's workers and relays inherit them."""
    os.environ[DECLARED] = ",".join(sorted({*declared_secrets(os.environ), name}))


def declared_secrets(environment: Mapping[str, str]) -> list[str]:
    """The variables that are secret whatever they look like."""
    return environment.get(DECLARED, "").replace(",", " ").split()


def is_secret_variable(name: str, value: str) -> bool:
    if _named_as_secret(name, value) or any(find_tokens(os.fsencode(value))):
        return True
    return bool(_url_passwords(value)) and not name.upper().endswith(_NEEDED_ADDRESSES)


def _named_as_secret(name: str, value: str) -> bool:
    words = name.upper().split("_")
    if not (_WORDS.intersection(words) or any(word.endswith(_ENDINGS) for word in words)):
        return False
    harmless = name in ("PWD", DECLARED) or name.startswith("GIT_CONFIG_KEY_") or "PUBLIC" in words
    harmless |= words[-1] in _ABOUT_A_SECRET or _is_plain_endpoint(words, value)
    is_path = value.startswith("/") and os.path.exists(value)
    return not (harmless or is_path or value.strip().lower() in _SWITCHES)


def _is_plain_endpoint(words: list[str], value: str) -> bool:
    """Where a token is fetched is public. A webhook's address, or one with a query, is the key."""
    named = words[-1] in ("URL", "URI", "ENDPOINT") and words[-2].endswith(("TOKEN", "AUTH"))
    return named and not set(value) & set("@?#")


def _url_passwords(value: str) -> list[str]:
    return re.findall(r"://[^/\s:@]*:([^/\s]+)@", value) if "@" in value else []


def secret_values(environment: Mapping[str, str], also: Iterable[str] = ()) -> dict[bytes, str]:
    """Each value that is worth masking, with its variable's name."""
    values, named = {}, {*also, *declared_secrets(environment)}
    for name, value in sorted(environment.items(), reverse=True):
        whole = name in named or _named_as_secret(name, value)
        for part in value.splitlines() if whole else _url_passwords(value):
            part = part.strip()
            # Masking `postgres` or `changeme` wherever it stands would garble ordinary text.
            is_a_word = part.isalpha() and part.islower() and len(part) <= 12
            if len(part) >= _SHORTEST_VALUE and not is_a_word and not part.startswith("-----"):
                values[os.fsencode(part)] = name
    return values

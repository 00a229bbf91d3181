"""Keeps secrets out of the index: whole files by their names, and the rest by masks."""

import re

from rx.host.masking import Masker
from rx.host.reading import CREDENTIALS

_DATA = r"(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt|csv|xml|properties))?"
_SECRET_NAME = re.compile(
    r"\.env(?!.*\.(?:example|sample|template|dist)$)(?:[.-].*|rc)?|.*\.env"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?|\.htpasswd|kubeconfig|.*\.tfstate(?:\.backup)?"
    r"|.*\.(?:pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfvars|ovpn)"
    rf"|\.?(?:secrets?|credentials|passwords?){_DATA}"
    r"|(?:client_secret|service[_-]account).*\.json",
    re.IGNORECASE,
)
_CREDENTIALS = tuple(f"/{name}" for name in CREDENTIALS)
_HINTS = ("pass", "pwd", "secret", "token", "key", "bearer", "basic")
_NAME = r"passw(?:or)?d|passphrase|_pass|_pwd|secret|token|(?:api|access|secret|private)[_ -]?key"
_GAP = r"[ \t*]{0,9}"  # Markdown's bold too
# A value with a digit and a letter, which code such as `token = read_token()` is not.
_ASSIGNED = re.compile(
    rf"""((?:(?:{_NAME})(?:["'`]?{_GAP}[:=]{_GAP}|>)"""
    rf"""|authorization["']?{_GAP}[:=]{_GAP}["']?(?:bearer|basic) )["'`]?)"""
    r"""(?=[^\s"'<]{0,200}\d)(?=[^\s"'<]{0,200}[a-z])"""
    r"""(?:(?<=["'`])[^\s"'`\[{<$]{8,200}(?=["'`])"""
    r"""|[^\s"'`()\[\]{}<>,;.]{8,200}(?=[\s"'`,;]|</|\.?$|\.\s))""",
    re.IGNORECASE | re.MULTILINE,
)
_IN_A_URL = re.compile(r"(://[^/\s:@]{0,100}:)[^/\s@\[{$<]{3,200}(?=@)")


def holds_secrets(path: str, *, is_folder: bool = False) -> bool:
    if path.endswith(_CREDENTIALS):
        return True
    return not is_folder and _SECRET_NAME.fullmatch(path.rpartition("/")[2]) is not None


def lies_among_secrets(path: str) -> bool:
    return any(f"{name}/" in path for name in _CREDENTIALS)


def masked(text: str, masker: Masker) -> str:
    """It keeps its lines. An index outlives the goal that would mask it, so this masks more."""
    text = masker.mask(text)
    if "@" in text:
        text = _IN_A_URL.sub(r"\1[secret:password]", text)
    lower = text.lower()
    if any(hint in lower for hint in _HINTS):
        text = _ASSIGNED.sub(r"\1[secret:password]", text)
    return text

"""Bash's `$'...'` quoting of odd file names. The file tools and the policy must read it alike."""

import os
import re

ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\\": r"\\", "'": r"\'"}
_UNESCAPES = {escape[1:].encode(): character.encode() for character, escape in ESCAPES.items()}


def unquote(text: str) -> str:
    return re.sub(r"\$'((?:[^'\\]|\\.)*)'", lambda quoted: unescape(quoted[1]), text)


def unescape(text: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        return _UNESCAPES.get(escape[1]) or bytes([int(escape[1][1:], 16)])

    return os.fsdecode(re.sub(rb"\\(x[0-9a-fA-F]{2}|[nrt\\'])", byte, os.fsencode(text)))

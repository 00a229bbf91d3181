"""Which files a text names."""

import posixpath
import re
from collections.abc import Sequence

_WORD = re.compile(r"[\w.@+/~*-]+")
# With any ending at all, `os.path` and `example.com` would pass for files that are yet to be made.
_NEW_FILE = re.compile(
    r"(?:[\w-][\w.-]*/)*[\w-][\w.-]*\.(?:c|cfg|conf|cpp|css|csv|go|h|html|ini|java|js|json|jsonl"
    r"|log|md|php|py|rb|rs|rst|sh|sql|svg|toml|ts|tsv|txt|xml|yaml|yml)"
)
_PRODUCTS = re.compile(r"(?i)(?:node|next|nuxt|vue|react|express|three|d3|chart)\.js")
_SECRET = re.compile(
    r"(?i)secret|credential|passw|(?<![a-z])tokens?(?![a-z])|\bid_[a-z0-9]+$"
    r"|\.(?:env|envrc|netrc|npmrc|pypirc|pgpass|pem|key|p12|tfvars)\b"
)


def _words(text: str) -> list[str]:
    return [word.rstrip(".").removeprefix("./") for word in _WORD.findall(text)]


def named_in(text: str, files: Sequence[str]) -> list[str]:
    """In the text's order. A file's own name is enough, and so is a path that ends in its path."""
    found: list[str] = []
    for word in dict.fromkeys(_words(text)):
        same = [path for path in files if path == word]
        ending = (p for p in files if p.endswith(f"/{word}") or word.endswith(f"/{p}"))
        is_a_name = "." in word or "/" in word
        found += same or (ending if is_a_name else ())
    return list(dict.fromkeys(found))


def modules_in(text: str, files: Sequence[str]) -> list[str]:
    """The files that the text names without their ending, as an import does."""
    words = set(re.findall(r"[\w-]+", text))
    return [path for path in files if posixpath.splitext(posixpath.basename(path))[0] in words]


def unlisted_in(text: str, files: Sequence[str]) -> list[str]:
    """What looks like the name of a file, and is none of `files`."""
    words = (w for w in dict.fromkeys(_words(text)) if _NEW_FILE.fullmatch(w))
    return [w for w in words if not (_PRODUCTS.fullmatch(w) or named_in(w, files))]


def looks_secret(path: str) -> bool:
    return bool(_SECRET.search(path))


def is_hidden(path: str) -> bool:
    return path.endswith(".lock") or any(part.startswith(".") for part in path.split("/"))

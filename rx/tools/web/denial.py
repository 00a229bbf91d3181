"""`--deny 'http:GLOB'`. The gate sees only the URL as the model wrote it, and no redirect."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote


def denying(patterns: Sequence[str], tool: str, url: str) -> str | None:
    """The pattern that matches any spelling of a normalised URL."""
    rest = url.partition("://")[2]
    # 'http://host/*' reads as the tool http and the glob //host/*.
    spellings = {text for form in (url, f"//{rest}", rest) for text in (form, unquote(form))}
    spellings |= {text.removesuffix("/") for text in spellings}
    for pattern in patterns:
        name, colon, glob = map(str.strip, pattern.partition(":"))
        matches = (text == glob or fnmatchcase(text, glob) for text in spellings)
        if colon and fnmatchcase(tool, name) and any(matches):
            return pattern
    return None

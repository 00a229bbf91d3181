"""`--deny 'http:GLOB'`. The gate sees only the URL as the model wrote it, and no redirect."""

from collections.abc import Sequence
from urllib.parse import unquote

from rx.host.reading import matching_pattern


def denying(patterns: Sequence[str], url: str) -> str | None:
    """The pattern that matches any spelling of a normalised URL."""
    rest = url.partition("://")[2]
    # 'http://host/*' reads as the tool http and the glob //host/*.
    spellings = {text for form in (url, f"//{rest}", rest) for text in (form, unquote(form))}
    spellings |= {text.removesuffix("/") for text in spellings}
    return matching_pattern(patterns, "http", list(spellings))

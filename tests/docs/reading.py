"""The repository's Markdown, as a viewer of the repository reads it."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")])


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline(page, *kinds):
    return [each for token in tokens(page) for each in token.children or () if each.type in kinds]


def blocks(language):
    """Each page, with a block of its code."""
    fences = ((page, token) for page in PAGES for token in tokens(page) if token.type == "fence")
    return [(page, token.content) for page, token in fences if token.info == language]


def anchors(page):
    found = set()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            words = "".join(each.content for each in heading.children).lower()
            found.add(re.sub(r"[^\w -]", "", words).replace(" ", "-"))
    return found

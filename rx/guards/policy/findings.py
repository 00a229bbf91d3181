"""What the gate learns about each part of a call."""

from typing import Literal, NamedTuple

Tier = Literal["read", "write", "risky", "forbidden"]
RANK: dict[Tier, int] = {"read": 0, "write": 1, "risky": 2, "forbidden": 3}

# Stand-ins for text that exists only once a command runs. No real command can hold a NUL.
UNKNOWN = "\0"
DOWNLOADED = UNKNOWN + "\1"

Argv = tuple[str, ...]


class Finding(NamedTuple):
    tier: Tier
    why: str  # follows the part's text in a sentence: "pushes to a remote"
    lifts: bool = False  # it needs a key or a privilege that the sandbox withholds
    rule: str = ""  # what "always" would cover; empty where every time is a new decision
    opaque: bool = False  # anything at all might run here


WRITES = Finding("write", "may change files")


def risky(why: str, *, lifts: bool = False, rule: str = "") -> Finding:
    return Finding("risky", why, lifts, rule)


def forbidden(why: str) -> Finding:
    return Finding("forbidden", why)


def opaque(why: str) -> Finding:
    return Finding("risky", why, opaque=True)


class Part:
    """One simple command, or the whole call of any other tool."""

    def __init__(self, text: str, argv: Argv = (), wrapper: "Part | None" = None) -> None:
        self.text = text
        self.argv = argv
        self.wrapper = wrapper  # the command whose arguments hold this one, as `env`'s do
        self.findings: list[Finding] = []
        self.aliases: list[Argv] = []  # the same command, spelled plainly
        self.disguises: list[Argv] = []  # what it may amount to; only deny patterns see these
        self.transparent = False  # it only starts other parts, which are judged for themselves
        self.harmless_unconfined = False
        self.repeatable = True  # the same text will do the same thing next time
        self.folder = ""  # where it runs, if not in the workspace's top

    @property
    def worst(self) -> Finding:
        return max(self.findings, key=lambda f: RANK[f.tier], default=Finding("read", "only reads"))

    @property
    def lifts(self) -> bool:
        return any(finding.lifts for finding in self.findings)


def shown(text: str, limit: int = 120) -> str:
    """On one line, with nothing that a terminal would act on."""
    text = text[: limit * 4].replace(DOWNLOADED, "…").replace(UNKNOWN, "…")
    text = " ".join(text.split())
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def joined(argv: Argv) -> str:
    """Quoted so that two different commands never share a text."""
    return " ".join(
        word if word and word.isprintable() and not set(word) & set(" '\"") else _quoted(word)
        for word in argv
    )


def _quoted(word: str) -> str:
    return UNKNOWN.join(repr(piece) if piece else "" for piece in _pieces(word)) or "''"


def _pieces(word: str) -> list[str]:
    return word.replace(DOWNLOADED, UNKNOWN).split(UNKNOWN)

"""The patterns of `--allow` and `--deny`.

A deny pattern is tried against every spelling of a command, and an allow pattern only against
what was written, so that a doubt never ends in a call that runs.
"""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from rx.core.errors import UsageError
from rx.guards.policy.findings import UNKNOWN, Argv, Part
from rx.host.reading import TOOL_AND_GLOB, matching_pattern

_WORDS_REORDERED = 24


def check_pattern(text: str, tools: Sequence[str]) -> None:
    """Raise `UsageError` for a pattern that can never match."""
    text = text.strip()
    if not text:
        raise UsageError(
            "A pattern is empty. Give a glob such as 'git push*' or 'read_file:*.pem'."
        )
    if text in tools:
        raise UsageError(f"The pattern '{text}' is only a tool's name. Write '{text}:*'.")
    split = TOOL_AND_GLOB.fullmatch(text)
    if not split or _is_wild(split[1]):
        return
    tool, glob = split[1], split[2].strip()
    if tool == "done":
        raise UsageError(f"The pattern '{text}' has no effect: done is always allowed. Remove it.")
    if tool not in tools:
        from difflib import get_close_matches

        near = get_close_matches(tool, tools, n=1, cutoff=0.5)
        step = f"Did you mean '{near[0]}:{glob}'?" if near else f"Tools: {', '.join(tools)}."
        raise UsageError(f"The pattern '{text}' names no tool. {step}")
    if not glob:
        raise UsageError(f"The pattern '{text}' has no glob. Write '{tool}:*' for every call.")


def _is_wild(text: str) -> bool:
    return "*" in text or "?" in text


class Patterns:
    """`tool` stands for a command that begins with `start`: `git:push*` is then `git push*`."""

    def __init__(self, texts: Sequence[str], tool: str = "", start: str = "") -> None:
        self._texts = texts
        self._commands: list[tuple[str, str]] = []
        for text in texts:
            split = TOOL_AND_GLOB.fullmatch(text.strip())
            if split and start and fnmatchcase(tool, split[1]):
                self._add_command(text, f"{start} {split[2].strip().removeprefix(f'{start} ')}")
            if split and fnmatchcase("exec", split[1]):
                self._add_command(text, split[2])
            if not split or _is_wild(split[1]):
                self._add_command(text, text)

    def _add_command(self, text: str, glob: str) -> None:
        words = glob.split()
        self._commands.append((text, " ".join(words)))
        if "'" in glob or '"' in glob:  # a command is matched without its quotes
            self._commands.append((text, " ".join(words).replace("'", "").replace('"', "")))

    @property
    def cover_commands(self) -> bool:
        return bool(self._commands)

    def match_argument(self, tool: str, spellings: Sequence[str]) -> str | None:
        return matching_pattern(self._texts, tool, spellings)

    def allowing(self, part: Part) -> str | None:
        link: Part | None = part
        while link and link.argv:
            for argv in (link.argv, *link.aliases):
                for text, glob in self._commands:
                    if fnmatchcase(" ".join(argv), glob) and _speaks_for(link, part, glob):
                        return text
            link = link.wrapper
        return None

    def denying(self, part: Part) -> str | None:
        if self._commands:
            for spelling in _spellings(part):
                for text, glob in self._commands:
                    if fnmatchcase(spelling, glob) or fnmatchcase(spelling, f"{glob} *"):
                        return text
        return None

    def perhaps_denying(self, part: Part) -> str | None:
        """A pattern that the part may match once its unknown words are filled in."""
        if self._commands and any(UNKNOWN in word for word in part.argv):
            for spelling in _spellings(part):
                known, unknown, _ = spelling.partition(UNKNOWN)
                for text, glob in self._commands if unknown else ():
                    fixed = "".join(takewhile(lambda c: c not in "*?[", glob))
                    if fixed and (fixed.startswith(known) or known.startswith(fixed)):
                        return text
        return None


def _speaks_for(wrapper: Part, part: Part, glob: str) -> bool:
    """`uv run *` doesn't cover `uv run git push`, but `sudo *` covers what sudo runs."""
    if wrapper is part or part.worst.tier != "risky" or wrapper.worst.tier == "risky":
        return True
    return part.argv[0] in glob.replace("*", " ").split()


def _spellings(part: Part) -> Iterator[str]:
    for argv in (part.argv, *part.aliases, *part.disguises) if part.argv else ():
        if UNKNOWN not in argv[0]:
            yield " ".join(argv)
        program = argv[0].rpartition("/")[2]
        for name in {program, program.lower()}:  # macOS finds `Git` too
            for rest in _reorderings(argv[1:]):
                yield " ".join((name, *rest))


def _reorderings(args: Argv) -> Iterator[Argv]:
    """The arguments without their leading options, and with each option moved to the front."""
    yield args
    for start, word in enumerate(args[:_WORDS_REORDERED]):
        if word.startswith(("-", "+")):
            continue
        yield args[start:]
        for option in args[start + 1 : _WORDS_REORDERED]:
            if option.startswith("-"):
                yield (word, option, *(arg for arg in args[start + 1 :] if arg != option))
                yield (option, *(arg for arg in args if arg != option))
        if not (start and args[start - 1].startswith("-")):
            return  # it can't be an option's value, so it is the subcommand

"""The replies that make sense next, in llama.cpp's GBNF.

A small model invents paths, claims success before any work and repeats itself. It can't be told
not to, but it can be left no way to.
"""

import string
from collections.abc import Iterable, Sequence

from rx.host import wishes
from rx.host.desk import Desk, path_of
from rx.host.exhibits import fence_for, is_showable, language_of
from rx.host.testfiles import is_a_test
from rx.models.fenced import replies as say
from rx.models.fenced.steering import is_holding_an_answer, is_mending, open_ways

EDITED_FROM_CHARS = 700
_MOST_FILES, _MOST_LINES, _MOST_FURTHER_CHANGES = 12, 400, 3
_FAILURES_BEFORE_GIVING_UP = 3
_DEEPEST_DIFFERENCE = 40  # in characters: each is one more level of brackets
_PATH_CHARACTERS = string.ascii_letters + string.digits + "_.-/"
_NEW = "new"


def _quoted(text: str) -> str:
    return '"' + "".join(_escaped(character, '"\\') for character in text) + '"'


def _escaped(character: str, special: str) -> str:
    is_plain = character not in special and character >= " "
    return character if is_plain else f"\\x{ord(character):02x}"


def _any_of(choices: Iterable[str]) -> str:
    return f"({' | '.join(choices)})"


_COMMON = {
    "line": r'([^`\n] [^\n]* | "`" ([^`\n] [^\n]*)? | "``" ([^`\n] [^\n]*)?)? "\n"',
    "body": r'(line | "```" [a-z]+ "\n" line* "```\n")* "```"',
    "definition": r'(("import " | "from " | "@") line "\n"*)* ("def " | "async def " | "class ")'
    r' line ([ \t)] [^\n]* "\n" | "\n")+ "```"',
    "words": r"[^\n`] [^\n]*",
    "path-rest": "[a-zA-Z0-9_./-]*",
    "any-path": "[a-zA-Z0-9_.] path-rest",
    "finish": f"{_quoted(say.FINISH)} words",
    "sed": _quoted(f"{say.RUN}\n```bash\nsed -i 's/") + r' [^\n]+ "\n" body',
    **{
        language: _quoted(f"{say.RUN}\n```{language}\n") + r' [^`\n] [^\n]* "\n" body'
        for language in ("bash", "python")
    },
}
_THOUGHT = rf'{_quoted(say.THOUGHT)} [^\n`]{{1,400}} "\n\n"'


def grammar_of(desk: Desk, *, thinks: bool = False) -> str:
    return _Grammar(desk).text(thinks)


class _Grammar:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._rules = desk, dict(_COMMON)

    def text(self, thinks: bool) -> str:
        desk, ways = self._desk, open_ways(self._desk)
        replies = [*(way for way in ways if way != "file"), *self._looks()]
        if "file" in ways:
            replies += self._changing() or ["bash"]
        may_give_up = sum(r.status != "ok" for r in desk.results) >= _FAILURES_BEFORE_GIVING_UP
        has_worked = desk.results[-1].status == "ok" if desk.results else desk.is_compacted
        has_worked &= not is_holding_an_answer(desk)
        replies += ["finish"] * (desk.is_asked or has_worked or may_give_up)
        replies += [f"{_quoted(say.GIVE_UP)} words"] * (may_give_up or desk.is_refused)
        root = f"{_THOUGHT} {_any_of(replies)}" if thinks else " | ".join(replies)
        rules = {"root": root} | self._rules
        return "\n".join(f"{name} ::= {rule}" for name, rule in rules.items())

    def _looks(self) -> list[str]:
        desk, start = self._desk, _quoted(say.READ)
        offset = f"({_quoted(say.FROM_LINE)} [1-9] [0-9]{{0,8}})?"
        unread = [_quoted(path) for path in desk.files if path not in desk.whole]
        if desk.has_more or not desk.is_steered:
            paths = _any_of(["any-path", *unread])
            return [f"{start} {paths} {offset}", f"{_quoted(say.LIST)} any-path"]
        return [f"{start} {_any_of(unread)} {offset}"] if unread else []

    def _changing(self) -> list[str]:
        """Replies that change a few files, and may then finish."""
        desk, rules = self._desk, self._files()
        ordered = [rule for rule, path in rules.items() if path in desk.missing]
        replies = []
        is_owed = ordered and (not desk.results or is_holding_an_answer(desk))
        for rule in ordered if is_owed else rules:
            others = [other for other in rules if other != rule or other == _NEW]
            more = rf'("\n\n" {_any_of(others)}){{0,{_MOST_FURTHER_CHANGES}}}' if others else ""
            replies.append(rf'{rule} {more} ("\n\n" finish)?')
        return replies

    def _files(self) -> dict[str, str]:
        """A rule for each file that the model may change, and one for any new file."""
        desk, rules = self._desk, {}
        just_done = [r.calls[0] for r in desk.results[-1:] if r.status == "ok"]
        barred = {*desk.protected, *(path_of(c) for c in just_done if c.name == "write_file")}
        if desk.is_steered and not wishes.may_change_tests(desk.goal):
            barred.update(filter(is_a_test, desk.originals))
        known = sorted([*desk.excerpts, *desk.whole], key=desk.recency)[-_MOST_FILES:]
        for number, path in enumerate([*known, *desk.missing]):
            if is_showable(path) and path not in barred:
                rules[rule := f"file-{number}"] = path
                self._rules[rule] = " | ".join(self._ways_to_change(rule, path))
        # With only a part of the workspace listed, rx can't tell that a named file is missing.
        if desk.has_more or ((desk.results or not desk.missing) and not is_mending(desk)):
            other = _path_but([*desk.files, *desk.missing], is_strict=desk.is_steered)
            rules[_NEW] = ""
            self._rules[_NEW] = rf'{_quoted(say.WRITE)} {other} ":\n```" [a-z]* "\n" body'
        return rules

    def _ways_to_change(self, rule: str, path: str) -> list[str]:
        desk, ways = self._desk, []
        text = desk.whole.get(path) or desk.excerpts.get(path, "")
        fence = fence_for(text)
        opening = f"{fence}{language_of(path)}\n"
        inner = rf'"`"{{3,{len(fence) - 1}}} ([^`\n] [^\n]*)? "\n"'
        body = "body" if fence == "```" else f'(line | {inner})* "{fence}"'
        saving = _quoted(f"{say.WRITE}{path}:\n{opening}")
        if path not in desk.excerpts and len(text) <= say.REWRITTEN_CHARS:
            ways.append(f"{saving} {body}")
        elif path in desk.whole and path.endswith(".py") and fence == "```":
            ways.append(f"{saving} definition")
        if path in desk.excerpts or len(text) >= EDITED_FROM_CHARS or not desk.is_steered:
            start = _quoted(f"{say.WRITE}{path}{say.EDIT}:\n{opening}")
            between = _quoted(f"{fence}\n{say.WITH}\n{opening}")
            ways.append(f"{start} {self._passage(rule, text)} {between} {body}")
        return ways

    def _passage(self, rule: str, text: str) -> str:
        """Lines that follow each other in the text."""
        lines = text.split("\n")[:-1]
        if len(lines) > _MOST_LINES or not text.strip():
            return "line+"
        for at, line in enumerate(lines):
            following = f" {rule}-{at + 1}?" if at + 1 < len(lines) else ""
            self._rules[f"{rule}-{at}"] = _quoted(f"{line}\n") + following
        return _any_of(f"{rule}-{at}" for at, line in enumerate(lines) if line.strip())


def _path_but(names: Sequence[str], start: str = "", *, is_strict: bool) -> str:
    """What may follow `start` in a relative path that is none of the names.

    `is_strict` also bars a path that starts with one, such as `app.py.new`.
    """
    if len(start) > _DEEPEST_DIFFERENCE:
        return "path-rest"
    ahead = [name for name in names if name.startswith(start) and name != start]
    allowed = [c for c in _PATH_CHARACTERS if start or c not in "/-"]
    taken = [c for c in allowed if any(name[len(start)] == c for name in ahead)]
    free = "".join(_escaped(c, "-") for c in allowed if c not in taken)
    choices = [f"[{free}] path-rest"] * bool(free)
    for character in taken:
        if not (is_strict and start + character in names and "." in start):
            rest = _path_but(ahead, start + character, is_strict=is_strict)
            choices.append(f'"{character}" {rest}')
    return _any_of(choices) + ("?" if start and start not in names else "")

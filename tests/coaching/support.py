"""A server that takes grammars, and a matcher that says which replies one allows."""

import re

from rx.core.history import Call, Message
from rx.host.desk import Desk
from rx.host.exhibits import SOURCE, Exhibit, Showing, write_showing

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{\d+,\d+\}|[a-z][a-z0-9-]*|[()|*+?]')


def allows(grammar, reply):
    """No rule of rx's grammars refers to itself, so each is a regular expression."""
    rules = dict(line.split(" ::= ", 1) for line in grammar.split("\n"))

    def pattern(name):
        assert not _TOKEN.sub("", rules[name]).strip(), rules[name]
        return f"(?:{''.join(map(piece, _TOKEN.findall(rules[name])))})"

    def piece(token):
        if token[0] == '"':
            text = re.sub(r"\\x(..)|\\n", lambda m: chr(int(m[1] or "0a", 16)), token[1:-1])
            return f"(?:{re.escape(text)})"
        return pattern(token) if token[0].isalpha() else "(?:" if token == "(" else token

    return bool(re.fullmatch(pattern("root"), reply))


def briefed(goal, files, *later, **lists):
    showing = Showing(list(files), exhibits=[Exhibit(*file) for file in files.items()], **lists)
    opening = Message("user", goal, "user"), Message("user", write_showing(showing), SOURCE)
    return Desk([*opening, *later])


def result(name, status="ok", output="", **args):
    return Message("tool", output, "", [Call("c1", name, args)], status)


def save(path, text, language="python"):
    return f"Save {path}:\n```{language}\n{text}```"


def run(command, language="bash"):
    return f"Run this:\n```{language}\n{command}\n```"


def then_done(*actions):
    return "\n\n".join([*actions, "Done. All is well."])


def last_turn(server):
    return server.requests[-1]["messages"][-1]["content"]

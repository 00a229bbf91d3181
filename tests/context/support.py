"""A scripted model with a real limit: it counts each request, and refuses one that is too large."""

import json
import re

from tests.support.server import call, done, http_error, reply, with_usage
from tests.support.turns import Reply

GOAL = "Tidy the orchard's records."
NOTES = "The orchard's records are half tidied."
STATES_ITS_WINDOW = (
    "This model's maximum context length is {window} tokens. "
    "However, your messages resulted in {size} tokens."
)
STATES_NOTHING = "Your input exceeds the context window of this model."


def text_of(request):
    return "\n".join(str(message.get("content") or "") for message in request["messages"])


def is_aside(request):
    return not (request.get("tools") or request.get("response_format"))


def by_bytes(request):
    prompt = [request["messages"], request.get("tools")]
    return len(json.dumps(prompt, ensure_ascii=False).encode()) // 4


def lines(step, count):
    """A command whose output is so many lines, all its own."""
    return f"printf 'step-{step}: the trees of row %d are pruned and noted\\n' {{1..{count}}}"


def printing(count):
    return lambda step: call("exec", command=lines(step, count))


class Limited:
    """`turns` is a list, or gives the turn of a step; either way `done` follows `steps`."""

    def __init__(self, server, window, turns, steps=None, *, count=by_bytes, refusal=None):
        self.window, self.count, self.refusal = window, count, refusal or STATES_ITS_WINDOW
        self.turn_of = turns if callable(turns) else turns.__getitem__
        self.steps = len(turns) if steps is None else steps
        self.summarise = lambda request: reply(NOTES)
        self.work, self.asides, self.refused = [], [], []
        server.respond = self._respond

    def _respond(self, request):
        size = self.count(request)
        if size > self.window:
            self.refused.append(request)
            return http_error(400, self.refusal.format(window=self.window, size=size))
        if is_aside(request):
            self.asides.append(request)
            turn = self.summarise(request)
        else:
            step = len(self.work)
            self.work.append(request)
            turn = self.turn_of(step) if step < self.steps else done()
        return with_usage(turn, size, 20) if isinstance(turn, Reply) and not turn.usage else turn


def kept(request, name):
    """The parts of that name in the request's summary."""
    return re.findall(rf'(?s)<kept as="{name}">\n(.*?)\n</kept>', text_of(request))


def compactions(rx):
    return rx.data("context.compacted")


def aside_runs(rx):
    return [e["run"] for e in rx.events() if e["type"] == "run.configured" and e["run"] != "main"]

"""A conversation with a model, folded by the real core."""

import contextlib
from collections.abc import Iterator, Sequence

import orjson

from rx.core import events as ev
from rx.core.kernel import AskModel, Need, Record, RunTool, decide
from rx.core.prompt import Request, request_of
from rx.core.state import State, fold
from rx.models.choice import ModelChoice
from rx.models.connect import Connection, open_model
from tests.support.server import MODEL, ScriptedServer

CLOUDS = {"responses": "openai", "anthropic": "anthropic", "gemini": "gemini"}  # by flavor
WIRES = ["openai", "ollama", *CLOUDS]  # a flavor of the scripted server for each


def tool(name: str, *required: str) -> ev.ToolSpec:
    properties = {argument: {"type": "string"} for argument in required}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": f"The {name} tool.", "parameters": parameters}


TOOLS = [tool("exec", "command"), tool("write_file", "path", "content"), tool("done", "summary")]


class Chat:
    def __init__(self, connection: Connection, goal: str = "Tidy up.") -> None:
        self.connection, self.state = connection, State()
        self.deltas: list[tuple[str, str]] = []
        self.add(ev.GoalStarted(goal, "/w"), ev.RunConfigured("Be brief.", TOOLS, self.spec, 9999))

    @property
    def spec(self) -> ev.Json:
        return self.connection.spec

    @property
    def request(self) -> Request:
        return request_of(self.state)

    def add(self, *events: ev.Payload) -> None:
        for event in events:
            self.state = fold(self.state, event)

    def ask(
        self, status: ev.Status = "ok", blocks: Sequence[ev.Json] = ()
    ) -> ev.ModelReplied | ev.ModelFailed:
        """One request. Its calls are answered with `status` and `blocks`, and nothing is run."""
        if self.state.ending:
            self.add(ev.GoalResumed(), ev.MessageAdded("Go on.", "user"))
        self.add(ev.ModelRequested(""))
        outcome = self.connection.model.reply(self.request, lambda *d: self.deltas.append(d))
        assert orjson.loads(orjson.dumps(ev.data_of(outcome))) == ev.data_of(outcome)
        self.add(outcome)
        while True:
            match decide(self.state):
                case Record(ev.ModelRequested() | ev.RunStopped()) | Need(AskModel()):
                    return outcome
                case Record(event):
                    self.add(event)
                case Need(RunTool(call)):
                    self.add(
                        ev.ToolFinished(call.id, status, f"Output of {call.id}.", blocks=[*blocks])
                    )

    def concede(self) -> None:
        """Let the model's advisers answer a failure."""
        for adviser in self.connection.advisers:
            self.add(*adviser.advise(self.state))

    def replied(self, status: ev.Status = "ok", blocks: Sequence[ev.Json] = ()) -> ev.ModelReplied:
        outcome = self.ask(status, blocks)
        assert isinstance(outcome, ev.ModelReplied), outcome
        return outcome

    def failed(self) -> ev.ModelFailed:
        outcome = self.ask()
        assert isinstance(outcome, ev.ModelFailed), outcome
        assert 1 <= len(outcome.error.splitlines()) <= 2
        return outcome

    def shown(self, kind: str) -> str:
        return "".join(text for shown_as, text in self.deltas if shown_as == kind)


def model_on(server: ScriptedServer, name: str = MODEL) -> str:
    provider = {"ollama": "ollama", **CLOUDS}.get(server.flavor)
    return f"{provider}:{name}" if provider else name


def last_said(request: ev.Json) -> str:
    """Every text in a request's last message, on any wire."""

    def texts(value: object) -> Iterator[str]:
        if isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                yield from texts(part)
        else:
            yield str(value)

    history = request.get("messages") or request.get("input") or request["contents"]
    return "\n".join(texts(history[-1]))


def choice_for(server: ScriptedServer) -> ModelChoice:
    # A cloud does not tell that a model has no tool calls.
    mode = "auto" if server.tools or server.flavor not in CLOUDS else "envelope"
    return ModelChoice(model_on(server), server.url, mode)


@contextlib.contextmanager
def chatting(choice: ModelChoice, goal: str = "Tidy up.") -> Iterator[Chat]:
    with open_model(choice, say=lambda text: None) as connection:
        yield Chat(connection, goal)


def proposed(reply: ev.ModelReplied) -> list[tuple[str, ev.Json]]:
    return [(call["name"], call["args"]) for call in reply.calls]


def dead_url() -> str:
    """The address of a server that has just stopped."""
    with ScriptedServer() as server:
        return server.url

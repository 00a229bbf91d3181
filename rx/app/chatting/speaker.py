"""The router's model: one request at a time, with little patience, since a person waits."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from rx.advisers.context.tokens import of_message, of_text
from rx.core.errors import ModelUnavailable
from rx.core.events import ModelReplied, ToolSpec
from rx.core.history import Message
from rx.core.interrupt import Interrupt
from rx.core.ports import DeltaKind
from rx.core.prompt import Request
from rx.host.phrases import label_of
from rx.models.choice import ModelChoice
from rx.models.connect import open_model
from rx.models.draft import Rambling

_UNKNOWN_WINDOW, _MOST_ROOM, _LEAST_ROOM = 16_384, 32_000, 400


class Speaker:
    def __init__(self, choice: ModelChoice, say: Callable[[str], None]) -> None:
        self._stack, self._say = ExitStack(), say
        connection = self._stack.enter_context(open_model(choice, say=say))
        connection.retries.has_fallback = lambda: True  # the person, who can choose another
        self._spec, self._model = connection.spec, connection.model
        window = self._spec.get("context_window") or _UNKNOWN_WINDOW
        self.room: int = min(window * 2 // 3, _MOST_ROOM)  # tokens, for a request

    def close(self) -> None:
        self._stack.close()

    @property
    def name(self) -> str:
        """As -m takes it."""
        return label_of(self._spec["provider"], self._spec["name"])

    @property
    def is_small(self) -> bool:
        """A model with no tool calls needs examples, few choices and short prompts."""
        return bool(self._spec["tool_mode"] == "envelope")

    def ask(
        self,
        prompt: Callable[[], tuple[str, Sequence[Message]]],
        tools: Sequence[ToolSpec],
        most_characters: int,
        interrupt: Interrupt,
        on_text: Callable[[str], None] = lambda text: None,
        on_retry: Callable[[], None] = lambda: None,
    ) -> ModelReplied:
        """`prompt` is asked at each try, since a refusal may change `room` or `is_small`."""
        written = 0

        def heed(kind: DeltaKind, text: str) -> None:
            nonlocal written
            if kind == "text":
                on_text(text)
            if kind != "reasoning" and (written := written + len(text)) > most_characters:
                raise Rambling

        while True:
            system, messages = prompt()
            request, written = Request(self._spec, system, list(tools), tuple(messages)), 0
            with interrupt.breakable():
                reply = self._model.reply(request, heed)
            if isinstance(reply, ModelReplied):
                return reply
            on_retry()
            if reply.kind == "no_tools" and self._spec["auto_tool_mode"] and not self.is_small:
                self._spec = self._spec | {"tool_mode": "envelope"}
            elif reply.kind == "overflow" and self.room > _LEAST_ROOM:
                size = of_text(system) + sum(map(of_message, messages))
                self.room = max(min(self.room, size) * 2 // 3, _LEAST_ROOM)
            elif reply.retry_in_s is None:
                raise ModelUnavailable(reply.error)
            else:
                self._say(f"{reply.error} Trying again.")

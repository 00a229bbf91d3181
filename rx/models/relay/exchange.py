"""One try of a client's request, over one connection."""

from rx.models.client import HOSTED_SILENCE_S, used_up
from rx.models.draft import Rambling
from rx.models.endpoint import Endpoint
from rx.models.failures import Failure, blaming_images
from rx.models.relay.bodies import prepare
from rx.models.relay.completion import Answer, Completion, Finish, OnPiece
from rx.models.relay.reading import Reading, Stopped
from rx.models.relay.thoughts import Thoughts
from rx.models.spec import Spec, provider_of
from rx.models.wire import wire_of


class Exchange:
    """Making one raises `Unsupported`. Without `on_piece`, nothing is passed on before the end."""

    def __init__(
        self, asked: Completion, spec: Spec, thoughts: Thoughts, on_piece: OnPiece | None
    ) -> None:
        self._asked, self._spec, self._thoughts = asked, spec, thoughts
        self._prepared = prepare(asked, spec, thoughts.recall)
        self.reading = Reading(self._prepared, on_piece, one_call=asked.parallel_calls is False)

    def run(self, endpoint: Endpoint) -> Answer:
        """Raises `Failure`."""
        answer = self.reading.answer(self._read(endpoint))
        blocks, field = self.reading.blocks, self.reading.reasoning_field
        if field and provider_of(self._spec).quirks.takes_reasoning_back:
            blocks = [*blocks, {"type": "reasoning", "field": field, "text": answer.reasoning}]
        if blocks and answer.calls:
            self._thoughts.keep({"content": answer.text, "tool_calls": answer.calls}, blocks)
        return answer

    def _read(self, endpoint: Endpoint) -> Finish | None:
        spec, reading, provider = self._spec, self.reading, provider_of(self._spec)
        wire, silence_s = wire_of(provider), HOSTED_SILENCE_S if provider.hosted else None
        url = endpoint.address.url(*wire.route(spec))
        try:
            with endpoint.stream(url, self._prepared.body, silence_s) as chunks:
                wire.read(chunks, reading, [tool["name"] for tool in self._asked.tools])
        except Stopped:
            return "stop"
        except Rambling:
            return "length"
        except Failure as failure:
            if failure.kind == "refusal":
                return "content_filter"
            if failure.kind == "overflow" and reading.first_token_at:
                return "length"
            if self._asked.has_images:
                raise blaming_images(failure, spec.name) from None
            raise
        # Over Responses, llama-server and Ollama call a reply complete whatever has ended it.
        limited = spec._replace(tool_mode="native", max_output_tokens=self._asked.max_tokens)
        reading.cut_off |= spec.self_hosted and used_up(limited, reading.usage)
        return None

"""The `Model` port over HTTP: one request, and one reply or one failure."""

import time
from collections.abc import Callable, Collection
from time import sleep

from rx.core.events import Json, ModelFailed, ModelReplied, ProposedCall, Usage
from rx.core.ports import OnDelta
from rx.core.prompt import Request
from rx.models.draft import Draft, Rambling, refuse_too_many
from rx.models.endpoint import Endpoint
from rx.models.explain import cause, explain
from rx.models.failures import Failure, blaming_images, full_window
from rx.models.forms import transcript_of
from rx.models.proposals import calls_in_text
from rx.models.retry import RetryPolicy
from rx.models.spec import Spec
from rx.models.transcript import Transcript
from rx.models.values import why_unloggable
from rx.models.wire import output_limit

HOSTED_SILENCE_S = 600.0
# A reply that is cut off within a quarter of these, or of a lower limit, has met no output limit.
_LOW_LIMIT, _LOW_UNKNOWN_LIMIT = 1024, 256
_LARGE_PROMPT, _SMALL_PROMPT = 4096, 1536
WhyDead = Callable[[], str | None]


class HttpModel:
    """`why_dead` tells why a server that rx started has ended: no wait would bring it back."""

    def __init__(
        self,
        endpoint: Endpoint,
        why_dead: WhyDead | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.endpoint, self.why_dead, self.retries = endpoint, why_dead, RetryPolicy()
        self._transcript: Transcript | None = None
        self._wait_s: float | None = None
        self._was_cut_short = False
        self._say, self._said = say, set[str]()

    def reply(self, request: Request, on_delta: OnDelta) -> ModelReplied | ModelFailed:
        # The wait comes here, so that the failure is in the log and on the screen while it lasts.
        wait_s, self._wait_s = self._wait_s, None
        if wait_s:
            sleep(wait_s)
            on_delta("text", "")  # whoever has given up on this request meanwhile can say so
        started = time.monotonic()
        transcript, body = self._encode(request)
        draft = Draft(on_delta, envelope=transcript.enveloped)
        if transcript.replies_are_calls:
            draft.text_shown_as = "call"
        tools = [tool["name"] for tool in request.tools]
        try:
            self._ask(transcript, body, draft, tools)
            replied = _replied(transcript, draft, tools, started)
        except Failure as failure:
            name = transcript.spec.name
            blamed = blaming_images(failure, name) if transcript.has_images else failure
            return self._failed(transcript, blamed, draft.usage, started)
        if replied.text and draft.text_shown_as != "text":
            on_delta("text", replied.text)
        self.retries.succeeded()
        return replied

    def _encode(self, request: Request) -> tuple[Transcript, bytes]:
        # Taken away meanwhile, so that an interruption leaves no half-extended body behind.
        transcript, self._transcript = self._transcript, None
        if transcript is None or not transcript.leads_to(request):
            transcript = transcript_of(request)
        body = transcript.body(request)
        self._transcript = transcript
        for reason in transcript.unseen - self._said:
            self._said.add(reason)
            self._say(f"An image is left out: {reason}. The model is told so, and goes on.")
        return transcript, body

    def _ask(
        self, transcript: Transcript, body: bytes, draft: Draft, tools: Collection[str]
    ) -> None:
        url = self.endpoint.address.url(*transcript.wire.route(transcript.spec))
        silence_s = HOSTED_SILENCE_S if transcript.provider.hosted else None
        try:
            with self.endpoint.stream(url, body, silence_s) as chunks:
                transcript.wire.read(chunks, draft, tools)
        except Rambling:
            draft.cut_off = True
            return
        # Over Responses, llama-server and Ollama call a reply complete whatever has ended it.
        draft.cut_off |= transcript.spec.self_hosted and used_up(transcript.spec, draft.usage)
        self._notice_a_full_window(transcript.spec, draft)

    def _notice_a_full_window(self, spec: Spec, draft: Draft) -> None:
        """Some servers take a prompt that leaves no room, and end the reply as at its limit."""
        read, written = draft.usage["input_tokens"] or 0, draft.usage["output_tokens"]
        limit = min(output_limit(spec) or _LOW_UNKNOWN_LIMIT, _LOW_LIMIT)
        is_short = draft.cut_off and written is not None and written < limit // 4
        large = _SMALL_PROMPT if self._was_cut_short else _LARGE_PROMPT
        self._was_cut_short = is_short
        if is_short and read >= min(large, 0.9 * (spec.context_window or 2 * large)):
            raise full_window(f"at token {written}")

    def _failed(
        self, transcript: Transcript, failure: Failure, usage: Usage, started: float
    ) -> ModelFailed:
        spec, duration_ms = transcript.spec, _ms(time.monotonic() - started)
        if self.why_dead and (death := self.why_dead()):
            return ModelFailed(spec.provider, spec.name, duration_ms, death, "engine", True)
        self._wait_s = self.retries.wait_after(failure)
        if self._wait_s is None and failure.transient and failure.wait_s:
            failure.message = f"(it asks for a wait of {failure.wait_s:.0f} s) {failure.message}"
        describe = explain if self._wait_s is None else cause
        return ModelFailed(
            spec.provider,
            spec.name,
            duration_ms,
            describe(failure, spec, self.endpoint),
            failure.kind,
            retryable=failure.transient,
            retry_in_s=self._wait_s,
            usage=usage if any(usage.values()) else None,
        )


def used_up(spec: Spec, usage: Usage) -> bool:
    read, written = usage["input_tokens"] or 0, usage["output_tokens"] or 0
    pairs = (written, output_limit(spec)), (read + written, spec.context_window)
    return any(limit and used >= limit for used, limit in pairs)


def _replied(
    transcript: Transcript, draft: Draft, tools: Collection[str], started: float
) -> ModelReplied:
    text, reasoning = draft.text, draft.reasoning
    if text.lstrip().startswith("<think>") and "</think>" in text:  # the server has no parser
        thought, _, text = text.lstrip().removeprefix("<think>").partition("</think>")
        text, reasoning = text.lstrip(), reasoning + thought.strip()
    calls: list[ProposedCall] = draft.calls
    if draft.cut_off:
        text, calls = text if draft.text_shown_as == "text" else "", []
    elif transcript.enveloped and not calls:
        text, calls = transcript.parse(text)
    elif not calls and (calls := calls_in_text(text, tools)):
        text = ""
    refuse_too_many(len(calls))
    # Blocks describe the reply as it came, and mean nothing without a word or a call.
    keeps_blocks = draft.calls or (text.strip() and text == draft.text)
    return ModelReplied(
        transcript.spec.provider,
        transcript.spec.name,
        _ms(time.monotonic() - started),
        draft.usage,
        text,
        calls,
        draft.cut_off,
        reasoning,
        _blocks(transcript, draft) if keeps_blocks else [],
        _ms(draft.first_token_at - started) if draft.first_token_at else None,
    )


def _blocks(transcript: Transcript, draft: Draft) -> list[Json]:
    """What the model needs back to go on, marked so that no other model is sent it."""
    if draft.cut_off or transcript.enveloped:
        return []
    blocks = draft.blocks
    if draft.reasoning_field and draft.calls and transcript.provider.quirks.takes_reasoning_back:
        blocks.append(
            {"type": "reasoning", "field": draft.reasoning_field, "text": draft.reasoning}
        )
    return [] if why_unloggable(blocks) else [{**b, "model": transcript.spec.name} for b in blocks]


def _ms(seconds: float) -> int:
    return round(seconds * 1000)

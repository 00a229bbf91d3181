"""Request bodies in the fenced form."""

import json

from rx.core.events import ProposedCall
from rx.core.prompt import Request
from rx.host.desk import Desk
from rx.models.fenced.chat import RULES, chat_of
from rx.models.fenced.grammar import grammar_of
from rx.models.fenced.replies import parse_reply, split_thought
from rx.models.transcript import Transcript
from rx.models.values import encode, scrub

_AFTER_A_FAILURE = 0.7  # a temperature: left as it was, the model would only repeat itself


class FencedTranscript(Transcript):
    """Each body is made anew. Beside a small model's seconds a step, that costs nothing."""

    replies_are_calls = True

    def leads_to(self, request: Request) -> bool:
        return False

    def body(self, request: Request) -> bytes:
        self._desk = desk = Desk(request.messages)
        thinks = "thought" in request.tools[0]["parameters"].get("required", ())
        plain = Request(
            request.model, f"{request.system}\n\n{RULES}", [], chat_of(request.messages)
        )
        chat = Transcript(plain)
        fields = json.loads(chat.body(plain)) | {"grammar": grammar_of(desk, thinks=thinks)}
        self.has_images, self.unseen = chat.has_images, chat.unseen
        if any(result.status != "ok" for result in desk.results):
            fields["temperature"] = _AFTER_A_FAILURE
        elif self.spec.seed is None:
            fields["temperature"] = 0
        if "seed" in fields:  # two steps may have one prompt
            fields["seed"] = (fields["seed"] + len(request.messages)) % 2**31
        return encode(fields)

    def parse(self, text: str) -> tuple[str, list[ProposedCall]]:
        thought, actions = split_thought(text)
        calls = parse_reply(actions, self._desk)
        return (scrub(thought), calls) if calls else super().parse(text)

"""Has a model score goals. Each call is logged in the goal that it judged, as `goal.judged`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rx.app.config.layers import AUTO, Config, chosen_model, with_config
from rx.app.guarded import GuardedModel
from rx.app.home import Home
from rx.app.insight.feedback import append_verdict, at_rest
from rx.app.insight.metering import Metered
from rx.app.options import Options
from rx.core import events as ev
from rx.core.errors import ModelUnavailable, UsageError
from rx.core.history import Message
from rx.core.ports import DeltaKind
from rx.core.prompt import Request
from rx.host.masking import Masker
from rx.insight import judging
from rx.insight.verdicts import MODEL, MODEL_LABELLED
from rx.models.connect import Connection, open_model

_REPLY_TOKENS, _MOST_CHARACTERS = 2048, 60_000
_RETRIES, _LONGEST_WAIT_S = 3, 30


@contextmanager
def open_judge(flags: Options, config: Config, say: Callable[[str], None]) -> "Iterator[Judge]":
    """Only a model that the user has named for this gets to see the goals."""
    if not (name := flags.model or config.tables("learning").get("judge")) or name == AUTO:
        raise UsageError("Name the judge with -m, or as `judge` under [learning] in the config.")
    chosen = with_config(flags._replace(model=name), config)
    choice = chosen_model(chosen._replace(tool_mode=None))
    with open_model(choice, say=say) as connection:
        yield Judge(connection, say)


class Judge:
    def __init__(self, connection: Connection, say: Callable[[str], None]) -> None:
        self._masker, self._say = Masker.for_environment(), say
        self._model = GuardedModel(Metered(connection.model), self._masker)
        window = connection.spec.get("context_window") or _MOST_CHARACTERS
        self._room = min(window * 3 // 2, _MOST_CHARACTERS)  # half the window, at three a token
        most = min(_REPLY_TOKENS, window // 8)
        # With no tools, envelope mode only caps the reply and turns unasked thinking off.
        self._spec = connection.spec | {"tool_mode": "envelope", "max_output_tokens": most}

    def judge(self, home: Home, goal: str) -> ev.Json:
        """The verdict's score is None if the model would not give one."""
        mask = self._masker.mask
        with at_rest(home, goal, self._say) as log:
            messages = [Message("user", judging.record_of(log, self._room, mask), "user")]
            for last_seq in range(log[-1].seq, log[-1].seq + 2):
                reply = self._ask(messages)
                score, note = judging.score_in(reply.text), judging.note_in(mask(reply.text))
                data: ev.Json = {"by": MODEL, "label": MODEL_LABELLED, "score": score, "note": note}
                call = ("provider", "model", "duration_ms", "first_token_ms", "usage")
                data |= {name: getattr(reply, name) for name in call}
                append_verdict(home, goal, last_seq, data)
                if data["score"] is not None:
                    break
                said = Message("assistant", reply.text or "(nothing)", reply.provider)
                messages += [said, Message("user", judging.ASK_AGAIN, "user")]
        return data

    def _ask(self, messages: list[Message]) -> ev.ModelReplied:
        request = Request(self._spec, judging.INSTRUCTIONS, [], tuple(messages))
        retries = 0
        while isinstance(reply := self._model.reply(request, _unheard), ev.ModelFailed):
            wait_s, retries = reply.retry_in_s, retries + 1
            if retries > _RETRIES or wait_s is None or wait_s > _LONGEST_WAIT_S:
                raise ModelUnavailable(reply.error)
            self._say(f"Trying again: {reply.error}")
            time.sleep(wait_s)
        return reply


def _unheard(kind: DeltaKind, text: str) -> None:
    """A verdict is shown only once it is logged."""

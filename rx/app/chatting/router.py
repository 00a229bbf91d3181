"""One turn of a chat: decide what the person's message calls for, then do that or reply."""

import codecs
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple, Protocol

from rx.advisers.context import tokens
from rx.app.chatting import briefs, replying, settings
from rx.app.chatting.deciding import Decision, decide
from rx.app.chatting.exchanges import Exchange, exchanges_of
from rx.app.chatting.goals import ACTIVE, Goal, Goals
from rx.app.chatting.log import CONFIGURED, DECIDED, REPLIED, SAID, ChatLog
from rx.app.chatting.recalling import Recall
from rx.app.chatting.speaker import Speaker
from rx.app.inputs import input_masker
from rx.app.options import Options
from rx.core.errors import RxError, UsageError
from rx.core.history import Message
from rx.core.interrupt import Interrupt
from rx.host.masking import MaskedStream

_LISTED, _LONGEST_REPLY, _LONGEST_SMALL_REPLY = 8, 200_000, 3000
_NOTES_TOKENS, _SMALL_NOTES_TOKENS = 4000, 400  # a CPU reads some tens of tokens a second


class Turn(NamedTuple):
    """Ctrl-C ends both. Leaving ends only the talk, so that an order is still carried out."""

    deciding: Interrupt
    talking: Interrupt


class Listener(Protocol):
    def say(self, text: str) -> None:
        """A notice."""

    def acting(self) -> AbstractContextManager[object]:
        """Around an order to a goal and the word of it, which the goal's news must not overtake."""

    def did(self, text: str) -> None: ...

    def replying(self) -> AbstractContextManager[object]: ...

    def stream(self, text: str) -> None: ...

    def offer(self, draft: str) -> None:
        """A goal in the model's words, which only the person can start."""


class Router:
    def __init__(self, log: ChatLog, goals: Goals, listener: Listener) -> None:
        self._log, self._goals, self._listener = log, goals, listener
        self._masker, self._window = input_masker(), replying.Window(goals.workspace)
        self._recall = Recall(log.id, goals.flags, listener.say)
        self.speaker = self._open(goals.flags)
        self._configure(goals.flags)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._recall.close)
            stack.callback(self.speaker.close)

    def switch_model(self, wanted: Options, interrupt: Interrupt) -> None:
        """For the router, and for the goals that it starts from now on."""
        flags = settings.overridden(self._goals.flags, wanted)
        with interrupt.breakable():
            speaker = self._open(flags)
        self.speaker.close()
        self.speaker, self._window.first = speaker, 0
        self._configure(flags)

    def _open(self, flags: Options) -> Speaker:
        return Speaker(settings.routers_model(flags, settings.config_of(flags)), self._listener.say)

    def _configure(self, flags: Options) -> None:
        self._goals.flags = flags
        self._log.add(CONFIGURED, options=settings.as_recorded(flags, self._masker))

    def take(self, text: str, turn: Turn) -> None:
        """`text` is the person's, and masked."""
        earlier, goals = exchanges_of(self._log.entries), self._goals.listed()
        self._log.add(SAID, text=text)
        decision = decide(self.speaker, text, earlier, goals, self._goals.workspace, turn.deciding)
        self._log.add(DECIDED, **decision._asdict())
        if decision.action in ("answer", "report", "draft"):
            self._reply(text, decision, earlier, goals, turn.talking)
            return
        with self._listener.acting():
            with turn.deciding.breakable():
                pass  # the last moment at which Ctrl-C takes the order back
            self._listener.did(self._act(text, decision))

    def _act(self, text: str, decision: Decision) -> str:
        if decision.action == "start":
            return self._goals.start(text, Options())
        if decision.action == "look":
            return self._goals.look(text)
        if not decision.goal:
            how = "/stop ID" if decision.action == "stop" else "/say ID TEXT"
            raise UsageError(f"It is not clear which goal that is for. See /goals, then use {how}.")
        if decision.action == "stop":
            return self._goals.stop(decision.goal)
        return self._goals.steer(decision.goal, text)

    def _reply(
        self,
        text: str,
        decision: Decision,
        earlier: Sequence[Exchange],
        goals: Sequence[Goal],
        interrupt: Interrupt,
    ) -> None:
        speaker, listener, is_draft = self.speaker, self._listener, decision.action == "draft"
        stream, pieces = MaskedStream(self._masker), list[str]()
        decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def show(masked: bytes) -> None:
            piece = decoder.decode(masked)
            if piece := piece if pieces else piece.lstrip():
                pieces.append(piece)
                if not is_draft:
                    listener.stream(piece)

        def start_over() -> None:
            show(stream.flush())
            listener.stream("\n" * bool(pieces and not is_draft))
            pieces.clear()

        def prompt() -> tuple[str, list[Message]]:
            return self._prompt(text, decision, earlier, goals)

        most, reply = _LONGEST_SMALL_REPLY if speaker.is_small else _LONGEST_REPLY, None
        with listener.replying():
            try:
                reply = speaker.ask(
                    prompt,
                    (),
                    most,
                    interrupt,
                    lambda piece: show(stream.feed(piece.encode(errors="replace"))),
                    start_over,
                )
                show(stream.flush())
            finally:
                # What was shown before Ctrl-C is part of the conversation too.
                said = (self._masker.mask(reply.text) if reply else "".join(pieces)).strip()
                if said:
                    is_cut, usage = not reply or reply.cut_off, reply and reply.usage
                    self._log.add(
                        REPLIED, text=said, model=speaker.name, usage=usage, cut_off=is_cut
                    )
        if not said:
            listener.say("The model's reply was empty. Ask again, or choose another with /model.")
        elif reply.cut_off:
            listener.say("The reply was cut off.")
        elif is_draft:
            listener.offer(said)

    def _prompt(
        self, text: str, decision: Decision, earlier: Sequence[Exchange], goals: Sequence[Goal]
    ) -> tuple[str, list[Message]]:
        is_small = self.speaker.is_small
        system = self._window.system(is_small)
        room = self.speaker.room - tokens.of_text(system)
        for_notes = min(room // 3, _SMALL_NOTES_TOKENS if is_small else _NOTES_TOKENS)
        shown = tokens.clip(text, room // 2)
        if shown != text:
            self._listener.say("The message is too long for the model, which gets its two ends.")
        if decision.action == "draft":
            shown = f"{shown}\n\n{replying.DRAFTING}"
        history = self._window.fit(earlier, room - for_notes - tokens.of_text(shown) - 30)
        notes = self._on_goals(decision, goals, for_notes * 2 // 3)
        if not (is_small and decision.action != "answer"):
            notes += self._remembered(text, for_notes - sum(map(tokens.of_text, notes)))
        return system, [*history, replying.last_message(shown, list(map(self._masker.mask, notes)))]

    def _on_goals(self, decision: Decision, goals: Sequence[Goal], room: int) -> list[str]:
        is_report, is_small = decision.action == "report", self.speaker.is_small
        if is_small and not is_report:
            return []  # it would talk about them, whatever was asked
        others = [goal for goal in goals if goal.id != decision.goal]
        if is_small and decision.goal:
            others = [goal for goal in others if goal.state in ACTIVE]
        listed = tokens.clip(briefs.overview(others[:_LISTED]), room // 3)
        about = decision.goal or (goals[0].id if is_report and goals else None)
        return [briefs.brief(about, room - tokens.of_text(listed)) if about else "", listed]

    def _remembered(self, text: str, room: int) -> list[str]:
        try:
            only_chats = self.speaker.is_small
            return self._recall.passages(text, self._window.first, room, only_chats=only_chats)
        except RxError as error:
            self._listener.say(f"This reply does without memory. {error}")
            return []

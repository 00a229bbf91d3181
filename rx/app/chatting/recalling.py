"""What memory has on a message: earlier chats, this one's forgotten turns, goals and notes."""

from rx.advisers.context import tokens
from rx.app.chatting.settings import config_of
from rx.app.config.layers import with_config
from rx.app.memory.recalling import may_show
from rx.app.memory.service import Memory
from rx.app.options import Options
from rx.core.ports import Say
from rx.host import citing
from rx.host.paths import relative
from rx.memory.passages import CHAT, CHAT_PREFIX, Hit

_CHATS, _OTHERS, _SEARCHED = 4, 2, 40


class Recall:
    def __init__(self, chat: str, flags: Options, say: Say) -> None:
        config, self._own = config_of(flags), CHAT_PREFIX + chat
        self._options = with_config(flags, config)
        self._memory = Memory(config, str(flags.workspace), say)

    def close(self) -> None:
        self._memory.close()

    def passages(self, text: str, forgotten: int, room: int, *, only_chats: bool) -> list[str]:
        """`forgotten` counts this chat's exchanges that have left the model's window."""
        if self._options.memory is False:
            return []
        memory, hits = self._memory, list[Hit]()
        chats = memory.search(
            text, _SEARCHED, kinds=[CHAT], may_show=lambda p: bool(forgotten) or p != self._own
        )
        hits += [hit for hit in chats if hit.path != self._own or hit.line <= forgotten][:_CHATS]
        if self._options.memory:
            allowed = may_show(self._options.deny, memory.workspace)
            hits[1:1] = memory.search(text, _CHATS, kinds=["document"], may_show=allowed)
        if not only_chats:
            hits += memory.search(text, _OTHERS, kinds=["goal", "note"])
        room, shown = min(room, memory.recalling.tokens), list[str]()
        each = room * 2 // 3
        for hit in hits:
            source = relative(hit.source, memory.workspace)
            passage = citing.cited(source, tokens.clip(hit.text, each))
            if (size := tokens.of_text(passage)) <= room:
                room -= size
                shown.append(passage)
        return shown

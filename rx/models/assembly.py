"""Whole calls out of Chat Completions' fragments, whichever of their keys a server leaves out."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from rx.core.events import Json
from rx.models.values import as_count, as_object, as_text, parse_or_none, scrub


@dataclass
class PartialCall:
    index: int | None
    wire_id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    whole: Any = None  # arguments that came as a value, not as text
    extra: Json = field(default_factory=dict)
    may_be_echo: bool = False  # it began with nothing but the last call's name again

    @property
    def arguments(self) -> Any:
        return scrub("".join(self.pieces)) if self.whole is None else self.whole

    @property
    def is_blank(self) -> bool:
        return self.whole is None and not self.pieces

    @property
    def is_complete(self) -> bool:
        closed = self.pieces and self.pieces[-1].rstrip().endswith(("}", '"'))
        return self.whole is not None or bool(closed and parse_or_none(self.arguments) is not None)


class CallAssembler:
    def __init__(self, tools: Collection[str]) -> None:
        self._tools = tools
        self._calls: list[PartialCall] = []

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, fragment: Json) -> PartialCall:
        function = as_object(fragment.get("function"))
        index, wire_id = as_count(fragment.get("index")), as_text(fragment.get("id"))
        name, arguments = as_text(function.get("name")), function.get("arguments")
        call = self._continued(index, wire_id)
        if call is None or self._starts_another(call, wire_id, name):
            echo = call is not None and call.name == name and wire_id in ("", call.wire_id)
            call = PartialCall(index, wire_id, may_be_echo=echo)
            self._calls.append(call)
        call.wire_id = call.wire_id or wire_id
        if name != call.name:
            call.name += name
        if isinstance(arguments, str):
            call.pieces += [arguments] if arguments else []
        elif arguments is not None:
            call.whole = arguments
        call.extra = as_object(fragment.get("extra_content")) or call.extra
        return call

    def calls(self) -> list[PartialCall]:
        return [c for c in self._calls if not (c.is_blank and (c.may_be_echo or not c.name))]

    def _continued(self, index: int | None, wire_id: str) -> PartialCall | None:
        candidates = [call for call in reversed(self._calls) if index in (None, call.index)]
        same_id = (call for call in candidates if wire_id and call.wire_id == wire_id)
        return next(same_id, candidates[0] if candidates else None)

    def _starts_another(self, call: PartialCall, wire_id: str, name: str) -> bool:
        if not (name and call.name):
            return False
        if wire_id and wire_id != call.wire_id:
            return True
        if name == call.name:
            return call.is_complete
        return not call.is_blank or call.name in self._tools  # else the name comes in pieces

"""A request that was refused for something that rx can do without is made again without it."""

from collections.abc import Sequence
from dataclasses import replace

from rx.core.events import ContextCompacted, Payload, RunConfigured
from rx.core.history import History
from rx.core.state import State
from rx.models.sight import image_digest, images_in, why_unseen
from rx.models.spec import Spec, spec_of


class Concessions:
    """Gives up native tool calls in `auto` mode, images, or reasoning that is no longer valid."""

    def advise(self, state: State) -> Sequence[Payload]:
        settings, history = state.settings, state.history
        if not (settings and state.failure):
            return ()
        spec = spec_of(settings.model)
        match state.failure.kind:
            case "no_tools" if spec.auto_tool_mode and spec.tool_mode == "native":
                return (_changed(settings, tool_mode="envelope"),)
            case "image" if suspects := _newest_images(history, spec):
                return (_changed(settings, refused_images=[*spec.refused_images, *suspects]),)
            case "signature" if any(m.role == "assistant" and m.blocks for m in history.messages()):
                return (ContextCompacted(drop_blocks=True),)
            case "signature" if spec.can_think:  # none was sent, so asking for it is the fault
                return (_changed(settings, can_think=False),)
        return ()


def _changed(settings: RunConfigured, **fields: object) -> RunConfigured:
    return replace(settings, model=settings.model | fields)


def _newest_images(history: History, spec: Spec) -> list[str]:
    """Those since the last reply, which no server has accepted yet; else all that are sent."""
    digests: list[str] = []
    is_new = True
    for message in history.newest_first():
        if message.role == "assistant" and is_new:
            if digests:
                break
            is_new = False
        digests += [image_digest(i) for i in images_in(message) if not why_unseen(i, spec)]
    return digests

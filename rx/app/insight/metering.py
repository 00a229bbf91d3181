"""Adds the energy of a reply to its usage, where its model runs on this machine."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from rx.core import events as ev
from rx.core.ports import Model, OnDelta
from rx.core.prompt import Request
from rx.host.proxies import is_loopback

if TYPE_CHECKING:
    from rx.insight.energy import Meter

# Not a bare address, or a provider of the user's own: those are often proxies for a cloud.
_ENGINES = ("ollama", "llamacpp", "vllm", "sglang", "lmstudio", "mlx")


def meter_for(spec: ev.Json) -> "Meter | None":
    provider = spec.get("provider")
    if provider != "local" and not (provider in _ENGINES and _is_served_here(spec)):
        return None
    from rx.insight.energy import machines_meter

    return machines_meter()


def _is_served_here(spec: ev.Json) -> bool:
    is_passed_on = spec["provider"] == "ollama" and spec["name"].endswith((":cloud", "-cloud"))
    return is_loopback(urlsplit(spec.get("base_url") or "").hostname or "") and not is_passed_on


class Metered:
    def __init__(self, model: Model) -> None:
        self._model = model

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        if (meter := meter_for(request.model)) is None:
            return self._model.reply(request, on_delta)
        with meter.measuring() as reading:
            reply = self._model.reply(request, on_delta)
        if reading.joules is None or isinstance(reply, ev.ModelFailed):
            return reply
        usage = {**reply.usage, "joules": round(reading.joules, 6), "meter": meter.name}
        return replace(reply, usage=cast(ev.Usage, usage))

"""Chooses the form in which a request offers its tools."""

from rx.core.prompt import Request
from rx.models.spec import provider_of, spec_of
from rx.models.transcript import Transcript

_FENCED_TOOLS = {"exec", "read_file", "write_file", "edit_file", "list_dir", "done"}
_LEAST_FENCED_WINDOW = 4096  # its examples would crowd a smaller one


def transcript_of(request: Request) -> Transcript:
    spec = spec_of(request.model)
    if (
        spec.tool_mode == "envelope"
        and provider_of(spec).quirks.takes_grammar
        and {tool["name"] for tool in request.tools} == _FENCED_TOOLS
        and (spec.context_window or _LEAST_FENCED_WINDOW) >= _LEAST_FENCED_WINDOW
        and not spec.effort  # a grammar holds from the first token, and leaves no room to think
    ):
        from rx.models.fenced.transcript import FencedTranscript

        return FencedTranscript(request)
    return Transcript(request)

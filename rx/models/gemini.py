"""Gemini's `streamGenerateContent`."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from urllib.parse import quote

from rx.core.events import Json
from rx.models.draft import Draft
from rx.models.failures import Failure
from rx.models.layout import call_part, laid_out, text_part, thought_part
from rx.models.proposals import propose
from rx.models.spec import Spec
from rx.models.streams import json_events
from rx.models.values import as_count, as_object, as_objects, as_text, encode, scrub
from rx.models.wire import Input, Preamble, WireCall, output_limit, sampling, thinking_budget

_SIGNATURE = "thoughtSignature"
# A call with no signature is refused, and this one is documented for another model's calls.
_UNSIGNED = "skip_thought_signature_validator"
_CUT_OFF = ("MAX_TOKENS", "CONTINUATION")
_BROKEN = ("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL")
_MODELS_WITH_RESULTS_OF_TEXT_ONLY = r"gemini-[12]\b"


class Gemini:
    history_field = "contents"

    def route(self, spec: Spec) -> tuple[str, ...]:
        name = quote(spec.name.removeprefix("models/"), safe="")
        return f"/models/{name}:streamGenerateContent", "alt=sse"

    def settings(self, spec: Spec, preamble: Preamble) -> Json:
        config = sampling(spec)
        if limit := output_limit(spec):
            config["maxOutputTokens"] = limit
        if spec.can_think:
            config["thinkingConfig"] = {"includeThoughts": True, **_effort(spec)}
        body: Json = {"generationConfig": config}
        if preamble.system:
            body["systemInstruction"] = {"parts": [_text(preamble.system)]}
        declarations = [
            # `parameters` would take only a subset of JSON Schema.
            {
                "name": tool["name"],
                "description": tool["description"],
                "parametersJsonSchema": tool["parameters"],
            }
            for tool in preamble.tools
        ]
        return body | ({"tools": [{"functionDeclarations": declarations}]} if declarations else {})

    def constraint(self, schema: Json) -> Json:
        config = {"responseMimeType": "application/json", "responseJsonSchema": schema}
        return {"generationConfig": config}

    def reply(self, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]) -> list[Json]:
        parts = laid_out(text, calls, blocks, _text, _function_call)
        if calls:
            next(part for part in parts if "functionCall" in part).setdefault(_SIGNATURE, _UNSIGNED)
        return [{"role": "model", "parts": parts}]

    def turn(self, spec: Spec, inputs: Sequence[Input]) -> list[Json]:
        nests = not re.search(_MODELS_WITH_RESULTS_OF_TEXT_ONLY, spec.name)
        results: dict[int, Json] = {}
        others: list[Json] = []
        for given in inputs:
            images = [_image(image) for image in given.images]
            if not given.call:
                others += [_text(given.text), *images]
                continue
            response = {"error" if given.failed else "output": given.text}
            result = _naming(given.call) | {"response": response}
            if images and nests:
                result["parts"] = images
            else:
                others += images
            results[given.call.position] = {"functionResponse": result}
        # Calls with no ID are paired with their results by order alone.
        return [{"role": "user", "parts": [*(results[n] for n in sorted(results)), *others]}]

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        parts: list[Json] = []
        finish, detail = "", ""
        try:
            for event in json_events(chunks, whole="candidates"):
                if usage := as_object(event.get("usageMetadata")):
                    _take_usage(usage, draft)
                if blocked := as_object(event.get("promptFeedback")).get("blockReason"):
                    raise Failure("refusal", f"the prompt was blocked ({blocked})")
                for candidate in as_objects(event.get("candidates"))[:1]:
                    for part in as_objects(as_object(candidate.get("content")).get("parts")):
                        _take_part(part, draft)
                        parts.append(draft.keep(part))
                    finish = as_text(candidate.get("finishReason")) or finish
                    detail = as_text(candidate.get("finishMessage")) or detail
        except Failure as failure:
            # After the finish reason only the token counts can be lost.
            if not (finish and failure.kind in ("stream", "timeout")):
                raise
        _judge(finish, detail or draft.text)
        draft.cut_off = finish in _CUT_OFF
        if any(part.get(_SIGNATURE) for part in parts):
            draft.blocks = _layout(parts)


def _effort(spec: Spec) -> Json:
    if not spec.effort:
        return {}
    if spec.thinks_by_budget:
        return {"thinkingBudget": thinking_budget(spec.effort)}
    return {"thinkingLevel": spec.effort.upper()}


def _text(text: str) -> Json:
    return {"text": text}


def _image(image: Json) -> Json:
    return {"inlineData": {"mimeType": image["media_type"], "data": image["data"]}}


def _naming(call: WireCall) -> Json:
    return {"name": call.name, **({"id": call.id} if call.has_own_id else {})}


def _function_call(call: WireCall) -> Json:
    return {"functionCall": _naming(call) | {"args": call.args}}


def _take_part(part: Json, draft: Draft) -> None:
    if function := as_object(part.get("functionCall")):
        name, wire_id = as_text(function.get("name")), as_text(function.get("id"))
        draft.add_call(propose(name, function.get("args"), wire_id))
        draft.show("call", encode(draft.calls[-1]["args"]).decode())
    elif part.get("thought"):
        draft.add_reasoning(as_text(part.get("text")))
    else:
        draft.add_text(as_text(part.get("text")))


def _take_usage(usage: Json, draft: Draft) -> None:
    # A count of zero is left out.
    said, thought = (as_count(usage.get(f"{k}TokenCount", 0)) for k in ("candidates", "thoughts"))
    draft.set_usage(
        usage.get("promptTokenCount"),
        None if said is None else said + (thought or 0),
        cached_tokens=usage.get("cachedContentTokenCount"),
        reasoning_tokens=thought,
    )


def _judge(finish: str, detail: str) -> None:
    if not finish or finish in _BROKEN:
        raise Failure("stream", f"the reply ended early ({finish or 'no finish reason'})")
    if finish == "MISSING_THOUGHT_SIGNATURE":
        raise Failure("signature", f"the history was refused ({finish})")
    if finish not in ("STOP", *_CUT_OFF):
        raise Failure("refusal", f"the reply was withheld ({finish}) {detail}")


def _layout(parts: list[Json]) -> list[Json]:
    """A signature stays on its own part. Other text is joined, and other thoughts are left out."""
    layout = []
    for is_plain, group in groupby(parts, _is_plain):
        if is_plain:
            text = "".join(as_text(part.get("text")) for part in group if not part.get("thought"))
            layout += [text_part(_text(scrub(text)))] if text else []
        else:
            layout += map(_kept, group)
    return layout


def _is_plain(part: Json) -> bool:
    return not (part.get(_SIGNATURE) or as_object(part.get("functionCall")))


def _kept(part: Json) -> Json:
    if as_object(part.get("functionCall")):
        return call_part({name: value for name, value in part.items() if name != "functionCall"})
    return thought_part(part) if part.get("thought") else text_part(part)


WIRE = Gemini()

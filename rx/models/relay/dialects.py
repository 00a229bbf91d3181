"""A client's parameters in each wire's own words, to be laid over the wire's usual settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rx.core.events import Json
from rx.models.relay.completion import Completion, Unsupported
from rx.models.spec import Spec, provider_of
from rx.models.wire import function_tools

_NO_SAMPLING_SINCE = "2026-10-21"  # the version of Messages that refuses it
_NEUTRAL = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_GEMINI_TUNING = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "frequency_penalty": "frequencyPenalty",
    "presence_penalty": "presencePenalty",
}
_OLLAMA_TUNING = {name: name for name in (*_GEMINI_TUNING, "min_p", "repeat_penalty")}
_OLLAMA_TUNING["repetition_penalty"] = "repeat_penalty"


class Wording(NamedTuple):
    fields: Json
    ignored: Sequence[str] = ()
    stop: Sequence[str] = ()  # the sequences that rx has to watch for itself


def wording(asked: Completion, spec: Spec) -> Wording:
    wire = provider_of(spec).wire
    if wire == "chat_completions":
        return _chat_completions(asked, spec)
    if asked.logit_bias:
        raise Unsupported("logit_bias", f"{spec.provider} takes no `logit_bias`. Leave it out.")
    worded = _DIALECTS[wire](asked, spec)
    cannot_think = asked.effort not in (None, "none") and not spec.can_think
    return worded._replace(ignored=[*worded.ignored, *["reasoning_effort"] * cannot_think])


def _chat_completions(asked: Completion, spec: Spec) -> Wording:
    quirks = provider_of(spec).quirks
    fields = {**asked.tuning} | _given(
        response_format=asked.response_format, logit_bias=asked.logit_bias, stop=[*asked.stop]
    )
    fields |= _given(**{quirks.limit_field: asked.max_tokens})
    if effort := asked.effort:
        is_nested = quirks.effort_field == "reasoning"
        fields[quirks.effort_field] = {"effort": effort} if is_nested else effort
        if quirks.template_switches_thinking:
            fields["chat_template_kwargs"] = {"enable_thinking": effort != "none"}
    if asked.tools:
        fields |= _given(tool_choice=asked.tool_choice, parallel_tool_calls=asked.parallel_calls)
        if asked.forced_tool and quirks.takes_grammar:  # llama-server ignores a name there
            fields |= function_tools(asked.callable_tools)  # type: ignore[arg-type]
        elif asked.forced_tool:
            fields["tool_choice"] = {"type": "function", "function": {"name": asked.forced_tool}}
    return Wording(fields)


def _responses(asked: Completion, spec: Spec) -> Wording:
    samples = spec.self_hosted or not spec.can_think or asked.effort == "none"
    names = ["verbosity", *("temperature", "top_p") * samples]
    fields, ignored = _tuning(asked, {name: name for name in names})
    form = asked.response_format and asked.response_format.get("json_schema", {}) | {
        "type": asked.response_format["type"]
    }
    text = _given(format=form, verbosity=fields.pop("verbosity", None))
    fields |= _given(text=text, max_output_tokens=asked.max_tokens)
    if asked.effort and spec.can_think:
        fields["reasoning"] = {"effort": asked.effort}
    if asked.tools:
        forced = asked.forced_tool and {"type": "function", "name": asked.forced_tool}
        fields["tools"] = [{"type": "function", "strict": False, **tool} for tool in asked.tools]
        fields |= _given(
            tool_choice=forced or asked.tool_choice, parallel_tool_calls=asked.parallel_calls
        )
    return Wording(fields, ignored, asked.stop)


def _messages(asked: Completion, spec: Spec) -> Wording:
    samples = spec.self_hosted or provider_of(spec).quirks.api_version < _NO_SAMPLING_SINCE
    fields, ignored = _tuning(asked, {n: n for n in ("temperature", "top_p", "top_k") * samples})
    blank = [sequence for sequence in asked.stop if not sequence.strip()]  # it refuses those
    sequences = [sequence for sequence in asked.stop if sequence.strip()]
    fields |= _given(max_tokens=asked.max_tokens, stop_sequences=sequences)
    if asked.response_format and not asked.schema:
        raise Unsupported(
            "response_format",
            f"{spec.provider} has no `response_format` json_object. Use json_schema.",
        )
    if asked.schema:
        fields["output_config"] = {"format": {"type": "json_schema", "schema": asked.schema}}
    if asked.effort == "none" and spec.can_think:
        fields["thinking"] = {"type": "disabled"}
    if asked.tools:
        fields["tools"] = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            | _given(strict=t.get("strict") or None)
            for t in asked.tools
        ]
        kind = {"required": "any", "none": "none"}.get(asked.tool_choice or "", "auto")
        choice: Json = {"type": "tool" if asked.forced_tool else kind}
        one = asked.parallel_calls is False and kind != "none"
        choice |= _given(name=asked.forced_tool, disable_parallel_tool_use=one or None)
        fields["tool_choice"] = choice
    return Wording(fields, ignored, blank)


def _gemini(asked: Completion, spec: Spec) -> Wording:
    config, ignored = _tuning(asked, _GEMINI_TUNING)
    config |= _given(maxOutputTokens=asked.max_tokens, stopSequences=[*asked.stop])
    if asked.response_format:
        config |= _given(responseMimeType="application/json", responseJsonSchema=asked.schema)
    if asked.effort == "none" and spec.can_think:
        least = {"thinkingBudget": 0} if spec.thinks_by_budget else {"thinkingLevel": "MINIMAL"}
        config["thinkingConfig"] = least
    fields = {"generationConfig": config}
    if asked.tools:
        usual = "VALIDATED" if _is_strict(asked) else "AUTO"
        mode = {"required": "ANY", "none": "NONE"}.get(asked.tool_choice or "", usual)
        calling = _given(mode=mode, allowedFunctionNames=asked.forced_tool and [asked.forced_tool])
        fields["toolConfig"] = {"functionCallingConfig": calling}
    return Wording(fields, ignored)


def _ollama(asked: Completion, spec: Spec) -> Wording:
    """It has no `tool_choice`, so that has been seen to before."""
    options, ignored = _tuning(asked, _OLLAMA_TUNING)
    fields: Json = {"options": options | _given(num_predict=asked.max_tokens, stop=[*asked.stop])}
    if asked.response_format:
        fields["format"] = asked.schema or "json"
    if asked.effort == "none" and spec.can_think:
        fields["think"] = False
    return Wording(fields, [*ignored, *["tools.strict"] * _is_strict(asked)])


def _tuning(asked: Completion, names: Mapping[str, str]) -> tuple[Json, list[str]]:
    """The fields that a wire has `names` for, and the parameters that it lacks."""
    fields: Json = {names[name]: value for name, value in asked.tuning.items() if name in names}
    if "seed" in fields:
        fields["seed"] %= 2**31
    lacking = (name for name in asked.tuning if name not in names)
    return fields, [name for name in lacking if asked.tuning[name] != _NEUTRAL.get(name)]


def _is_strict(asked: Completion) -> bool:
    return any(tool.get("strict") for tool in asked.tools)


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


_DIALECTS: dict[str, Callable[[Completion, Spec], Wording]] = {
    "responses": _responses,
    "messages": _messages,
    "gemini": _gemini,
    "ollama": _ollama,
}

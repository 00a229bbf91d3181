"""A typed function as a tool: its schema, and a call with a model's arguments."""

import inspect
import re
from collections.abc import Awaitable
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from rx.core.events import Json, ToolSpec
from rx.host.registry import BrokenPlugin
from rx.plugins.kinds import Tool
from rx.plugins.loading import described


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # titles cost tokens, and only repeat the names


def spec_of(tool: Tool[..., Any]) -> ToolSpec:
    try:
        schema = _model_of(tool).model_json_schema(schema_generator=_Untitled)
    except Exception as error:
        raise BrokenPlugin(
            f"The tool {tool.name} has a parameter that JSON can't express ({described(error)})."
        ) from error
    del schema["title"]
    written = inspect.getdoc(getattr(tool.function, "func", tool.function))
    description = tool.description or written or tool.name.replace("_", " ")
    return {"name": tool.name, "description": description, "parameters": {"required": [], **schema}}


def _parameters(tool: Tool[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(tool.function).parameters.values()
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _model_of(tool: Tool[..., Any]) -> type[BaseModel]:
    function: Any = getattr(tool.function, "func", tool.function)
    hinted = function if inspect.isroutine(function) else function.__call__
    hints = get_type_hints(hinted, include_extras=True)
    fields: dict[str, Any] = {}
    # Numbered, as a parameter may be called `json` or `_id`, which a field may not.
    for number, parameter in enumerate(_parameters(tool)):
        hint, default = hints.get(parameter.name, Any), parameter.default
        for note in getattr(hint, "__metadata__", ()):
            hint = Annotated[hint, Field(description=note)] if isinstance(note, str) else hint
        hint = Annotated[hint, Field(alias=parameter.name)]
        fields[f"p{number}"] = hint, ... if default is parameter.empty else default
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model("Arguments", __config__=config, **fields)


def call_function(tool: Tool[..., Any], args: Json) -> tuple[str, bool]:
    """What the model is told, and whether the call went well."""
    parameters = _parameters(tool)
    optional = {p.name for p in parameters if p.default is not p.empty}
    try:
        given = _validated(_model_of(tool), args, optional)
    except ValidationError as error:
        faults = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in error.errors()[:8])
        return f"The arguments don't fit. {'; '.join(faults)}.", False
    values = list(zip(parameters, vars(given).values(), strict=True))
    try:
        value = tool.function(
            *(value for p, value in values if p.kind is p.POSITIONAL_ONLY),
            **{p.name: value for p, value in values if p.kind is not p.POSITIONAL_ONLY},
        )
        return _as_text(_awaited(value) if inspect.isawaitable(value) else value), True
    except BaseException as error:  # also `sys.exit`: it is the tool that ends, not the goal
        return f"{tool.name} raised {type(error).__name__}: {error}".removesuffix(": "), False


def _validated(model: type[BaseModel], args: Json, optional: set[str]) -> BaseModel:
    try:
        return model.model_validate(args)
    except ValidationError:  # models write null for what they mean to leave out
        kept = {
            key: value for key, value in args.items() if not (value is None and key in optional)
        }
        return model.model_validate(kept)


def _awaited(awaitable: Awaitable[object]) -> object:
    import asyncio

    async def wait() -> object:
        return await awaitable

    return asyncio.run(wait())


def _as_text(value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if value is None or isinstance(value, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", value or "")
    return to_json(value, fallback=str, bytes_mode="base64").decode()

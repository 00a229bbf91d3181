"""The settings of the `llm` tool. The runner carries it out, as it has the models."""

from typing import Any

from rx.core.events import Json, ToolSpec

SETTINGS = {"models": ("list", "The models that may be asked. Default: the goal's own.")}


def read_settings(table: dict[str, Any]) -> Json:
    if unknown := table.keys() - SETTINGS.keys():
        raise ValueError(f"`{min(unknown):.40}` is no key here. It takes models and tier")
    models = table["models"] if isinstance(table["models"], list) else [table["models"]]
    if not all(isinstance(name, str) and name.strip() and name != "auto" for name in models):
        raise ValueError('`models` lists those that may be asked, like ["ollama:qwen3", "openai"]')
    return {"models": models}


def fit(spec: ToolSpec, settings: Json) -> ToolSpec:
    """The model is offered a choice only where it has one."""
    models, properties = settings.get("models", []), dict(spec["parameters"]["properties"])
    choice = properties.pop("model") | {"enum": models, "description": "Default: the first"}
    properties |= {"model": choice} if len(models) > 1 else {}
    return {**spec, "parameters": spec["parameters"] | {"properties": properties}}

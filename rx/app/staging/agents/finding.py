"""Which agent a stage names, and whether it can work here."""

from collections.abc import Iterator

from rx.app.config.layers import Config
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.flows.checking import suggestion
from rx.flows.graph import Flow, Stage
from rx.models.spec import provider_of, spec_of
from rx.tools.agents.rows import BUILT_IN, USUAL, needs_of, takes_a_model


def row_of(name: str, config: Config) -> Json | None:
    table = config.tables("agents").get(name)
    if table is None and name not in BUILT_IN:
        return None
    return USUAL | BUILT_IN.get(name, {}) | (table or {}) | {"name": name}


def uses_a_model(stage: Stage, config: Config) -> bool:
    """One that rx chooses."""
    row = row_of(stage.agent, config)
    return bool(row and takes_a_model(row))


def model_of(stage: Stage, config: Config) -> str | None:
    """The one that the stage names, or else its agent's table."""
    return stage.model or (row_of(stage.agent, config) or {}).get("model")


def faults_of_agents(flow: Flow, config: Config, *, here: bool) -> Iterator[str]:
    """`here`: they are to run on this machine."""
    for stage in (stage for stage in flow.stages.values() if stage.agent):
        name, key = stage.agent, f"`stages.{stage.name}"
        if (row := row_of(name, config)) is None:
            hint = suggestion(name, BUILT_IN | config.tables("agents"))
            step = f"To add it, write [agents.{name:.40}] in the config, or in a trusted rx.toml."
            yield f"{key}.agent`: Unknown agent: {name:.40}. {hint} {step}"
        elif stage.model and not takes_a_model(row):
            yield f"{key}.model`: {_chooses_its_own(name)}"
        elif here and (needs := needs_of(row)):
            yield f"{key}.agent`: The agent {name} needs {'; and '.join(needs)}."


def require_agents(flow: Flow, config: Config, options: Json, *, here: bool) -> None:
    if faults := list(faults_of_agents(flow, config, here=here)):
        raise UsageError("\n".join(faults))
    for stage in (stage for stage in flow.stages.values() if stage.agent):
        if not uses_a_model(stage, config):
            if stage.name in options.get("stage_models", ()):
                raise UsageError(f"--stage-model: {_chooses_its_own(stage.agent)}")
        elif options.get("no_net"):
            raise UsageError(
                f"The agent {stage.agent} calls its model from inside the sandbox, which --no-net "
                "forbids. Go without one of the two."
            )


def _chooses_its_own(name: str) -> str:
    return f"The agent {name} chooses its own model. Put {{model}} in its `args` or `env`."


def endpoint_of(stage: Stage, model: Json) -> Json:
    """The stage's model, as an agent needs to know it."""
    spec = spec_of(model)
    if not spec.base_url:
        raise UsageError(
            f"The agent {stage.agent} needs a model on a server, and {spec.name} is embedded. "
            f"Name another with -m, or with --stage-model {stage.name}=MODEL."
        )
    provider = provider_of(spec)
    is_ollama = provider.wire == "ollama"
    return {
        "provider": spec.provider,
        "name": spec.name,
        "wire": "chat_completions" if is_ollama else provider.wire,
        "base_url": spec.base_url.rstrip("/") + "/v1" * is_ollama,
        "key_env": spec.key_env,
        "window": spec.context_window,
        "most_output": spec.max_output_tokens,
    }

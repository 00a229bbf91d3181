"""The models that the user has chosen, the servers that are running, and the embedded engine."""

from collections.abc import Callable, Iterator, Sequence

from rx.app.doctor.finding import Finding, Status, from_message
from rx.app.setup.advice import Machine
from rx.app.setup.sources import is_embedded, listing_for, unused_keys
from rx.host.phrases import did_you_mean
from rx.models.choice import ModelChoice
from rx.models.embedded import fetch
from rx.models.inventory.embedded import describe
from rx.models.inventory.fitting import room_in_memory
from rx.models.inventory.listing import Listing, Offered
from rx.models.progress import human_size
from rx.models.providers import COMPATIBLE, EMBEDDED, LLAMACPP, OLLAMA, split_model

_SMALLEST_USEFUL_WINDOW = 4096
# Others also answer to aliases, or to any name at all.
_LIST_EVERY_NAME = (OLLAMA, "vllm", "openai", "gemini")
TRY_IT = "`rx doctor --call` tries a request."


def check_model(choice: ModelChoice, machine: Callable[[], Machine]) -> Iterator[Finding]:
    if not (choice.model or choice.base_url):
        yield from _unnamed(machine())
        return
    if is_embedded(choice):
        yield from _embedded(choice, machine())
        return
    listing, name = listing_for(choice, lambda: machine().servers)
    if listing is None:
        fix = "Start its server, or name its provider, as in ollama:NAME."
        yield Finding("model", "fail", f"No running server has {name}.", fix, name)
        return
    provider, where = listing.source.provider, listing.source.address.public
    subject = choice.model or where
    if trouble := listing.trouble:
        message, fix = (
            f"{subject}: {trouble.cause}" if choice.model else trouble.cause,
            trouble.step,
        )
        # A server may do without a list of its models, though not without a /v1.
        has_no_list = trouble.kind == "not_found" and where.endswith("/v1")
        if has_no_list and provider.kind == COMPATIBLE:
            message, fix = f"The server at {where} answers, but lists no models.", TRY_IT
        is_mild = trouble.kind in ("loading", "rate_limit") or fix == TRY_IT
        finding = Finding("model", "warn" if is_mild else "fail", message, fix, subject)
        yield finding if fix else from_message("model", "fail", message, subject)
        return
    usable = [m for m in listing.models if m.chat and (provider.hosted or not m.cloud)]
    takes_any_name = provider.kind == LLAMACPP and len(listing.models) == 1
    takes_any_name |= not provider.hosted and not provider.like and name == provider.default_model
    if name and (found := listing.find(name)):
        yield from _abilities(found, choice, f"at {where}")
    elif usable and (takes_any_name or not name):
        yield from _abilities(usable[0], choice, f"at {where}")
    else:
        yield _missing(listing, name, subject)


def _missing(listing: Listing, name: str | None, subject: str) -> Finding:
    provider, where = listing.source.provider, listing.source.address.public
    status: Status = "fail" if provider.kind in _LIST_EVERY_NAME else "warn"
    fix = did_you_mean(name or "", [model.name for model in listing.models])
    if provider.kind == OLLAMA:
        fix += f"`rx model pull {provider.name}:{name or 'NAME'}` downloads it."
    else:
        fix += "`rx model list` shows the names." if status == "fail" else TRY_IT
    message = f"The server at {where} answers, but lists no {name or 'chat model'}."
    return Finding("model", status, message, fix, subject)


def _abilities(model: Offered, choice: ModelChoice, where: str) -> Iterator[Finding]:
    def finding(status: Status, text: str, fix: str | None = None) -> Finding:
        return Finding("model", status, f"{model.model} {text}", fix, model.model)

    another = "`rx model list --catalogue` suggests others."
    window = min(filter(None, (model.window, choice.context_window)), default=None)
    ready = f"is ready {where}" + (f", with a window of up to {window:,} tokens" if window else "")
    if not model.chat:
        yield finding("fail", "is no chat model.", another)
    elif choice.tool_mode == "envelope":
        yield finding("ok", f"{ready}, in envelope mode.")
    elif model.tools:
        yield finding("ok", f"{ready}, and has tool calls.")
    elif model.tools is None:
        yield finding("ok", f"{ready}. The server does not say if it has tool calls.", TRY_IT)
    elif choice.tool_mode == "native":
        fix = "Unset `tool_mode`, or choose another model."
        yield finding("fail", "has no tool calls, and `tool_mode` is native.", fix)
    else:
        yield finding("warn", f"{ready}, but has no tool calls, so rx uses envelope mode.", another)
    if window and window < _SMALLEST_USEFUL_WINDOW:
        fix = "Raise the server's window (llama-server's --ctx-size) or `context_window`."
        yield finding("warn", f"has room for little: {window:,} tokens.", fix)


def _embedded(choice: ModelChoice, machine: Machine) -> Iterator[Finding]:
    name = split_model(choice.model)[1]
    if machine.build.fault:
        yield from_message("model", "fail", f"{choice.model}: {machine.build.fault}", choice.model)
    elif local := fetch.on_this_machine(name):
        model = describe(local)
        yield from _abilities(model, choice, "on the embedded engine")
        room = room_in_memory(machine.hardware) + machine.as_embedded.gpu_memory
        if model.size and model.size > room:
            message = f"{model.model} takes {human_size(model.size)}, too much for this machine."
            yield Finding("model", "warn", message, "`rx init --dry-run` names one that fits.")
    else:
        message = f"local:{name or fetch.default_offer()[0]} is not downloaded yet."
        fix = f"`rx model pull {choice.model}` downloads it, as would the first goal."
        yield Finding("model", "info", message, fix, choice.model)


def check_engines(machine: Machine, choices: Sequence[ModelChoice]) -> Iterator[Finding]:
    """What is at hand, whether or not it was chosen."""
    for (provider, address, *_), models, trouble in machine.servers:
        where = address.public
        server = f"{'The server' if provider.name == COMPATIBLE else provider.name} at {where}"
        usable = [model for model in models if model.chat and not model.cloud]
        if trouble:
            yield Finding("engine", "warn", trouble.cause, trouble.step, where)
        elif usable:
            told = [model.tools for model in usable if model.tools is not None]
            tools = f", {sum(told)} with tool calls" if told else ""
            message = f"{server} has {len(usable)} chat model{'s' * (len(usable) > 1)}{tools}."
            yield Finding("engine", "ok", message, None, where)
        else:
            fix = "`rx model pull` downloads one that fits." if provider.name == OLLAMA else None
            yield Finding("engine", "info", f"{server} has no chat model.", fix, where)
    yield from _embedded_engine(machine)
    for provider in unused_keys(choices):
        message = f"{provider.key_env} is set. {provider.name} is not chosen, so it was not asked."
        fix = f"`rx doctor -m {provider.name}` checks it."
        yield Finding("engine", "info", message, fix, provider.name)


def _embedded_engine(machine: Machine) -> Iterator[Finding]:
    build = machine.build
    if build.fault:
        yield from_message("engine", "warn" if build.installed else "info", build.fault, "local")
    elif fix := machine.idle_gpu_fix():
        message = (
            "The embedded engine runs on the CPU: its build finds no GPU, though there is one."
        )
        yield Finding("engine", "warn", message, fix, "local")
    else:
        message = f"The embedded engine runs on {', '.join(build.gpus) or 'the CPU'}."
        yield Finding("engine", "ok", message, None, "local")
    for gpu in machine.hardware.gpus:
        if gpu.obstacle:
            yield from_message("engine", "info", f"{gpu.name}: {gpu.obstacle}.", gpu.name)


def _unnamed(machine: Machine) -> Iterator[Finding]:
    """What a goal takes when the user has named no model."""
    served = (m for listing in machine.servers for m in listing.models if m.chat and not m.cloud)
    if model := next(served, None):
        yield from _abilities(model, ModelChoice(), f"at {model.base_url}")
    elif not machine.build.fault:
        yield from _embedded(ModelChoice(EMBEDDED), machine)
    else:
        message = "No model is configured, no server has one, and the embedded engine cannot run."
        yield Finding("model", "fail", message, "`rx init` says what to install.")

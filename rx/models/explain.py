"""A failure in two lines for a person: the cause, then the next step."""

from rx.models.addresses import follows_config
from rx.models.endpoint import Endpoint
from rx.models.failures import Failure, presentable
from rx.models.providers import COMPATIBLE, EMBEDDED, LLAMACPP, LMSTUDIO, OLLAMA
from rx.models.spec import Spec, provider_of

_CHECK_ADDRESS = "Check --base-url: an OpenAI-compatible address usually ends in /v1."
_NEXT_STEPS = {
    "bad_request": "Correct what the server names, or choose another model with -m.",
    "certificate": "Name your certificate authority's bundle in SSL_CERT_FILE.",
    "image": "For a model that sees images, choose another with -m.",
    "no_tools": "Use --tool-mode envelope, or a model that has tool calls.",
    "not_api": _CHECK_ADDRESS,
    "proxy": "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.",
    "quota": "Add credit or wait for the quota to renew, or choose another model with -m.",
    "rate_limit": "Wait for the limit to lift, or choose another model with -m.",
    "redirect": "rx follows no redirect: if you trust that address, give it as --base-url.",
    "refusal": "Reword the goal, or choose another model with -m.",
    "signature": "Its earlier reasoning no longer counts. Choose another model with -m.",
    "too_large": "Try again, or choose another model with -m.",
}


def cause(failure: Failure, spec: Spec, endpoint: Endpoint) -> str:
    server = "the server" if spec.provider == COMPATIBLE else spec.provider
    server = "the embedded engine" if spec.provider == EMBEDDED else f"{server} at {spec.base_url}"
    message = presentable(failure.message, endpoint.secrets)
    if failure.kind in ("connection", "certificate"):
        return f"Cannot reach {server}: {message}"
    status = f" (HTTP {failure.status})" if failure.status else ""
    return f"The request to {server} failed{status}: {message}"


def next_step(failure: Failure, spec: Spec) -> str:
    provider = provider_of(spec)
    match failure.kind:
        case "auth" if spec.key_env:
            return f"Set a valid key in {spec.key_env}."
        case "auth" if provider.like and not provider.key_env:
            return f"Name its key's variable as `key_env` under [providers.{provider.name}]."
        case "auth" if provider.has_own_key:
            flags = f"-m {spec.provider}:{spec.name} --base-url {spec.base_url}"
            return f"To send {provider.key_env} there, add {flags}."
        case "auth":
            return "Set the key in RX_API_KEY, and name the server with --base-url."
        case "connection" if provider.like and not follows_config(provider, spec.base_url):
            return "Start the server, or correct --base-url."
        case "connection":
            return provider.start_hint
        case "not_found" if provider.kind == OLLAMA:
            return f"Fetch the model with `ollama pull {spec.name}`, or choose another with -m."
        case "not_found" if provider.wire == "responses" and spec.name not in failure.message:
            return "If the server speaks only Chat Completions, give -m NAME with no provider."
        case "not_found":
            return f"Check the model's name ({spec.name}) in -m, and the address in --base-url."
        case "overflow" if provider.kind in (EMBEDDED, OLLAMA):
            return "Raise --context-window, or choose a model with a larger window with -m."
        case "overflow" if provider.kind == LLAMACPP:
            return "Restart llama-server with a larger --ctx-size, or choose another model with -m."
        case "overflow" if provider.kind == LMSTUDIO:
            return "Load the model with a larger context length, or choose another with -m."
        case "overflow":
            return "Choose a model with a larger context window with -m."
    return _NEXT_STEPS.get(failure.kind, "Check the server's log or status, and try again later.")


def explain(failure: Failure, spec: Spec, endpoint: Endpoint) -> str:
    return f"{cause(failure, spec, endpoint)}\n{next_step(failure, spec)}"

"""`rx model list`, `pull` and `info`."""

import shlex
import sys

import click

from rx.app.config.layers import Config, load_config
from rx.app.options import Options, resolve_folder, text
from rx.app.setup.browsing import all_models, describe_model, models_of
from rx.app.setup.pulling import pull_model
from rx.app.setup.sources import is_embedded, usual_choice
from rx.cli.arguments import json_option, read_with
from rx.cli.output import models as show
from rx.cli.output.screen import out, say
from rx.cli.output.tables import print_json
from rx.core.errors import UsageError
from rx.models.choice import ModelChoice
from rx.models.inventory.catalogue import CATALOGUE, entry_named
from rx.models.inventory.hardware import detect
from rx.models.progress import human_size
from rx.models.providers import COMPATIBLE, provider_named

_name = click.argument("name", required=False, callback=read_with(text))
_base_url = click.option(
    "--base-url", metavar="URL", callback=read_with(text), help="The model's server."
)


def _config() -> Config:
    return load_config(resolve_folder(None), say)


def _choice(name: str | None, base_url: str | None, config: Config) -> ModelChoice | None:
    """RX_BASE_URL says nothing about the embedded engine's models, or the catalogue's."""
    plain = ModelChoice(name, base_url)
    if is_embedded(plain) or (name and entry_named(name) and not base_url):
        return plain
    return usual_choice(Options(model=name, base_url=base_url), config)


@click.group(invoke_without_command=True)
@click.pass_context
def model(ctx: click.Context) -> None:
    """List, download and describe models."""
    if ctx.invoked_subcommand is None:
        out.line(ctx.get_help())


@model.command("list")
@click.argument("provider", required=False, callback=read_with(text))
@_base_url
@click.option("--catalogue", "--catalog", is_flag=True, help="Open models to download instead.")
@json_option
def list_(provider: str | None, base_url: str | None, catalogue: bool, as_json: bool) -> None:
    """List the models at hand, or all of one PROVIDER's.

    A cloud is asked only if it is named here or in the config.
    """
    out.on_gone = sys.exit
    if catalogue:
        if provider or base_url:
            raise UsageError("The catalogue belongs to no provider. Give --catalogue alone.")
        _list_catalogue(as_json)
        return
    config = _config()
    name = provider_named(provider.removesuffix(":")).name if provider else None
    if name == COMPATIBLE and not base_url:
        raise UsageError("Name that server with --base-url.")
    if base_url:
        models = models_of(ModelChoice(None if name == COMPATIBLE else name, base_url))
    elif name:
        models = models_of(_choice(name, None, config) or ModelChoice(name))
    else:
        models = all_models(config, say)
    if as_json:
        for found in models:
            print_json(show.offered_json(found))
    elif models:
        show.print_offered(models)
    else:
        say("No model is at hand. `rx model list --catalogue` suggests some, and `rx init` one.")


def _list_catalogue(as_json: bool) -> None:
    hardware, entries = detect(), sorted(CATALOGUE, key=lambda entry: entry.builds[0].size)
    if as_json:
        for entry in entries:
            print_json(show.entry_json(entry, hardware))
    else:
        show.print_catalogue(entries, hardware)


@model.command()
@_name
@_base_url
@click.option("--insecure", is_flag=True, help="Let Ollama use a registry without TLS.")
@json_option
def pull(name: str | None, base_url: str | None, insecure: bool, as_json: bool) -> None:
    """Download a model. An interrupted download resumes.

    NAME is ollama:NAME, local:OWNER/REPO[:QUANT] or a name from the catalogue. Without it: the
    configured model, else the one that `rx init` recommends.
    """
    try:
        pulled = pull_model(Options(model=name, base_url=base_url), _config(), insecure, say)
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from here.")
        raise
    if as_json:
        print_json(pulled._asdict())
        return
    size = f" ({human_size(pulled.size)})" if pulled.size else ""
    flags = ["-m", pulled.model, *(["--base-url", pulled.base_url] if pulled.base_url else [])]
    out.line(out.paint(f"{pulled.model} is ready{size}."))
    out.line(out.paint(f'Use it with: rx "GOAL" {shlex.join(flags)}', "dim"))


@model.command()
@_name
@_base_url
@json_option
def info(name: str | None, base_url: str | None, as_json: bool) -> None:
    """Describe a model: its size, window, tool calls and builds.

    NAME is as for -m, or a name from the catalogue. Without it: the configured model.
    """
    choice = _choice(name, base_url, _config())
    if choice is None:
        raise UsageError("No one model is configured. Name one: `rx model list` shows them.")
    found, hardware = describe_model(choice, say), detect()
    if as_json:
        print_json(show.description_json(found, hardware))
    else:
        show.print_description(found, hardware)

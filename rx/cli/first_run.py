"""On a terminal, the first run offers the models that it finds, and saves the choice."""

import click

from rx.app.options import Options
from rx.app.setup.saving import save_model
from rx.cli.output.screen import err, say
from rx.core.errors import UsageError
from rx.models.discovery import offers


def ask_for_model(options: Options) -> Options:
    found = offers()
    if not found:
        return options
    err.line("Which model should rx use?")
    for number, offer in enumerate(found, 1):
        err.line(f"  {err.paint(str(number), 'bold')}  {err.paint(offer.label)}")
    # Enter alone never sends anything to a cloud.
    default = next((n for n, o in enumerate(found, 1) if o.base_url or o.model == "local"), None)
    kind = click.IntRange(1, len(found))
    chosen = found[click.prompt("Number", default=default, type=kind, err=True) - 1]
    try:
        path = save_model(chosen.model, chosen.base_url)
        say(f"Saved in {path}. -m chooses another for one goal.")
    except UsageError as error:
        say(f"The choice holds for this goal only. {error}")
    return options._replace(model=chosen.model, base_url=chosen.base_url)

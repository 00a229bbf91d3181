"""`rx completion`. The scripts ask `rx _complete` at each Tab, so they never go out of date."""

from pathlib import Path

import click

from rx.cli.output.screen import out


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="bash|zsh|fish")
def completion(shell: str) -> None:
    """Print the script that completes commands, options and goal IDs in a shell.

    \b
      eval "$(rx completion bash)"    # in ~/.bashrc
      eval "$(rx completion zsh)"     # in ~/.zshrc, after compinit
      rx completion fish | source     # in ~/.config/fish/config.fish
    """
    out.raw(Path(__file__).with_name(f"rx.{shell}").read_bytes())

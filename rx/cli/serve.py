"""`rx serve`."""

import ipaddress
import os
import re
import secrets
from typing import Any

import click

from rx.app.options import options_of, read_option
from rx.cli.extras import needing
from rx.cli.goal_options import goal_options
from rx.cli.output.screen import masker, out, say
from rx.core.errors import UsageError
from rx.host.secrets import declare_secret

TOKEN = "RX_SERVE_TOKEN"
_GUESSABLE = 16
_PACKAGES = ("fastapi", "starlette", "uvicorn", "websockets")


@click.command(params=[*goal_options("workspace", "attach", "detach", "json", "quiet")])
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8740,
    help="The port to listen on; 0 takes a free one. Default: 8740.",
)
@click.option(
    "-C",
    "--workspace",
    "served",
    metavar="DIR",
    multiple=True,
    help="A folder to serve. Repeatable. Default: this one.",
)
@click.option(
    "--max-goals",
    metavar="N",
    type=click.IntRange(1, 1000),
    default=4,
    help="Queue new goals while N run. Default: 4.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    help="The address to listen on. Default: 127.0.0.1.",
)
@click.option(
    "--allow-host",
    metavar="NAME",
    multiple=True,
    help="Answer to this name too, as behind a proxy. Repeatable.",
)
@click.option(
    "--client-checks",
    is_flag=True,
    help="Let a request name any check, not just one that the policy lets run unasked.",
)
def serve(
    port: int,
    served: tuple[str, ...],
    max_goals: int,
    host: str,
    allow_host: tuple[str, ...],
    client_checks: bool,
    **flags: Any,
) -> None:
    """Serve goals to a browser, an OpenAI client or your own program.

    Every request needs the token in RX_SERVE_TOKEN, or else the one in the link that is printed.
    The options of a goal apply to each that it starts, and no request can loosen them. Goals run
    in processes of their own, and outlive the server.

    \b
      rx serve -C ~/project --check "pytest -q"
    """
    options, names = options_of(flags), [_host_name(name) for name in allow_host]
    served = tuple(read_option("workspace", folder, "-C") for folder in served)
    with needing("server", _PACKAGES, "`rx serve` needs the extra `server`."):
        import websockets  # noqa: F401 (uvicorn would look for it only once it runs)

        from rx.server import listening
    from rx.app.serving.folders import Folders
    from rx.app.serving.office import Office
    from rx.server.context import Context
    from rx.server.guard import Admission

    token, is_generated = _token()
    folders = Folders(options, served, say, any_check=client_checks)
    listener = listening.open_port(host, port)
    context = Context(Office(folders, max_goals, say), say)
    bound, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
    shown = "localhost" if bound.is_unspecified else f"[{bound}]" if bound.version == 6 else bound

    def announce() -> None:
        if not bound.is_loopback:
            say("Other machines can reach this port, and it has no TLS. Put a proxy before it.")
            if len(token) < _GUESSABLE:
                say(f"{TOKEN} is short enough to guess. Use `openssl rand -hex 24`.")
        out.line(out.paint(f"Serving {', '.join(folders.rights)}"))
        out.line(f"http://{shown}:{port}/" + f"?token={token}" * is_generated)

    admission = Admission(token, [*names, host.lower()], any_address=not bound.is_loopback)
    listening.serve(listener, context, admission, announce)


def _token() -> tuple[str, bool]:
    given = os.environ.get(TOKEN, "").strip()
    if given and not re.fullmatch("[!-~]{1,1024}", given):
        raise UsageError(f"{TOKEN} can't be sent in a header. Use ASCII, with no space.")
    # In the environment it is masked wherever a goal comes across it, and kept from commands.
    os.environ[TOKEN] = token = given or secrets.token_urlsafe(24)
    declare_secret(TOKEN)
    masker.cache_clear()
    return token, not given


def _host_name(given: str) -> str:
    if not (found := re.fullmatch(r"([a-z0-9._-]+?)\.?(?::[0-9]+)?", given.lower())):
        raise UsageError(f"--allow-host takes a name such as rx.example.com, not {given!r:.100}.")
    return found[1]

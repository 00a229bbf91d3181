"""Finds the command that the arguments name, and turns every fault into a message and a code."""

import os
import re
import sys
from importlib import import_module
from itertools import takewhile

import click

from rx import __version__
from rx.cli.output.screen import complain, out
from rx.core.errors import RxError, UsageError

# Each command's module and summary, so that neither `--help` nor one command imports the rest.
COMMANDS = {
    "run": ("run", "Work on a goal until it is met. `run` can be left out."),
    "resume": ("run", "Go on with a goal, after a crash, a stop or its end."),
    "ask": ("ask", "Answer a question about the workspace, without changing it."),
    "chat": ("chat", "Talk to rx: ask, start goals, follow and steer them."),
    "ls": ("look", "List goals."),
    "show": ("show", "Show a goal's state, settings and result."),
    "log": ("look", "Print a goal's steps, or follow them with -f."),
    "wait": ("look", "Wait for a goal to stop, and exit as it did."),
    "say": ("steer", "Give a goal's model a message at its next step."),
    "stop": ("steer", "Stop a goal and its running command."),
    "approve": ("approve", "Let a goal's waiting call run."),
    "deny": ("approve", "Refuse a goal's waiting call."),
    "trust": ("approve", "Trust this workspace's rx.toml."),
    "diff": ("diff", "Print what a goal changed, or compare two goals."),
    "undo": ("undo", "Put the files back as they were before a goal, or after a step."),
    "redo": ("undo", "Take an undo back."),
    "fork": ("fork", "Start a new goal from a step of another."),
    "apply": ("undo", "Bring an isolated goal's or a fork's changes over."),
    "replay": ("replay", "Prove that a log's decisions follow from its events."),
    "trace": ("trace", "Show where a goal's time and money went, or export goals."),
    "stats": ("stats", "Sum up success, latency, tokens, cost and energy."),
    "feedback": ("feedback", "Rate a goal's work, or have a model judge it."),
    "rm": ("remove", "Remove goals."),
    "gc": ("remove", "Free disk space, and remove old goals."),
    "flow": ("flow", "List, check and run flows: goals in stages."),
    "tools": ("tools", "List the tools that a goal can be given, or print one's contract."),
    "memory": ("memory", "Index your documents and code, and search them with past goals."),
    "init": ("init", "Find a model that fits this machine, and write a config."),
    "doctor": ("doctor", "Check the config, the store, the sandbox and the models."),
    "model": ("model", "List, download and describe models."),
    "bench": ("bench", "Measure how many goals a model solves, and how fast it answers."),
    "serve": ("serve", "Serve goals to a browser, an OpenAI client or your own program."),
    "worker": ("worker", "Run the tools of goals that are started on another machine."),
    "mcp": ("mcp", "Serve rx to an MCP client, over standard input and output."),
}
_SYNONYMS = {"status": "show", "list": "ls", "ps": "ls", "continue": "resume", "kill": "stop"}
_SYNONYMS |= {"cancel": "stop", "delete": "rm", "remove": "rm", "version": "--version"}
# Chinese, Japanese and Thai put no spaces into a sentence.
_ONE_WORD = re.compile(r"[^\s\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff]+")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


def _load(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"rx.cli.{COMMANDS[name][0]}"), name)
    return command


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    options_metavar='"GOAL" [OPTIONS] |',
    epilog="`rx run --help` lists the options of a goal.",
)
@click.version_option(__version__, message="rx %(version)s")
def cli() -> None:
    """Hand a goal to a model, and walk away.

    \b
      rx "make the tests pass" --check "pytest -q"
      rx "explain this crash" --attach error.log -m ollama:qwen3
      rx resume --last "now add a test for it"
    """


def run_cli(arguments: list[str]) -> int:
    try:
        arguments = _with_command(arguments)
        if {"-h", "--help", "--version"}.isdisjoint(arguments):
            sys.stdout = sys.stderr  # rx writes to the descriptor, so this is for a plugin's print
        code = cli.main(arguments, prog_name="rx", standalone_mode=False)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "rx"
        complain(f"{error.format_message()} See `{command} --help`.")
        return UsageError.exit_code
    except click.Abort:
        return 130
    except Exception as error:
        if os.environ.get("RX_DEBUG") == "1":
            import traceback

            traceback.print_exc()
        if isinstance(error, RxError):
            complain(str(error))
            return error.exit_code
        complain(f"Something unexpected went wrong: {error!r:.300}. RX_DEBUG=1 shows where.")
        return 1
    if out.fault:
        complain(f"The output is incomplete: {out.fault}. `rx log` prints a goal's steps again.")
    return int(code or bool(out.fault))


def _with_command(arguments: list[str]) -> list[str]:
    """Put the command first, wherever it stands among the options; `run` if there is none."""
    if not arguments:
        return ["--help"]
    if arguments[0] in COMMANDS or arguments[0] in ("-h", "--help", "--version"):
        return arguments
    if arguments[0] == "help" and set(arguments[1:]) <= COMMANDS.keys():
        return [*arguments[1:], "--help"]
    index = _first_positional(arguments)
    word = "" if index is None else arguments[index]
    if index is not None and word in COMMANDS:
        return [word, *arguments[:index], *arguments[index + 1 :]]
    if word != "-" and _ONE_WORD.fullmatch(word):
        import shlex
        from difflib import get_close_matches

        nearest = get_close_matches(word, [*COMMANDS, *_SYNONYMS], n=1, cutoff=0)[0]
        nearest = _SYNONYMS.get(nearest, nearest)
        words = takewhile(lambda argument: argument[:1] != "-", arguments[index:])
        raise UsageError(
            f"{word!r} is no command; the nearest is `rx {nearest}`. "
            f"If it is a goal, write: rx run {shlex.quote(' '.join(words))}"
        )
    return ["run", *arguments]


def _first_positional(arguments: list[str]) -> int | None:
    options = [option for option in _load("run").params if isinstance(option, click.Option)]
    flags = {name for option in options if option.is_flag for name in option.opts}
    takes_value = {name for option in options for name in option.opts} - flags
    is_value = False
    for index, argument in enumerate(arguments):
        if not is_value and (argument == "-" or not argument.startswith("-")):
            return index
        if not is_value and argument == "--":
            return None
        # In a cluster such as -qm, the last letter may take the next argument.
        cluster = argument[1:2] != "-" and all(f"-{c}" in flags for c in argument[1:-1])
        is_value = not is_value and (f"-{argument[-1]}" if cluster else argument) in takes_value
    return None

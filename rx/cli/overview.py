"""Every command, in its group. `rx --help` prints this without importing anything else."""

import os

# Each command's module and summary, so that neither a list nor one command imports the rest.
GROUPS = {
    "Start a goal": {
        "run": ("run", "Work on a goal until it is met. `run` can be left out."),
        "ask": ("ask", "Answer a question about the workspace, without changing it."),
        "chat": ("chat", "Talk to rx: ask, start goals, follow and steer them."),
        "flow": ("flow", "List, check and run flows: goals in stages."),
    },
    "Watch it": {
        "ls": ("ls", "List goals."),
        "show": ("show", "Show a goal's state, settings and result."),
        "log": ("look", "Print a goal's steps, or follow them with -f."),
        "wait": ("look", "Wait for a goal to stop, and exit as it did."),
    },
    "Steer it": {
        "resume": ("run", "Go on with a goal, after a crash, a stop or its end."),
        "say": ("steer", "Give a goal's model a message at its next step."),
        "stop": ("steer", "Stop a goal and its running command."),
        "approve": ("approve", "Let a goal's waiting call run."),
        "deny": ("approve", "Refuse a goal's waiting call."),
    },
    "Review its changes": {
        "diff": ("diff", "Print what a goal changed, or compare two goals."),
        "undo": ("undo", "Put the files back as they were before a goal, or after a step."),
        "redo": ("undo", "Take an undo back."),
        "fork": ("fork", "Start a new goal from a step of another."),
        "apply": ("undo", "Bring an isolated goal's or a fork's changes over."),
    },
    "Measure": {
        "trace": ("trace", "Show where a goal's time and money went, or export goals."),
        "stats": ("stats", "Sum up success, latency, tokens, cost and energy."),
        "feedback": ("feedback", "Rate a goal's work, or have a model judge it."),
        "replay": ("replay", "Prove that a log's decisions follow from its events."),
        "bench": ("bench", "Measure how many goals a model solves, and how fast it answers."),
    },
    "Set up": {
        "init": ("init", "Find a model that fits this machine, and write a config."),
        "doctor": ("doctor", "Check the config, the store, the sandbox and the models."),
        "model": ("model", "List, download and describe models."),
        "tools": ("tools", "List the tools that a goal can be given, or print one's contract."),
        "memory": ("memory", "Index your documents and code, and search them with past goals."),
        "trust": ("approve", "Trust this workspace's rx.toml."),
        "completion": ("completion", "Print the script that completes rx in bash, zsh or fish."),
    },
    "Serve": {
        "serve": ("serve", "Serve goals to a browser, an OpenAI client or your own program."),
        "mcp": ("mcp", "Serve rx to an MCP client, over standard input and output."),
        "worker": ("worker", "Run the tools of goals that are started on another machine."),
    },
    "Clean up": {
        "rm": ("remove", "Remove goals."),
        "gc": ("remove", "Free disk space, and remove old goals."),
    },
    "Get help": {
        "help": ("help", "Say what each command does, or show one's options."),
    },
}
COMMANDS = {name: row for group in GROUPS.values() for name, row in group.items()}
_OPENING = """\
rx hands a goal to a model, which works in this folder until the goal is met.

  rx "make the tests pass" --check "pytest -q"    # done once the check passes
  rx "port it to asyncio" -m ollama:qwen3         # choose the model
  git diff | rx ask "review this" --attach -      # ask; no file changes
  rx resume                                       # go on after a crash or stop
  rx undo                                         # put the files back

Usage: rx "GOAL" [OPTIONS] | rx COMMAND [ARGS] | rx --version
"""
_CLOSING = """
`rx help` says what each command does, and `rx COMMAND --help` how to use it.
`rx run --help` lists the options of a goal."""


def overview() -> str:
    rows = [f"  {title + ':':<21}{'  '.join(group)}" for title, group in GROUPS.items()]
    return "\n".join([_OPENING, *rows, _CLOSING])


def print_overview() -> int:
    try:
        os.write(1, f"{overview()}\n".encode())
    except OSError:
        return 1
    return 0

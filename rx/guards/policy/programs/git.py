"""git: what sends commits away, what discards work, and what makes git run other commands."""

import os
import re

from rx.guards.policy.findings import UNKNOWN, WRITES, Argv, joined, opaque, risky
from rx.guards.policy.invocation import Invocation, Judge, Options, read_options
from rx.guards.policy.rules import git as rules

_VALUED = ("-m", "--message", "-e", "--exclude", "-x", "--exec", "--source", "-o", "--push-option")


def is_subcommand(name: str) -> bool:
    return name in rules.WRITES or name in rules.SENDS or name in rules.DISCARDS


def _git(call: Invocation) -> None:
    leading = read_options(call.args, rules.VALUED, stop=True)
    call.scope = call.within(leading.get("-C"))
    if leading.has("-C"):
        call.part.folder = " or ".join(sorted(map(call.places.relative, call.scope.folders)))
    settings = {k.lower(): v for k, _, v in (s.partition("=") for s in leading.get("-c"))}
    for name, value in settings.items():
        if name.endswith(rules.SETTINGS_RUN):
            call.shell(value.removeprefix("!"))
    if not leading.operands:
        return
    name, args = leading.operands[0], tuple(leading.operands[1:])
    if alias := settings.get(f"alias.{name.lower()}"):
        code = alias[1:] if alias.startswith("!") else f"git {alias}"
        call.shell(f'{code} "$@"', call.scope.with_arguments(args))
        return
    plain = set(leading.values) <= {"-C", "--no-pager", "-P"}
    if plain and call.part.argv[0] == "git":
        call.part.aliases.append(("git", name, *args))
    call.part.harmless_unconfined = plain and _is_harmless_unconfined(name, args)
    if args != ("--help",) and args != ("-h",):
        _judge_subcommand(call, name, args, plain)


def _is_harmless_unconfined(name: str, args: Argv) -> bool:
    known = all(
        a in rules.HARMLESS_OPTIONS or a[1:].isdigit() or a in ("HEAD", "-sb") for a in args
    )
    return name in rules.HARMLESS_UNCONFINED and known


def _judge_subcommand(call: Invocation, name: str, args: Argv, plain: bool) -> None:
    if name in rules.READS and name != "ls-remote":
        if args == ("--show-toplevel",):
            call.output = f"{call.places.workspace}\n"
        return
    options = read_options(args, _VALUED if name != "clean" else ("-e", "--exclude"))
    phrase = " ".join((name, *options.operands[:1]))
    if why := rules.SENDS.get(phrase) or rules.SENDS.get(name):
        _send(call, name, options, why, plain)
        return
    call.flag(WRITES)
    triggers, why = rules.DISCARDS.get(phrase) or rules.DISCARDS.get(name) or ("", "")
    if why and (not triggers or options.has(triggers)):
        call.risky(why)
    elif name in _SUBCOMMANDS:
        _SUBCOMMANDS[name](call, args, options)
    elif name not in rules.WRITES:
        call.flag(opaque("has a subcommand that the gate doesn't know, which may be an alias"))


def _send(call: Invocation, name: str, options: Options, why: str, plain: bool) -> None:
    operands = options.operands
    # With these, the push would run a command of the model's choosing outside the sandbox.
    lifts = (
        plain and not options.has("--receive-pack --exec") and not any("::" in o for o in operands)
    )
    rule = ""
    if name == "push":
        if options.has(rules.DESTRUCTIVE_PUSH) or any(o.startswith(("+", ":")) for o in operands):
            why = "pushes to a remote, overwriting or deleting what is there"
        elif lifts:
            kept = [option for option in options.values if option not in rules.PLAIN_PUSH_OPTIONS]
            valueless = not any(value for values in options.values.values() for value in values)
            rule = joined(("git", "push", *kept, *operands)) if valueless else ""
    if not lifts and call.places.sandboxed:
        why += " (with these options it stays in the sandbox)"
    call.flag(risky(why, lifts=lifts, rule=rule))


def _checkout(call: Invocation, args: Argv, options: Options) -> None:
    if options.has("-b -B --orphan --ours --theirs -t --track --detach"):
        return
    paths = [path for given in options.operands for path in call.paths(given)]
    names_files = (
        "--" in args[:-1] or len(options.operands) > 1 or options.has("--pathspec-from-file")
    )
    if names_files or any(_is_pathspec(call, path) for path in paths):
        call.risky("discards uncommitted changes to files")


def _is_pathspec(call: Invocation, path: str) -> bool:
    if path.endswith(("/.", "/..", "/")) or "*" in path:
        return True
    if not call.places.local:
        return re.search(r"\.[a-z]{1,4}$", path) is not None
    # git takes the branch where a folder has the same name.
    branch = f"{call.places.workspace}/.git/refs/heads/{call.places.relative(path)}"
    return os.path.lexists(path) and not os.path.isfile(branch)


def _restore(call: Invocation, args: Argv, options: Options) -> None:
    if options.has("-W --worktree") or not options.has("-S --staged --ours --theirs"):
        call.risky("discards uncommitted changes to files")


def _clean(call: Invocation, args: Argv, options: Options) -> None:
    if not options.has("-n --dry-run") or "--no-dry-run" in args:
        ignored = " and ignored" * options.has("-x -X")
        call.risky(f"deletes untracked{ignored} files, which git can't bring back")


def _branch(call: Invocation, args: Argv, options: Options) -> None:
    if options.has("-d --delete") and options.has("-f --force"):
        call.risky(rules.DISCARDS["branch"][1])


def _rm(call: Invocation, args: Argv, options: Options) -> None:
    if options.has("-f --force") and not options.has("--cached -n"):
        for given in options.operands:
            call.deletes(given, recursive=False)


def _config(call: Invocation, args: Argv, options: Options) -> None:
    operands = read_options(args, ("-f", "--file", "--type")).operands
    operands = operands[1:] if operands[:1] == ["set"] else operands
    if len(operands) < 2 or operands[0] == "get" or options.has("--get --get-all --unset"):
        return
    setting = operands[0].lower()
    if setting.startswith("alias."):
        value = operands[1]
        call.shell(value[1:] if value.startswith("!") else f"git {value}")
    runs = setting.endswith(rules.SETTINGS_RUN + rules.SETTINGS_REDIRECTING) or UNKNOWN in setting
    if (runs and operands[1] not in rules.INERT_VALUES) or operands[1].startswith("!"):
        call.risky(f"sets {operands[0]}, which decides what git later runs or where it pushes")
    if options.has("--global --system"):
        call.writes(f"{call.places.home}/.gitconfig")


def _remote(call: Invocation, args: Argv, options: Options) -> None:
    if options.operands[:1] == ["set-url"]:
        call.risky("changes where later pushes go")


def _fetch(call: Invocation, args: Argv, options: Options) -> None:
    if any(re.match(r"ssh://|[\w.-]+@[\w.-]+:", operand) for operand in options.operands):
        runs_code = options.has("-c --config -u --upload-pack --template")
        lifts = not runs_code and call.args[0] in ("clone", "fetch", "pull", "ls-remote")
        call.risky("uses the user's SSH key", lifts=lifts, repeatable=True)
    operands = read_options(args, ("-b", "--branch", "--depth", "-c", "--filter")).operands
    if "clone" in call.args and len(operands) > 1:
        call.writes(operands[-1])
        call.walker.made.update(call.real_paths(operands[-1]))


def _rebase(call: Invocation, args: Argv, options: Options) -> None:
    for code in options.get("-x --exec"):
        call.shell(code)


def _run_in_each(call: Invocation, args: Argv, options: Options) -> None:
    for verb in {"foreach", "run"} & set(options.operands[:1]):
        argv = read_options(args[args.index(verb) + 1 :], stop=True).operands
        if len(argv) == 1:
            call.shell(argv[0])
        elif argv:
            call.start(tuple(argv))


_SUBCOMMANDS = {
    **dict.fromkeys(("clone", "fetch", "pull", "ls-remote"), _fetch),
    **dict.fromkeys(("submodule", "bisect"), _run_in_each),
    **dict.fromkeys(("rebase", "difftool"), _rebase),
    "checkout": _checkout,
    "restore": _restore,
    "clean": _clean,
    "branch": _branch,
    "rm": _rm,
    "config": _config,
    "remote": _remote,
}

JUDGES: dict[str, Judge] = {"git": _git}

"""Programs that delete, move or write the files that they name."""

import os

from rx.guards.policy.findings import DOWNLOADED, UNKNOWN, WRITES, Argv
from rx.guards.policy.invocation import Invocation, Judge, read_options
from rx.guards.policy.rules.paths import SYSTEM_FOLDERS
from rx.host.paths import within

_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_NAMES = ("-name", "-iname", "-path", "-ipath", "-wholename")


def _rm(call: Invocation) -> None:
    options = read_options(call.args, ("-n", "-s") if call.name == "shred" else ())
    recursive = options.has("-r -R --recursive") or call.name == "rimraf"
    call.output = ""
    for given in filter(None, options.operands):
        call.deletes(given, recursive=recursive)
        call.walker.made.difference_update(call.real_paths(given) if call.walker.made else ())


def _copy(call: Invocation) -> None:
    options = read_options(call.args, ("-t", "--target-directory", "-S", "-m", "-o", "-g"))
    sources, targets = options.operands, options.get("-t --target-directory")
    if not targets:
        sources, targets = sources[:-1], sources[-1:]
    content = DOWNLOADED if any(map(call.is_download, sources)) else ""
    replaces = not options.has("-n --no-clobber -i -b --backup")
    for target in targets:
        call.writes(target, replaces=replaces, content=content)
        if target.endswith(("/", ".", ".git")):
            for source in sources:
                inside = os.path.join(target, os.path.basename(source))
                call.writes(inside, replaces=replaces, content=content)
    for source in sources if call.name == "mv" else ():
        _move_away(call, source, targets[0])


def _move_away(call: Invocation, source: str, target: str) -> None:
    places = call.places
    stays = all(places.in_workspace(path) for path in call.real_paths(target))
    whole = any(within(places.workspace, path) for path in call.real_paths(source))
    if UNKNOWN not in source + target and (whole or not stays):
        call.deletes(source, recursive=True)
    else:
        call.writes(source)


def _touch(call: Invocation) -> None:
    options = read_options(call.args, ("-m", "-s", "-d", "-r", "-t") if call.name != "tee" else ())
    replaces = call.name == "truncate" or (call.name == "tee" and not options.has("-a --append"))
    for given in options.operands:
        call.writes(given, replaces=replaces, content=call.stdin)
        if call.name == "mkdir":
            call.walker.made.update(call.real_paths(given))
    call.output = call.stdin if call.name == "tee" else ""


def _change_mode(call: Invocation) -> None:
    options = read_options(call.args)
    takes_away = any(arg[:1] == "-" and set(arg[1:]) <= set("rwx") for arg in call.args)
    for given in options.operands[0 if takes_away else 1 :]:
        for path in call.real_paths(given.removesuffix("*") or "."):
            if options.has("-R --recursive") and (
                path in SYSTEM_FOLDERS or path == call.places.home
            ):
                call.forbid(f"changes who may use everything in {path}")
            # The sandbox doesn't stop a change of mode or owner.
            elif UNKNOWN not in path and not call.places.is_writable(path):
                call.risky(f"changes who may use {path}, outside the workspace")
        call.writes(given)


def _sed(call: Invocation) -> None:
    options = read_options(call.args, ("-e", "-f", "--expression", "--file"))
    if options.has("-i --in-place"):
        call.flag(WRITES)
        for given in options.operands[0 if options.has("-e -f --expression --file") else 1 :]:
            call.writes(given)


def _dd(call: Invocation) -> None:
    for arg in call.args:
        if arg.startswith("of="):
            call.writes(call.places.expand_home(arg[3:]), replaces=True, content=call.stdin)


def _with_output_option(names: str) -> Judge:
    def judge(call: Invocation) -> None:
        options = read_options(call.args, names.split())
        creates = call.name == "tar" and (
            options.has("-c --create") or (call.args[:1] and call.args[0].startswith("c"))
        )
        for given in [] if creates else options.get(names):
            call.writes(given)

    return judge


def _find(call: Invocation) -> None:
    args = list(call.args)
    while args and args[0] in ("-H", "-L", "-P", "-E"):
        del args[0]
    count = next((i for i, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), len(args))
    tests, commands = _split_find(args[count:])
    found = [
        os.path.join(root, glob) for root in args[:count] or ["."] for glob in _find_globs(tests)
    ]
    if "-empty" in tests and "-o" not in tests and "!" not in tests and "-not" not in tests:
        found = [os.path.join(root, "**/empty.tmp") for root in args[:count] or ["."]]
    for path in found:
        if "-delete" in tests:
            call.deletes(path, recursive=True)
        for argv in commands:
            call.start(tuple(arg.replace("{}", path) for arg in argv), stdin="")
    call.output = UNKNOWN if commands or "-printf" in tests else "".join(f"{p}\n" for p in found)


def _split_find(args: list[str]) -> tuple[list[str], list[Argv]]:
    tests: list[str] = []
    commands: list[Argv] = []
    rest = iter(args)
    for arg in rest:
        tests.append(arg)
        if arg in _FIND_RUNS:
            argv: list[str] = []
            for word in rest:
                if word == ";" or (word == "+" and argv[-1:] == ["{}"]):
                    break
                argv.append(word)
            commands += [tuple(argv)] if argv else []
    return tests, commands


def _find_globs(tests: list[str]) -> list[str]:
    """Globs that cover at least what the tests select."""
    globs: list[str] = []
    branch: list[str] = []
    negated = acted = False
    padded = ["", *tests, "-o", ""]
    for before, test, after in zip(padded, padded[1:], padded[2:], strict=False):
        negated |= test == "(" and before in ("!", "-not")
        if test in _FIND_NAMES and before not in ("!", "-not") and not negated and not acted:
            branch.append(after.rstrip("/*").rpartition("/")[2] if "path" in test else after)
        elif test == "-delete" or test in _FIND_RUNS:
            acted = not branch  # a test after the action comes too late
        elif test in ("-o", "-or", ","):
            globs += [] if before == "-prune" and after else branch[:1] or ["*"]
            branch, acted = [], False
    return [f"**/{glob or '*'}" for glob in dict.fromkeys(globs)] or ["**/*"]


JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("rm", "unlink", "shred", "rimraf", "trash"), _rm),
    **dict.fromkeys(("cp", "mv", "ln", "install"), _copy),
    **dict.fromkeys(("touch", "mkdir", "rmdir", "tee", "truncate"), _touch),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _change_mode),
    "sed": _sed,
    "dd": _dd,
    "find": _find,
    "tar": _with_output_option("-C --directory"),
    "unzip": _with_output_option("-d"),
    "sort": _with_output_option("-o --output"),
}

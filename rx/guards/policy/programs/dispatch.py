"""Finds the judges of a program by its name."""

import os

from rx.guards.policy.findings import DOWNLOADED, UNKNOWN, WRITES, opaque, risky
from rx.guards.policy.invocation import RUNS_DOWNLOAD, Invocation, Judge, read_options
from rx.guards.policy.programs import builtins, code, files, git, network, system, tables, wrappers
from rx.guards.policy.rules import shell as rules
from rx.guards.policy.rules.paths import SYSTEM_PROGRAM_FOLDERS
from rx.guards.policy.scope import unknown_from

_SCRIPTS = (".sh", ".bash", ".py", ".js", ".rb", ".pl")
_JUDGES: dict[str, Judge] = {
    name: judge
    for family in (builtins, code, files, git, network, system)
    for name, judge in family.JUDGES.items()
}


def judge_program(call: Invocation) -> None:
    part = call.part
    folder = os.path.dirname(part.argv[0])
    is_glob = set(call.name) & set("*?[") and call.name not in ("[", "[[")
    # `./tests/*.sh` can match only scripts, which are judged alike whatever their name.
    if UNKNOWN in call.name or (is_glob and not (folder and call.name.endswith(_SCRIPTS))):
        why = RUNS_DOWNLOAD if DOWNLOADED in call.name else "runs a program that can't be known"
        call.flag(opaque(why))
        return
    call.name = _family(call.name)
    if call.name.startswith("git-") and git.is_subcommand(call.name[4:]):
        call.name, call.args = "git", (call.name[4:], *call.args)
    if call.name != part.argv[0]:
        part.disguises.append((call.name, *call.args))
    if folder and call.is_download(part.argv[0]):
        call.risky(RUNS_DOWNLOAD)
    part.harmless_unconfined = _is_harmless_unconfined(call)
    if call.name in rules.ENVIRONMENT_SETTERS and _sets_environment(call):
        call.output = ""
    if not wrappers.judge_wrapper(call):
        judge = _JUDGES.get(call.name)
        if judge:
            judge(call)
        tables.judge_by_tables(call)
        if not (part.transparent or call.name in rules.READ_ONLY or call.name == "git"):
            call.flag(WRITES)
    if folder and folder not in SYSTEM_PROGRAM_FOLDERS:
        # Whatever its name, a command may have written it.
        note = ", through a program that a command may have written"
        part.findings = [f._replace(why=f.why + note) if f.lifts else f for f in part.findings]
        call.flag(WRITES)
        part.harmless_unconfined = part.repeatable = part.transparent = False
    if call.walker.downloads and any(map(call.is_download, call.args)):
        call.output = unknown_from(call.output, DOWNLOADED)
    if not call.places.sandboxed:
        _judge_unconfined(call)


def _family(name: str) -> str:
    """`python` for `python3.12`, and `vercel` for `vercel@latest`."""
    name = name.partition("@")[0].removesuffix(".exe") or name
    if name.startswith("mkfs"):
        return "mkfs"
    unversioned = name.rstrip("0123456789.")
    return unversioned if unversioned in rules.INTERPRETERS or unversioned == "pip" else name


def _sets_environment(call: Invocation) -> bool:
    subcommands = rules.ENVIRONMENT_SETTERS[call.name].split()
    return not subcommands or any(arg in subcommands for arg in call.args[:1])


def _is_harmless_unconfined(call: Invocation) -> bool:
    if call.name in rules.HARMLESS_FILTERS:
        options = read_options(call.args, ("-n", "-c") if call.name in ("head", "tail") else ())
        opens_files = call.name in ("grep", "wc") and options.has(rules.FILTER_FILE_OPTIONS)
        known = not any(UNKNOWN in arg or "*" in arg for arg in call.args)
        return (
            known and not opens_files and len(options.operands) <= rules.HARMLESS_FILTERS[call.name]
        )
    return call.name in rules.HARMLESS_UNCONFINED


def _judge_unconfined(call: Invocation) -> None:
    """What a sandbox would have contained, for a program with no judge of its own."""
    places = call.places
    at_home = call.scope.folders != {places.workspace} or places.workspace == places.home
    for arg in call.args:
        given = arg.rpartition("=")[2].removeprefix("@")
        for path in call.real_paths(given) if "/" in given or at_home else ():
            call.flag(*places.reading(path))
    if call.part.worst is WRITES and call.name not in files.JUDGES:
        if places.read_only:
            call.flag(risky("may write in a read-only workspace, and no sandbox stops it"))
        for folder in call.scope.folders - {places.workspace}:
            call.flag(*places.writing(folder, "may write in"))

"""Programs that run code: shells, whose code is judged too, and other interpreters."""

import re

from rx.guards.policy.expansion import SUBSTITUTED_FILE
from rx.guards.policy.findings import DOWNLOADED, UNKNOWN, WRITES, opaque
from rx.guards.policy.invocation import FROM_FILE, RUNS_DOWNLOAD, Invocation, Judge, read_options
from rx.guards.policy.rules import shell as rules
from rx.guards.policy.scope import Outcome, Scope

_SHELL_VALUED = ("-o", "-O", "--rcfile", "--init-file")


def _shell(call: Invocation) -> None:
    args = tuple(
        "-" + arg[1:] if arg in ("+o", "+O", "+e", "+x", "+u") else arg for arg in call.args
    )
    options = read_options(args, _SHELL_VALUED, stop=True)
    operands = options.operands
    if "-n" in options.values and "+n" not in args:  # only checks the syntax
        return
    if options.has("-c --command") and operands:
        scope = call.scope.setting("0", operands[1:2] or ["bash"]).with_arguments(operands[2:])
        call.shell(operands[0], scope)
        call.part.transparent = True
        call.part.harmless_unconfined = set(options.values) <= {"-c", "-e", "-u", "-x", "-o"}
    elif options.has("-s") or not operands:
        _script(call, "-", call.scope.with_arguments(operands))
    else:
        _script(call, operands[0], call.scope.with_arguments(operands[1:]))


def _script(call: Invocation, file: str, scope: Scope) -> Outcome | None:
    """Judges a script whose text is in the command. One in a file can't be seen."""
    if file.startswith(SUBSTITUTED_FILE):
        code = file.removeprefix(SUBSTITUTED_FILE)
    elif file in rules.STANDARD_INPUT or file.startswith("/dev/fd/"):
        code = call.stdin
    else:
        code = DOWNLOADED if call.is_download(file) else FROM_FILE
    if code == FROM_FILE:
        call.flag(WRITES)
    elif code.strip() == DOWNLOADED:
        call.flag(opaque(RUNS_DOWNLOAD))
    elif code.strip() == UNKNOWN:
        call.flag(opaque("runs shell code that can't be known"))
    else:
        call.part.transparent = True
        return call.shell(code, scope, "")
    return None


def _source(call: Invocation) -> None:
    operands = read_options(call.args, stop=True).operands
    if operands and (outcome := _script(call, operands[0], call.scope)):
        call.adopt(outcome)


def _eval(call: Invocation) -> None:
    code = " ".join(call.args[1:] if call.args[:1] == ("--",) else call.args)
    if UNKNOWN in code:
        call.flag(opaque(RUNS_DOWNLOAD if DOWNLOADED in code else "runs code that can't be known"))
    call.part.transparent = True
    call.adopt(call.shell(code))


def _trap(call: Invocation) -> None:
    operands = read_options(call.args, stop=True).operands
    if len(operands) > 1 and operands[0] != "-":
        call.walker.defer(operands[0], call.scope)
    call.output = ""


def _alias(call: Invocation) -> None:
    for arg in call.args:
        if "=" in arg:  # it may be used with any arguments
            call.shell(f"{arg.partition('=')[2]} {UNKNOWN}")


def _interpreter(call: Invocation) -> None:
    inline, valued = rules.INTERPRETERS[call.name]
    args = call.args
    if args and args[0].startswith("-m") and args[0] != "-m":
        args = ("-m", args[0][2:], *args[1:])
    if "-m" in valued.split() and (module := _module_position(args)):
        name = args[module].removesuffix(".__main__")
        first_inner = len(call.walker.parts)
        call.start((name, *args[module + 1 :]))
        call.part.transparent = True
        for part in call.walker.parts[first_inner:]:
            part.repeatable = False  # the module may be a file in the workspace
            call.part.harmless_unconfined |= part.lifts
            part.findings.append(WRITES)
        return
    options = read_options(args, f"{inline} {valued}".split(), stop=True)
    code = "".join(options.get(inline))
    file = options.operands[0] if options.operands else "-"
    if code:
        evaluates = DOWNLOADED in call.stdin and re.search(r"\b(exec|eval)\b", code)
        downloaded = bool(evaluates) or code.strip() == DOWNLOADED
    elif file in rules.STANDARD_INPUT:
        downloaded = call.stdin.strip() == DOWNLOADED
    else:
        downloaded = call.is_download(file)
    call.part.repeatable &= not call.stdin
    if downloaded:
        call.risky(RUNS_DOWNLOAD)
    elif call.name == "python" and file.endswith("setup.py") and "upload" in options.operands:
        call.risky("publishes to a registry", lifts=True)
    inline_code = code or call.stdin * (file in rules.STANDARD_INPUT)
    if call.name in ("python", "pypy") and re.search("subprocess|system|popen", inline_code):
        from rx.guards.policy.programs.python import judge_python

        judge_python(call, inline_code)


def _module_position(args: tuple[str, ...]) -> int | None:
    for index, arg in enumerate(args[:-1]):
        if arg == "-c" or not (arg.startswith("-") or (index and args[index - 1] in ("-W", "-X"))):
            return None
        if re.fullmatch(r"-[a-zA-Z]*m", arg):
            return index + 1
    return None


JUDGES: dict[str, Judge] = {
    **dict.fromkeys(rules.SHELLS, _shell),
    **dict.fromkeys(rules.INTERPRETERS, _interpreter),
    "source": _source,
    ".": _source,
    "eval": _eval,
    "trap": _trap,
    "alias": _alias,
}

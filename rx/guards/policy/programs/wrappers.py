"""Programs that start the command in their arguments."""

from rx.guards.policy.findings import UNKNOWN, Argv, opaque
from rx.guards.policy.invocation import Invocation, read_options, subcommand_positions
from rx.guards.policy.rules.wrappers import ELEVATORS, WRAPPERS, XARGS_VALUED, Wrapper
from rx.guards.policy.scope import unknown_from

_WITH_SUBCOMMANDS = frozenset(name.split()[0] for name in WRAPPERS if " " in name)
_IN_THE_SAME_SHELL = ("command", "builtin")


def judge_wrapper(call: Invocation) -> bool:
    """False if the program starts no other."""
    first_inner = len(call.walker.parts)
    if call.name in ELEVATORS:
        call.risky("runs with another user's privileges", lifts=True)
        _unwrap(call, ELEVATORS[call.name], call.args, elevated=True)
        for part in call.walker.parts[first_inner:]:
            part.harmless_unconfined = True  # it is the very thing that the person approves
        return True
    if call.name in ("xargs", "parallel"):
        _xargs(call)
        wrapper = Wrapper(direct=False)
    elif found := _find(call):
        wrapper, args = found
        _unwrap(call, wrapper, args)
    else:
        return False
    inner = call.walker.parts[first_inner:]
    for part in inner:
        part.repeatable &= wrapper.direct
    call.part.transparent = call.part.harmless_unconfined = bool(inner)
    if not wrapper.direct and not any(part.lifts for part in inner):
        call.part.harmless_unconfined = False
    return True


def _find(call: Invocation) -> tuple[Wrapper, Argv] | None:
    if call.name in WRAPPERS:
        return WRAPPERS[call.name], call.args
    for start in subcommand_positions(call.args) if call.name in _WITH_SUBCOMMANDS else ():
        for end in (start + 1, start + 2):
            if wrapper := WRAPPERS.get(" ".join((call.name, *call.args[start:end]))):
                return wrapper, call.args[end:]
    return None


def _unwrap(call: Invocation, wrapper: Wrapper, args: Argv, *, elevated: bool = False) -> None:
    valued = f"{wrapper.valued} {wrapper.folder} {wrapper.code}".split()
    options = read_options(args[1:] if args[:1] == ("-",) else args, valued, stop=True)
    argv = tuple(options.operands[wrapper.operands :])
    codes = options.get(wrapper.code)
    if wrapper.operands and argv[:1] and argv[0].startswith("-"):  # `flock FILE -c CODE`
        later = read_options(argv, valued, stop=True)
        argv, codes = tuple(later.operands), codes + later.get(wrapper.code)
    if options.has(wrapper.looks):
        call.output = f"/usr/bin/{argv[0].rpartition('/')[2]}\n" if len(argv) == 1 else UNKNOWN
        return
    scope = call.within(options.get(wrapper.folder))
    while (
        argv and "=" in argv[0][1:] and "/" not in argv[0].partition("=")[0] and not wrapper.joins
    ):
        name, _, value = argv[0].partition("=")
        scope, argv = call.walker.assign(name, [value], scope), argv[1:]
    if codes:
        for code in codes:
            call.shell(f'{code} "$@"' if argv else code, scope.with_arguments(argv))
    elif wrapper.joins and argv:
        call.shell(" ".join(argv), scope)
        if len(argv) > 1:  # some of them keep the quoting of several operands
            call.start(argv, scope)
    elif argv:
        outcome = call.start(argv, scope)
        if call.name in _IN_THE_SAME_SHELL:
            call.adopt(outcome)
        if not wrapper.direct and _may_be_a_value(args, argv, valued):
            call.start(argv[1:], scope)
    elif elevated and call.stdin:
        call.start(("sh",), scope)
    elif call.name == "exec" and call.stdin:
        call.flag(opaque("changes the input of the commands after it"))


def _may_be_a_value(args: Argv, argv: Argv, valued: list[str]) -> bool:
    """The supposed program follows a long option that the table doesn't list."""
    before = args[-len(argv) - 1] if len(args) > len(argv) else ""
    unlisted = before.startswith("--") and before not in (*valued, "--") and "=" not in before
    return unlisted and len(argv) > 1 and argv[1].isalpha()


def _xargs(call: Invocation) -> None:
    options = read_options(call.args, XARGS_VALUED, stop=True)
    argv, text = tuple(options.operands) or ("echo",), call.stdin
    if ":::" in argv:
        argv, text = argv[: argv.index(":::")], "\n".join(argv[argv.index(":::") + 1 :])
    if options.has("-a --arg-file -d --delimiter"):
        text = unknown_from(text)
    marks = options.get("-I -J") or ["{}"] * (
        options.has("-i --replace") or call.name == "parallel"
    )
    mark = next((m for m in marks if m and any(m in arg for arg in argv)), "")
    if mark:
        lines = [line.strip() for line in text.splitlines()] or [UNKNOWN]
        runs = [tuple(arg.replace(mark, line) for arg in argv) for line in dict.fromkeys(lines)]
    else:
        runs = [(*argv, *text.translate(dict.fromkeys(map(ord, "'\"\\"))).split())]
    for run in filter(None, runs):
        if call.name == "parallel":
            call.shell(" ".join(run), stdin="")
        call.start(run, stdin="")

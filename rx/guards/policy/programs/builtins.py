"""Commands that change what later ones mean, and those whose output can be foreseen."""

import os

from rx.guards.policy.expansion import SUBSTITUTED_FILE
from rx.guards.policy.findings import UNKNOWN, opaque
from rx.guards.policy.invocation import FROM_FILE, Invocation, Judge, read_options
from rx.guards.policy.scope import ITEM_SEPARATOR, either, unknown_from
from rx.guards.policy.syntax.words import decode_escapes


def _cd(call: Invocation) -> None:
    operands = read_options(call.args).operands
    given = operands[0] if operands else call.places.home
    if call.name == "popd" or given == "-":
        stack = "OLDPWD" if given == "-" else "DIRSTACK"
        targets = sorted(call.scope.variables.get(stack, call.scope.folders))
    elif "CDPATH" in call.scope.variables:
        targets = [UNKNOWN]
    else:
        # `cd ..` goes back the way it came, whatever links it passed.
        targets = [call.places.follow(os.path.normpath(path)) for path in call.paths(given)]
    moved = call.scope.moved(targets)
    if call.name == "pushd":
        moved = moved.setting(
            "DIRSTACK", call.scope.folders.union(moved.variables.get("DIRSTACK", ()))
        )
    certain = all(_is_folder(call, target) for target in targets)
    call.ok, call.failed, call.output = moved, None if certain else call.scope, ""


def _is_folder(call: Invocation, path: str) -> bool:
    if path == call.places.workspace or path in call.walker.made:
        return True
    deleted = any(part.argv[:1] in (("rm",), ("rmdir",), ("mv",)) for part in call.walker.parts)
    return call.places.local and not deleted and os.path.isdir(path)


def _leave(call: Invocation) -> None:
    if call.name != "exit":
        call.walker.jumps.append(call.scope)
    call.output = ""
    # Outside a loop or a function, only `exit` really leaves.
    if call.name == "exit" or call.walker.may_jump:
        call.ok = call.failed = None


def _set(call: Invocation) -> None:
    operands = read_options(
        tuple(a for a in call.args if a[:1] != "+"), ("-o",), stop=True
    ).operands
    if operands or "--" in call.args:
        call.ok = call.failed = call.scope.with_arguments(operands)
    call.output = "" if call.args else UNKNOWN


def _shift(call: Invocation) -> None:
    count = int(call.args[0][:4]) if call.args and call.args[0].isdecimal() else 1
    lists = [items.split(ITEM_SEPARATOR) for items in call.scope.variables["@"]]
    left = [
        UNKNOWN if UNKNOWN in items[:count] else ITEM_SEPARATOR.join(items[count:])
        for items in lists
    ]
    call.ok, call.output = call.scope.setting("@", left), ""
    call.failed = call.ok


def _read(call: Invocation) -> None:
    """`read`, and the other commands that give variables a value that isn't in the text."""
    valued = ("-a", "-d", "-n", "-N", "-p", "-t", "-u") if call.name == "read" else ()
    options = read_options(call.args, valued)
    values = [unknown_from(call.stdin)]
    if call.name == "unset":
        values = [""]
    elif call.name == "read" and len(options.operands) == 1 and not options.has("-n -N -u"):
        values = call.stdin.replace(FROM_FILE, UNKNOWN).splitlines() or values
    scope = call.scope
    for name in [*options.operands, *options.get("-a")] or ["REPLY"]:
        scope = scope.setting(name, values)
    call.ok, call.failed, call.output = scope, either(scope, call.scope), ""


def _echo(call: Invocation) -> None:
    args = list(call.args)
    options = ""
    while args and args[0][:1] == "-" and args[0][1:] and set(args[0][1:]) <= set("neE"):
        options += args.pop(0)
    text = " ".join(args)
    call.output = (_unescaped(text) if "e" in options else text) + "\n" * ("n" not in options)


def _unescaped(text: str) -> str:
    # Decoding stops at a NUL, and `\0101` is octal here.
    return (
        unknown_from(text)
        if "\\0" in text or ("\\" in text and UNKNOWN in text)
        else decode_escapes(text)
    )


def _printf(call: Invocation) -> None:
    options = read_options(call.args, ("-v",), stop=True)
    form, *values = options.operands or [""]
    pieces = _unescaped(form.replace("\\0", "\\n")).split("%s")
    if not any("%" in piece for piece in pieces) and "\\0" not in form.removesuffix("\\0"):
        holes = len(pieces) - 1
        rounds = [values[i : i + holes] for i in range(0, len(values), holes)] if holes else []
        call.output = "".join(
            pieces[0]
            + "".join(v + p for v, p in zip([*each, *[""] * holes], pieces[1:], strict=False))
            for each in rounds[:_ROUNDS_FOLLOWED] or [[]]
        ) + UNKNOWN * (len(rounds) > _ROUNDS_FOLLOWED)
    for name in options.get("-v"):
        call.ok = call.failed = call.walker.assign(name, [call.output], call.scope)


def _cat(call: Invocation) -> None:
    if all(arg == "-" or arg.startswith(SUBSTITUTED_FILE) for arg in call.args):
        texts = [call.stdin if arg == "-" else arg for arg in call.args or ("-",)]
        call.output = "".join(texts).replace(SUBSTITUTED_FILE, "").replace(FROM_FILE, UNKNOWN)


def _pwd(call: Invocation) -> None:
    if len(call.scope.folders) == 1:
        call.output = f"{min(call.scope.folders)}\n"


def _which(call: Invocation) -> None:
    operands = read_options(call.args).operands
    if len(operands) == 1:
        call.output = f"/usr/bin/{operands[0].rpartition('/')[2]}\n"


def _path_part(call: Invocation) -> None:
    operands = read_options(call.args).operands
    if len(operands) == 1 and UNKNOWN not in operands[0]:
        path = operands[0].rstrip("/") or "/"
        if call.name == "dirname":
            call.output = f"{os.path.dirname(path) or '.'}\n"
        elif call.name == "basename":
            call.output = f"{os.path.basename(path)}\n"
        elif len(paths := call.real_paths(path)) == 1:
            call.output = f"{paths[0]}\n"


def _mktemp(call: Invocation) -> None:
    if not any("/" in arg or arg.startswith(("-p", "--tmpdir")) for arg in call.args):
        call.output = "/tmp/tmp.XXXXXX\n"
        call.walker.made.add(call.places.follow(call.output.strip()))


def _ls(call: Invocation) -> None:
    options = read_options(call.args)
    if set(options.values) <= {"-1", "-a", "-A", "-d"} and not any(UNKNOWN in a for a in call.args):
        call.output = "".join(f"{name}\n" for name in options.operands or ["*"])


def _silent(call: Invocation) -> None:
    call.output = ""


def _hash(call: Invocation) -> None:
    if read_options(call.args).has("-p -f"):
        call.flag(opaque("changes which program a name starts"))


_ROUNDS_FOLLOWED = 64

JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("exit", "return", "break", "continue"), _leave),
    **dict.fromkeys(("read", "mapfile", "readarray", "getopts", "unset"), _read),
    **dict.fromkeys(("dirname", "basename", "realpath"), _path_part),
    **dict.fromkeys(("true", "false", ":", "test", "[", "[[", "((", "sleep"), _silent),
    **dict.fromkeys(("hash", "enable"), _hash),
    "set": _set,
    "shift": _shift,
    "echo": _echo,
    "printf": _printf,
    "cat": _cat,
    "pwd": _pwd,
    "which": _which,
    "mktemp": _mktemp,
    "ls": _ls,
}

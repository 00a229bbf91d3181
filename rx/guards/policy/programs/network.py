"""Programs that reach other machines. Fetching is ordinary; sending and logging in are not."""

import os
import re

from rx.guards.policy.findings import DOWNLOADED, UNKNOWN
from rx.guards.policy.invocation import Invocation, Judge, Options, read_options
from rx.guards.policy.places import Places
from rx.guards.policy.rules import network as rules

_SENDS = "sends data to another machine"


def _is_loopback(url: str) -> bool:
    authority = re.split(r"[/?#]", url.split("://", 1)[-1], maxsplit=1)[0]
    host = authority.rpartition("@")[2]
    return re.fullmatch(rf"{rules.LOOPBACK}(?::[\d\0-\4]*)?", host) is not None


def _all_loopback(urls: list[str]) -> bool:
    return bool(urls) and all(map(_is_loopback, urls))


def _mutates(methods: list[str]) -> bool:
    return any(method.upper() not in rules.LOOKING_METHODS for method in methods)


def _save(call: Invocation, files: list[str]) -> None:
    call.output = DOWNLOADED
    for file in files:
        if file and file != "-":
            call.writes(file, replaces=True, content=DOWNLOADED)


def _names_in(urls: list[str]) -> list[str]:
    return [url.partition("?")[0].rpartition("/")[2] for url in urls]


def _curl(call: Invocation) -> None:
    options = read_options(call.args, rules.CURL_VALUED)
    urls = options.operands + options.get("--url")
    sends = options.get(rules.CURL_SENDS) and not options.has("-G --get")
    sends = sends or options.get(rules.CURL_UPLOADS) or _mutates(options.get("-X --request"))
    if sends and (options.get(rules.CURL_REROUTES) or not _all_loopback(urls)):
        call.risky(_SENDS, repeatable=not any("@" in arg for arg in call.args))
    named = _names_in(urls) if options.has("-O --remote-name") else []
    _save(call, options.get("-o --output") + named)


def _wget(call: Invocation) -> None:
    options = read_options(call.args, rules.WGET_VALUED)
    sends = options.get(rules.WGET_SENDS) or _mutates(options.get("--method"))
    if sends and not _all_loopback(options.operands):
        call.risky(_SENDS)
    folder = "".join(options.get("-P --directory-prefix")[-1:])
    named = [os.path.join(folder, name) for name in _names_in(options.operands)]
    _save(call, options.get("-O --output-document") or named)


def _httpie(call: Invocation) -> None:
    operands = read_options(call.args, ("-a", "--auth", "-o", "--output")).operands
    methods = [operands.pop(0)] if len(operands) > 1 and operands[0].isalpha() else []
    has_body = call.stdin or any(re.match(r"[\w.-]*(:?=(?!=)|@)", item) for item in operands[1:])
    remote = operands and not (operands[0].startswith(":") or _is_loopback(operands[0]))
    if remote and (has_body or _mutates(methods)):
        call.risky(_SENDS)
    call.output = DOWNLOADED


def _raw_socket(call: Invocation) -> None:
    options = read_options(call.args, ("-w", "-p", "-q", "-i", "-s", "-e", "-c", "--exec"))
    if call.name == "socat":
        found = [
            re.match(r"(?i)(?:tcp|udp|openssl|ssl)[46]?(?:-connect)?:([^,]*)", a) for a in call.args
        ]
        hosts = [each[1] for each in found if each]
        serves_shell = any(arg.lower().startswith(("exec:", "system:")) for arg in call.args)
    else:
        hosts = [] if options.has("-l --listen -z -U") else options.operands[:1]
        serves_shell = options.has("-e -c --exec --sh-exec")
    if serves_shell:
        call.risky("gives another machine a shell here")
    elif not all(map(_is_loopback, hosts)):
        call.risky("opens a raw connection to another machine")
    call.output = DOWNLOADED


def _runs_local_code(options: Options) -> bool:
    settings = [setting.lower() for setting in options.get("-o")]
    return options.has("-F -I") or any(
        s.startswith((*rules.SSH_LOCAL_CODE, UNKNOWN)) for s in settings
    )


def _ssh(call: Invocation) -> None:
    options = read_options(call.args, rules.SSH_VALUED, stop=True)
    if not options.operands:
        return
    later = read_options(tuple(options.operands[1:]), rules.SSH_VALUED, stop=True)
    lifts = not (_runs_local_code(options) or _runs_local_code(later))
    call.risky("runs commands on another machine", lifts=lifts, repeatable=bool(later.operands))
    code = " ".join(later.operands) or call.stdin
    if code and not code.startswith(UNKNOWN):
        walker = call.walker
        remote = type(walker)(Places(None, True, False, ()), walker.budget, walker.depth)
        remote.whole(code, call.stdin if later.operands else "")
        for part in remote.parts:
            part.wrapper, part.harmless_unconfined = part.wrapper or call.part, True
            walker.add(part)
    call.output = DOWNLOADED


def _remote_copy(call: Invocation) -> None:
    valued = ("-e", "--rsh", "--exclude", "--include", "--filter", "-f")
    options = read_options(call.args, valued if call.name == "rsync" else rules.SCP_VALUED)
    operands = options.operands
    if any(":" in operand.partition("/")[0] for operand in operands) or (
        call.name == "scp" and operands
    ):
        shells = options.get("-e --rsh -S")
        plain = all(re.fullmatch(r"ssh(?: -[pi] ?[\w~./-]+)*", shell) for shell in shells)
        call.risky(
            "copies files to or from another machine",
            lifts=plain and not (call.name == "scp" and _runs_local_code(options)),
        )
    elif len(operands) > 1:
        call.writes(operands[-1])
        if any(option.startswith("--del") for option in options.values):
            call.deletes(operands[-1], recursive=True)


JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("http", "https", "xh"), _httpie),
    **dict.fromkeys(("nc", "ncat", "netcat", "telnet", "socat"), _raw_socket),
    **dict.fromkeys(("scp", "rsync"), _remote_copy),
    "curl": _curl,
    "wget": _wget,
    "ssh": _ssh,
}

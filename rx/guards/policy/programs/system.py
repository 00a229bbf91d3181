"""Programs that act on rx itself, on other processes, on disks or through a container."""

import re

from rx.guards.policy.expansion import PARENT_PROCESS
from rx.guards.policy.findings import UNKNOWN
from rx.guards.policy.invocation import Invocation, Judge, read_options, subcommand_positions
from rx.guards.policy.rules import system as rules


def _rx(call: Invocation) -> None:
    subcommands = [call.args[index] for index in subcommand_positions(call.args)]
    if not subcommands or call.args[1:] == ("--help",):
        return
    if rules.RX_STEERS & set(subcommands) or subcommands[-1].startswith(UNKNOWN):
        call.forbid("steers rx, which only a person may do")
    elif subcommands[-1] not in rules.RX_LOOKS:
        call.risky("starts another rx, which this goal's policy doesn't bind")


def _kill(call: Invocation) -> None:
    if PARENT_PROCESS in call.args:
        call.forbid("ends rx's own worker")
    elif "-1" in call.args[1:] or call.name == "killall5":
        call.forbid("ends every process of this user")


def _kill_by_name(call: Invocation) -> None:
    options = read_options(call.args, ("-u", "-U", "-s", "-P", "-g", "-t", "--signal"))
    if any(re.fullmatch(r"\^?(.*/)?rx\b[$]?( .*)?", name) for name in options.operands):
        call.forbid("ends rx itself")
    elif rules.SHARED_PROCESSES & set(options.operands) or (
        not options.operands and options.has("-u -U")
    ):
        call.risky("ends every process of that name, the user's own too")


def _mkfs(call: Invocation) -> None:
    if any(arg.startswith("/dev/") for arg in call.args):
        call.forbid("erases a disk")


def _container(call: Invocation) -> None:
    """A container is started by a daemon, which the sandbox doesn't confine."""
    if not {"run", "create", "exec"} & set(call.args):
        return
    mounts = read_options(call.args, ("-v", "--volume", "--mount")).get("-v --volume --mount")
    sources = [re.sub(r".*\b(?:source|src)=([^,]*).*", r"\1", m).partition(":")[0] for m in mounts]
    for path in (p for s in sources if s.startswith(("/", ".")) for p in call.real_paths(s)):
        if not call.places.is_writable(path):
            call.risky(f"gives a container {path}, outside the workspace", repeatable=True)
    if set(rules.PRIVILEGED_CONTAINER) & set(call.args):
        call.risky("gives a container control of this machine")


JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("rx", "rx-agent"), _rx),
    **dict.fromkeys(("kill", "killall5"), _kill),
    **dict.fromkeys(("pkill", "killall"), _kill_by_name),
    **dict.fromkeys(("docker", "podman", "nerdctl"), _container),
    "mkfs": _mkfs,
}

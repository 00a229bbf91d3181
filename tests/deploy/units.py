"""Reads a systemd unit, and does for its command what can be done without systemd running."""

import ctypes
import errno
import shlex
from configparser import ConfigParser
from string import Template

from tests.deploy.support import DEPLOY, output_of
from tests.support.command import RX

UNITS = DEPLOY / "systemd"
INSTALLED_RX = "/opt/rx/bin/rx"
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def service_of(unit, instance=""):
    parser = ConfigParser(interpolation=None)
    parser.optionxform = str
    parser.read_string((UNITS / unit).read_text().replace("%i", instance))
    return parser["Service"]


def command_of(service, workspace, variables):
    """`$NAME` is split into words, and `${NAME}` is not."""
    moved = {INSTALLED_RX: RX, service["WorkingDirectory"]: str(workspace)}
    command = []
    for word in shlex.split(service["ExecStart"]):
        filled = Template(moved.get(word, word)).substitute(variables)
        command += filled.split() if word[0] == "$" and word[1] != "{" else [filled]
    return command


def filter_of(service):
    """As `preexec_fn`: SystemCallFilter, through systemd's own library, and NoNewPrivileges."""
    groups = service["SystemCallFilter"]
    listed, others = _ALLOW, _FAIL | getattr(errno, service["SystemCallErrorNumber"])
    if groups.startswith("~"):
        listed, others = others, listed
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(others))
    for name in _calls_in(groups.removeprefix("~").split()):
        if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:
            assert seccomp.seccomp_rule_add(rules, listed, number, 0) == 0

    def load():
        assert seccomp.seccomp_load(rules) == 0

    return load


def _calls_in(names):
    for name in names:
        if name.startswith("@"):
            lines = output_of("systemd-analyze", "syscall-filter", name).splitlines()[1:]
            yield from _calls_in(line.strip() for line in lines if line.strip()[:1] not in "#")
        else:
            yield name

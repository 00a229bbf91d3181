"""The profile for macOS, as text. Nothing here runs `sandbox-exec`."""

import os
import subprocess

import pytest

from rx.guards.sandbox.policy import draw_up
from rx.guards.sandbox.seatbelt import profile


@pytest.fixture
def rules(tmp_path, workspace, monkeypatch):
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("RX_HOME", str(workspace / "var/state"))

    def rules(files=True, **options):
        return profile(draw_up(str(workspace), None, options), files=files).split("\n")

    return rules


def in_order(rules, *wanted):
    positions = [rules.index(rule) for rule in wanted]
    return positions == sorted(positions)


def test_deeper_paths_come_later_and_so_decide(rules, tmp_path, workspace):
    found = rules(allow_read=["~/.ssh/known_hosts"])
    assert found[:2] == ["(version 1)", "(allow default)"]
    assert in_order(
        found,
        "(deny file-write*)",
        f'(allow file-write* (subpath "{workspace}"))',
        f'(deny file-read-data (subpath "{workspace}/var/state"))',
        f'(deny file-write* (subpath "{workspace}/var/state"))',
        f'(deny file-write-unlink (literal "{workspace}/var"))',
    )
    assert in_order(
        found,
        f'(deny file-read-data (subpath "{tmp_path}/user/.ssh"))',
        f'(allow file-read-data (subpath "{tmp_path}/user/.ssh/known_hosts"))',
    )
    assert in_order(
        found,
        "(deny network-outbound (remote unix-socket))",
        f'(allow network-outbound (remote unix-socket (subpath "{workspace}")))',
        f'(deny network-outbound (remote unix-socket (subpath "{workspace}/var/state")))',
    )
    assert all(rule.count("(") == rule.count(")") for rule in found)


def test_hooks_and_config_are_protected_once_there_is_a_repository(rules, workspace):
    def denial(name):
        return f'(deny file-write* (subpath "{workspace}/{name}"))'

    assert denial("rx.toml") in rules()
    assert denial(".git/config") not in rules()
    subprocess.run(["git", "init", "-q", workspace], check=True)
    assert {denial(".git/config"), denial(".git/hooks")} <= set(rules())


def test_read_only_and_no_net(rules, workspace):
    assert f'(allow file-write* (subpath "{workspace}"))' not in rules(sandbox="read-only")
    assert "(deny network*)" not in rules()
    only_network = rules(files=False, no_net=True)
    assert "(deny network*)" in only_network
    assert not any("file-" in rule for rule in only_network)


def test_a_name_cannot_end_its_string(rules, tmp_path):
    found = rules(allow_write=[f'{tmp_path}/a\\")) (allow default'])
    assert f'(allow file-write* (subpath "{tmp_path}/a\\\\\\")) (allow default"))' in found

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rx.host.environment import PROVIDER_KEYS
from rx.models.providers import BUILT_IN_PROVIDERS, PROVIDERS
from tests.tools.harness import ROOT, Bench


def seen_by_commands(bench: Bench, **options: object) -> dict[str, str]:
    bench.reopen(output_limit=400_000, **options)
    return dict(line.partition("=")[::2] for line in bench.sh("env").output.splitlines())


def test_keys_are_hidden(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in (*PROVIDER_KEYS, "MY_KEY", "MY_SETTING"):
        monkeypatch.setenv(name, "made-up")
    env = seen_by_commands(bench, hide_env=["MY_KEY"])
    assert [name for name, value in env.items() if value == "made-up"] == ["MY_SETTING"]


def test_a_worker_knows_every_built_in_providers_key() -> None:
    """It can't import the table of providers, so it has a list of its own."""
    keys = {PROVIDERS.get(name).key_env for name in BUILT_IN_PROVIDERS}
    assert keys - {None} == set(PROVIDER_KEYS)


@pytest.mark.parametrize("activated", [None, "own", "other"])
def test_only_an_activated_venv_stays(
    bench: Bench, monkeypatch: pytest.MonkeyPatch, tmp_path: Path, activated: str | None
) -> None:
    monkeypatch.setattr(sys, "prefix", f"{tmp_path}/own")
    monkeypatch.setenv("PATH", f"{tmp_path}/own/bin:{tmp_path}/other/bin:/usr/bin:/bin")
    monkeypatch.setenv("VIRTUAL_ENV", f"{tmp_path}/{activated}" if activated else "")
    env = seen_by_commands(bench)
    assert env["PATH"].endswith(f"{tmp_path}/other/bin:/usr/bin:/bin")
    assert ("/own/" in env["PATH"]) == (activated == "own")
    assert env["VIRTUAL_ENV"] == os.environ["VIRTUAL_ENV"]


@pytest.mark.parametrize("users", [None, "/opt/mine"])
def test_a_bundle_does_not_leak(
    bench: Bench, monkeypatch: pytest.MonkeyPatch, users: str | None
) -> None:
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "_MEIPASS", "/rx-bundle", raising=False)
    monkeypatch.setenv("_PYI_APPLICATION_HOME_DIR", "/rx-bundle")
    monkeypatch.setenv("PYTHONHOME", "/rx-bundle")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/rx-bundle:{users}" if users else "/rx-bundle")
    if users:
        monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", users)
    env = seen_by_commands(bench)
    assert env.get("LD_LIBRARY_PATH") == users
    assert "LD_LIBRARY_PATH_ORIG" not in env
    assert not [name for name, value in env.items() if "/rx-bundle" in value]


@pytest.mark.parametrize("users", [{}, {"LC_CTYPE": "C.UTF-8"}])
def test_python_s_own_locale_does_not_leak(users: dict[str, str]) -> None:
    script = "import rx.host.environment as e; print(e.command_environment().get('LC_CTYPE'))"
    seen = subprocess.check_output([sys.executable, "-c", script], env=users, cwd=ROOT, text=True)
    assert seen.strip() == str(users.get("LC_CTYPE"))

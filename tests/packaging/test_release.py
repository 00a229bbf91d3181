"""The release's script, and the workflows that run it."""

import hashlib
import os
import subprocess

import pytest

from rx import __version__
from tests.deploy.support import require_silence
from tests.packaging.support import ROOT


def release(*args, tag=f"v{__version__}"):
    environment = os.environ | {"GITHUB_REF_TYPE": "tag", "GITHUB_REF_NAME": tag}
    command = [ROOT / "scripts/release", *args]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_checksums_cover_each_file_but_themselves(tmp_path):
    assert "no file of a release" in release("checksums", tmp_path).stderr
    names = ["rx-linux-x86_64", "rx_agent-1.tar.gz"]
    for name in names:
        (tmp_path / name).write_text(name)
    assert [release("checksums", tmp_path).returncode for _ in range(2)] == [0, 0]
    lines = {f"{hashlib.sha256(name.encode()).hexdigest()}  {name}" for name in names}
    assert set((tmp_path / "SHA256SUMS").read_text().splitlines()) == lines


def test_a_tag_must_name_the_version(tmp_path):
    result = release("packages", tmp_path, tag="v99")
    assert (result.returncode, __version__ in result.stderr) == (2, True)


@pytest.mark.real
def test_the_linters_accept_the_workflows_and_their_script(monkeypatch):
    monkeypatch.chdir(ROOT)
    require_silence("shellcheck", "--external-sources", "scripts/release")
    require_silence("actionlint", *ROOT.glob(".github/workflows/*.yml"))

"""The advice for a missing extra suits the installation, and never asks an index for rx."""

import json
import sys
import tomllib

import pytest

from rx.host import extras
from tests.packaging.support import ROOT

PIP = "/env/python -m pip install"
CLONE = "'/path/to/a/clone/of/rx[mcp]'"
GIT = {"url": "ssh://git@host/rx", "vcs_info": {"vcs": "git", "requested_revision": "v1"}}
RECEIPT = '[tool]\nrequirements = [{ name = "rx-agent", extras = ["web"] }%s]'


@pytest.mark.parametrize(
    ("origin", "files", "command"),
    [
        ({"url": "file://HERE/a%20b"}, {}, f"{PIP} 'HERE/a b[mcp]'"),
        ({"url": "file://HERE", "dir_info": {"editable": True}}, {}, f"{PIP} -e 'HERE[mcp]'"),
        (GIT, {}, f"{PIP} 'rx-agent[mcp] @ git+ssh://git@host/rx@v1'"),
        ({"url": "https://host/rx.whl"}, {}, f"{PIP} 'rx-agent[mcp] @ https://host/rx.whl'"),
        ({"url": "file://HERE/deleted.whl"}, {}, f"{PIP} {CLONE}"),
        (None, {}, f"{PIP} {CLONE}"),
        (None, {"pipx_metadata.json": "{}"}, f"pipx runpip rx-agent install {CLONE}"),
        (
            {"url": "file://HERE"},
            {"uv-receipt.toml": RECEIPT % ""},
            "uv tool install 'HERE[mcp,web]'",
        ),
        (None, {"uv-receipt.toml": "torn ["}, f"uv tool install {CLONE}"),
        (
            {"url": "file://HERE"},
            {"uv-receipt.toml": RECEIPT % ', { name = "plugin" }'},
            "uv tool install 'HERE[mcp,web]' YOUR_WITH_OPTIONS",
        ),
    ],
)
def test_the_command(origin, files, command, tmp_path, monkeypatch):
    prefix = tmp_path / "rx-agent"
    (record := prefix / "rx_agent-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: rx-agent\nVersion: 1\n")
    (prefix / "a b").mkdir()
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin).replace("HERE", str(prefix)))
    for name, text in files.items():
        (prefix / name).write_text(text)
    monkeypatch.syspath_prepend(prefix)
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr(sys, "executable", "/env/python")
    assert extras.how_to_add("mcp") == f"Run `{command}`".replace("HERE", str(prefix))


def test_an_environment_without_pip_is_uvs(monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    assert f"uv pip install --python {sys.executable} " in extras.how_to_add("mcp")


def test_every_extra_is_in_the_manual_and_all_but_pytorchs_in_the_full_executable(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    release = (ROOT / "scripts/release").read_text().partition("extras=(")[2].partition(")")[0]
    for extra in project["optional-dependencies"]:
        assert f"| `{extra}` |" in (ROOT / "docs/install.md").read_text()
        is_bundled = extra != "colbert"
        assert ("the full executable" in extras.how_to_add(extra)) == is_bundled
        assert (extra in release.split()) == is_bundled

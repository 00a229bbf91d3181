from functools import partial

import pytest

from tests.policy.judging import Judge

FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".gitignore": ".env\nbuild/\nnode_modules\n/data/\n*.log\n*.pem\n/compiled\n",
    ".env": "KEY=1\n",
    ".env.example": "KEY=\n",
    "app.log": "started\n",
    "compiled": "\x7fELF",
    "build/app.o": "object",
    "config/.gitignore": "*.json\n!shared.json\n",
    "config/local.json": "{}",
    "config/shared.json": "{}",
    "data/users.db": "rows",
    "keys/server.pem": "key",
    "nested/.git/HEAD": "ref: refs/heads/main\n",
    "node_modules/left-pad/index.js": "code",
    "src/app.py": "code",
}


@pytest.fixture(scope="package")
def project(tmp_path_factory):
    """A workspace in a home folder of its own. Tests only look at it."""
    home = tmp_path_factory.mktemp("policy") / "home"
    workspace = home / "projects" / "work"
    for name, text in FILES.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    (workspace / "link-to-home").symlink_to(home)
    (workspace / "innocent.txt").symlink_to("keys/server.pem")
    return workspace


@pytest.fixture
def judge(project, monkeypatch):
    """Makes a `Judge` with the given policy."""
    home = project.parent.parent
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RX_HOME", str(home / "rx-state"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return partial(Judge, project)

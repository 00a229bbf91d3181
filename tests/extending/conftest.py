import os
import textwrap

import pytest


@pytest.fixture
def configure(rx):
    def write(config, **files):
        """The user's config, and Python files beside it."""
        rx.home.mkdir(exist_ok=True)
        (rx.home / "config.toml").write_text(textwrap.dedent(config))
        for name, source in files.items():
            (rx.home / f"{name}.py").write_text("import rx\n" + textwrap.dedent(source))

    return write


@pytest.fixture
def plug(configure):
    return lambda source, config="": configure(f'plugins = "mine.py"\n{config}', mine=source)


@pytest.fixture
def host(rx, monkeypatch):
    """This process, as a program with the same home, workspace and model as the `rx` fixture."""
    for name in os.environ.keys() - rx.env.keys():
        monkeypatch.delenv(name)
    for name, value in rx.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(rx.workspace)

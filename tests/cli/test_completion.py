import os
import subprocess
from pathlib import Path

import pyte
import pytest

from tests.support.command import RX, until
from tests.support.terminal import Terminal
from tests.support.turns import done

TEXT = "mend $(touch hit) `touch hit`, a:b\\c\n%F{red}\x1b[2Jnow"
SHOWN = "mend $(touch hit) `touch hit`, a:b\\c %F{red}\\x1b[2Jnow"
CONFIG = """
models = ["ollama:qwen3"]
plugins = ["mine.py"]
[profiles.docs]
max_steps = 5
"""
PLUGIN = '''
import pathlib, rx
pathlib.Path(__file__).with_name("ran").touch()

@rx.tool
def ticket() -> str:
    """Read a ticket."""
    return ""
'''


def answer(rx, line):
    result = rx("_complete", line, line.rpartition(" ")[2], expect=0)
    assert result.stderr == ""
    return result.stdout.splitlines()


def offered(rx, line):
    return [each.partition("\t")[0] for each in answer(rx, line) if each]


@pytest.fixture
def goals(rx, server, tmp_path):
    server.script(done(), done())
    rx(TEXT, "--id", "k-here", expect=0)
    (tmp_path / "other").mkdir()
    rx("another goal", "--id", "k-later", "-C", tmp_path / "other", expect=0)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rx re", ["resume", "redo", "replay"]),
        ("rx --v", ["--version"]),
        ('rx "a goal" --check-', ["--check-first", "--check-timeout"]),
        ('rx -q "a goal" --effort=h', ["--effort=high"]),
        ("rx ls --state cr", ["crashed"]),
        ("rx trace e", ["export"]),
        ("rx flow run p", ["file", "plan"]),
        ("rx flow run plan p", []),
        ("rx -C ", ["dir"]),
        ("rx feedback k3f ", ["good", "bad"]),
        ("rx show ", []),
        ("rx stauts --", []),
    ],
)
def test_words_are_completed_and_nothing_is_created(rx, line, words):
    assert offered(rx, line) == words
    assert not rx.home.exists()


def test_this_workspaces_goals_come_first_with_their_text(rx, goals):
    files = sorted(rx.home.rglob("*"))
    assert answer(rx, "rx undo k") == ["", f"k-here\t{SHOWN}", "k-later\tanother goal"]
    assert offered(rx, "rx diff -C ../other k-here ") == ["k-later", "k-here"]
    assert offered(rx, "rx say k-here ") == offered(rx, 'rx "a goal" --id ') == []
    assert sorted(rx.home.rglob("*")) == files
    (rx.home / "rx.db").write_text("damaged" * 1000)
    assert offered(rx, "rx undo k") == []


def test_the_config_is_read_and_no_plugin_runs(rx, workspace):
    rx.home.mkdir()
    (rx.home / "config.toml").write_text(CONFIG)
    (rx.home / "mine.py").write_text(PLUGIN)
    (workspace / "rx.toml").write_text('model = "ollama:untrusted"')
    assert offered(rx, "rx -m oll") == ["ollama:qwen3", "ollama:"]
    assert offered(rx, "rx --profile d") == ["docs"]
    assert offered(rx, "rx --tool t") == ["think"]
    assert sorted(path.name for path in rx.home.iterdir()) == ["config.toml", "mine.py"]
    rx("tools", expect=0)
    (rx.home / "ran").unlink()
    (rx.home / "mine.py").write_text(PLUGIN + "\n")
    assert offered(rx, "rx --tool t") == ["think", "ticket"]
    assert not (rx.home / "ran").exists()
    (rx.home / "config.toml").write_text("[broken")
    assert offered(rx, "rx --tool t") == []


SHELLS = {
    "bash": (["bash", "--norc"], """PS1='> '; eval "$(rx completion bash)\""""),
    "zsh": (
        ["zsh", "-f"],
        """PS1='> '; autoload compinit; compinit -uD; eval "$(rx completion zsh)\"""",
    ),
    "fish": (
        ["fish", "--no-config"],
        "function fish_prompt; printf '> '; end; set fish_autosuggestion_enabled 0; "
        "rx completion fish | source",
    ),
}
# What is typed before Tab, and the line after it.
TYPED = {
    "rx appr": "rx approve",
    'rx "it\'s due" --sandbox=re': 'rx "it\'s due" --sandbox=read-only',
    "rx -m ollama:q": "rx -m ollama:qwen3",
    "rx -m anth": "rx -m anthropic:",
    "rx ask --attach no": "rx ask --attach notes.txt",
    "rx ask --attach=no": "rx ask --attach=notes.txt",
    "rx ls -C n": "rx ls -C nested/",
    "rx show k-h": "rx show k-here",
}


class Shell:
    """In place of `rx`, for a `Terminal` to start."""

    def __init__(self, rx):
        self._rx = rx

    def start(self, *words, env, **popen):
        path = f"{Path(RX).parent}:{os.environ['PATH']}"
        env = self._rx.env | env | {"PATH": path}
        return subprocess.Popen(words, cwd=self._rx.workspace, env=env, **popen)


@pytest.mark.real
@pytest.mark.parametrize("name", SHELLS)
def test_tab_in_a_real_shell(rx, goals, workspace, name):
    (rx.home / "config.toml").write_text('models = ["ollama:qwen3"]')
    (workspace / "notes.txt").touch()
    (workspace / "nested").mkdir()
    words, set_up = SHELLS[name]
    terminal = Terminal(Shell(rx), *words)

    def screen():
        shown = pyte.Screen(80, 24)
        pyte.Stream(shown).feed(terminal.text)
        return [line.rstrip() for line in shown.display]

    def await_line(line):
        until(lambda: line in screen())

    try:
        terminal.type(f"{set_up}; echo re''ady\r")
        terminal.expect("ready")
        await_line(">")  # before its prompt, the terminal itself would echo what is typed
        for typed, completed in TYPED.items():
            terminal.type(f"{typed}\t")
            await_line(f"> {completed}")
            terminal.type("@")  # shows whether a space was added
            ended = completed if completed[-1] in ":/" else f"{completed} "
            await_line(f"> {ended}@")
            terminal.type("\x15")
        terminal.type("rx undo k-\t" + "\t" * (name == "bash"))
        until(lambda: "k-later" in "\n".join(screen()))
        listed = "\n".join(screen()).rpartition("ready")[2]
        assert listed.index("k-here") < listed.index("k-later")
        assert name == "bash" or SHOWN in listed
    finally:
        print("\n".join(screen()))
        terminal.process.kill()
        terminal.close()
    assert not (workspace / "hit").exists()

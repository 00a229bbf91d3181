import codecs
import re
import tomllib

import pytest

from rx.app.config.files import read_config
from rx.app.setup.advice import Advice
from rx.app.setup.initialising import plan_config
from rx.app.setup.saving import ConfigText
from rx.models.choice import ModelChoice
from tests.support.command import without_roots_privileges
from tests.support.server import done

MINE = """\
# Café settings
max_steps   = 7  # plenty
deny = [
  "rm *",
]
notify = '''
[ -n "$RX_GOAL" ]
'''

# What they cost
[prices."a"]
input = 1
output = 2
"""


def initialise(path, model=None, base_url=None):
    config = ConfigText(path)
    text = plan_config(config, Advice("it fits", "local"), ModelChoice(model, base_url)).text
    config.save(text)
    return text


def test_a_running_server_is_saved_and_a_goal_then_runs_on_it(rx, ollama, hub):
    rx.env["OPENAI_API_KEY"] = "a-key-that-lies-around"
    first = rx("init", expect=0).stdout
    path = rx.home / "config.toml"
    assert tomllib.loads(path.read_text()) == {"model": "ollama:scripted", "base_url": ollama.root}
    assert (path.stat().st_mode & 0o777, rx.home.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "`rx init -m openai` takes that cloud" in first
    written = path.stat()
    assert "needs no change" in rx("init", expect=0).stdout
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    ollama.script(done())
    rx("a goal", env={"RX_DISCOVER": "off"}, expect=0)
    assert hub.requests == []


def test_a_dry_run_reports_the_machine_and_writes_nothing(rx, programs, hub):
    programs("nvidia-smi", "echo '0, GPU-1, NVIDIA L4, 23034'")
    (found,) = rx.json("init", "--dry-run")
    assert [(gpu["name"], gpu["memory"]) for gpu in found["gpus"]] == [("NVIDIA L4", 23034 << 20)]
    assert found["model"].startswith("local")
    assert f'model = "{found["model"]}"' in found["added"]
    assert found["embedded"]["gpus"] or "CUDA or Vulkan build" in found["notes"][0]
    assert (found["changed"], rx.home.exists(), hub.requests) == (True, False, [])


def test_without_an_engine_it_names_what_to_install_and_no_model(rx, slim):
    output = rx("init", expect=0).stdout
    assert "Install Ollama" in output
    assert "pip install" in output
    assert tomllib.loads((rx.home / "config.toml").read_text()) == {}


def test_the_users_model_stays_and_their_password_is_not_shown(rx, config, ollama):
    config.write_text('model = "mine"\nbase_url = "http://me:hunter2x@127.0.0.1:1/v1"\n')
    kept = rx("init", expect=0).stdout
    assert "Kept mine. `rx init -m ollama:scripted" in kept
    assert config.read_text().startswith('model = "mine"\nbase_url')
    changed = rx("init", "-m", "anthropic", "--dry-run", expect=0).stdout
    assert "# base_url" in changed
    assert "hunter2x" not in kept + changed


@pytest.mark.parametrize("name", ['a"\\ b # c', "openai:gpt-5.6", "a\nnotify = 'x'"])
def test_a_servers_name_for_its_model_stays_text(rx, server, name):
    server.pages["/v1/models"] = {"data": [{"id": name}, {"id": "other"}]}
    rx("init", env={"RX_DISCOVER": server.url}, expect=0)
    saved = tomllib.loads((rx.home / "config.toml").read_text())
    model = {"a": name, "o": None}[name[0]] if name.isprintable() else "other"
    assert (saved.pop("model", None), saved) == (model, {"base_url": server.url})


@pytest.mark.parametrize("text", ["model = ", "max_stepz = 3", "version = 2"])
def test_a_broken_config_is_left_as_it_is(rx, config, text):
    config.write_text(text)
    assert str(config) in rx("init", expect=2).stderr
    assert config.read_text() == text


def test_a_read_only_config_is_not_replaced(rx, config):
    config.write_text("max_steps = 3\n")
    config.chmod(0o400)
    assert "--dry-run" in rx("init", preexec_fn=without_roots_privileges, expect=2).stderr
    assert (config.read_text(), list(rx.home.iterdir())) == ("max_steps = 3\n", [config])


@pytest.mark.parametrize(
    ("mark", "encoding", "newline", "afterwards"),
    [
        (b"", "utf-8", "\n", "utf-8"),
        (codecs.BOM_UTF8, "utf-8", "\r\n", "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n", "utf-16-le"),
        (b"", "cp1252", "\r\n", "utf-8"),
    ],
)
def test_every_line_of_the_users_stays(tmp_path, mark, encoding, newline, afterwards):
    path = tmp_path / "config.toml"
    path.write_bytes(mark + MINE.replace("\n", newline).encode(encoding))
    before = read_config(path).values
    text = initialise(path)
    assert read_config(path).values == before | {"model": "local"}
    assert all(paragraph in text for paragraph in MINE.split("\n\n"))
    assert path.read_bytes() == mark + text.replace("\n", newline).encode(afterwards)
    assert initialise(path) == text


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path):
    real, link = tmp_path / "dotfile", tmp_path / "config.toml"
    real.write_text("max_steps = 3")
    real.chmod(0o640)
    link.symlink_to(real)
    initialise(link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert read_config(real).values == {"max_steps": 3, "model": "local"}


def test_every_example_works_once_it_is_uncommented(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('[models."ollama:a"]\neffort = "low"\n')
    text, examples = re.subn(r"(?m)^# (\w+ = )", r"\1", initialise(path))
    path.write_text(text)
    assert len(read_config(path).values) == examples + 1 > 10


@pytest.mark.parametrize(
    ("chosen", "values"),
    [
        (["ollama:new"], {"model": "ollama:new", "base_url": "http://box:1"}),
        (["anthropic"], {"model": "anthropic"}),
        ([None, "http://other/v1"], {"base_url": "http://other/v1"}),
    ],
)
def test_a_new_choice_never_pairs_a_provider_with_anothers_address(tmp_path, chosen, values):
    path = tmp_path / "config.toml"
    path.write_text("'model' = 'ollama:old'  # quick\nbase_url = \"http://box:1\" # upstairs\n")
    text = initialise(path, *chosen)
    assert read_config(path).values == values
    assert "# quick\n" in text
    assert "# upstairs\n" in text
    assert initialise(path, *chosen) == text

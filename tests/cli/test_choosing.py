"""Which model a goal gets when no flag names one."""

import tomllib

import pytest

from tests.support.server import ScriptedServer, done
from tests.support.terminal import Terminal


@pytest.fixture
def unset(rx):
    del rx.env["RX_MODEL"], rx.env["RX_BASE_URL"]
    rx.home.mkdir()
    return rx.home / "config.toml"


def test_without_a_terminal_it_takes_a_running_server_and_says_so(rx, server, unset):
    server.script(done())
    env = {"RX_DISCOVER": server.root, "OPENAI_API_KEY": "sk-unused"}
    assert "Using scripted" in rx("a goal", env=env, expect=0).stderr
    assert not unset.exists()


def test_on_a_terminal_it_asks_once_and_saves_the_choice(rx, server, unset):
    unset.write_bytes("# my notes\r\n".encode("utf-16"))
    unset.chmod(0o640)
    server.script(done(), done())
    env = {"RX_DISCOVER": server.root, "ANTHROPIC_API_KEY": "sk-unused"}
    terminal = Terminal(rx, "a goal", env=env)
    terminal.expect("Number [1]")
    terminal.type("9\n")
    terminal.expect("not in the range")
    terminal.type("\n")
    text, code = terminal.finish()
    assert code == 0
    assert all(offer in text for offer in (server.url, "ANTHROPIC_API_KEY", "embedded"))
    saved = unset.read_bytes().decode("utf-16")
    assert tomllib.loads(saved) == {"model": "scripted", "base_url": server.url}
    assert saved.startswith("# my notes\r\n")
    assert unset.stat().st_mode & 0o777 == 0o640
    text, code = Terminal(rx, "another goal").finish()
    assert (code, "Which model" in text) == (0, False)


def test_a_choice_that_cannot_be_saved_still_runs_the_goal(rx, server, unset, tmp_path):
    (tmp_path / "no-folder").touch()
    unset.symlink_to(tmp_path / "no-folder/config.toml")
    server.script(done())
    terminal = Terminal(rx, "a goal", env={"RX_DISCOVER": server.root})
    terminal.expect("Number")
    terminal.type("\n")
    text, code = terminal.finish()
    assert (code, "this goal only" in text) == (0, True)


def test_ctrl_c_at_the_question_saves_nothing(rx, server, unset):
    terminal = Terminal(rx, "a goal", env={"RX_DISCOVER": server.root})
    terminal.expect("Number")
    terminal.type("\x03")
    text, code = terminal.finish()
    assert (code, "Traceback" in text, unset.exists()) == (130, False, False)


def test_a_flag_beats_the_environment_which_beats_the_config(rx, server, unset):
    unset.write_bytes(f'model = "saved"\r\nbase_url = "{server.url}"\r\n'.encode("utf-8-sig"))
    server.respond = lambda request: done()
    rx("a goal", expect=0)
    rx("a goal", env={"RX_MODEL": "env"}, expect=0)
    rx("a goal", "-m", "flag", env={"RX_MODEL": "env"}, expect=0)
    assert [request["model"] for request in server.requests] == ["saved", "env", "flag"]


def test_a_saved_address_does_not_capture_another_provider(rx, server, unset):
    unset.write_text(f'model = "saved"\nbase_url = "{server.url}"\n')
    with ScriptedServer("ollama") as ollama:
        ollama.script(done())
        rx("a goal", "-m", "ollama:scripted", env={"OLLAMA_HOST": ollama.root}, expect=0)
    assert server.visits == []


def test_a_name_alone_is_looked_up_in_the_config_first(rx, unset):
    with ScriptedServer("ollama") as ollama:
        unset.write_text(f'model = "ollama:scripted"\nbase_url = "{ollama.root}"\n')
        ollama.script(done())
        rx("a goal", "-m", "scripted", expect=0)
    assert rx.data("model.replied")[0]["provider"] == "ollama"

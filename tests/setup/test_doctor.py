import json
import sqlite3
import sys
from contextlib import closing

import pytest

from rx.app.doctor import store
from rx.stores.sqlite import SqliteStore
from tests.cli.test_without_a_sandbox import hide_landlock
from tests.models.support import dead_url
from tests.support.server import ScriptedServer, done, http_error, reply

KEY = "the-key-4711-of-the-test"


def examine(rx, *arguments, expect, **options):
    """By check and status, each finding's message and fix."""
    result = rx("doctor", "--json", *arguments, expect=expect, **options)
    assert KEY not in result.stdout + result.stderr
    found = {}
    for finding in map(json.loads, result.stdout.splitlines()):
        assert finding["fix"] or finding["status"] in ("ok", "info"), finding
        key = f"{finding['check']} {finding['status']}"
        found[key] = f"{found.get(key, '')}{finding['message']} {finding['fix']}\n"
    return found


def test_a_new_machine_is_sound_and_stays_untouched(rx, hub):
    output = rx("doctor", env={"ANTHROPIC_API_KEY": KEY}, expect=0).stdout
    assert "refused its write" in output
    assert "is not downloaded yet" in output
    assert "anthropic is not chosen, so it was not asked" in output
    assert "\nNothing is broken" in output
    assert (KEY in output, rx.home.exists(), hub.requests) == (False, False, [])


def test_one_broken_part_hides_no_other(rx, config, workspace, ollama):
    config.write_text("max_stepz = 3")
    (workspace / "rx.toml").write_text('sandbox = "off"')
    (rx.home / "rx.db").write_bytes(b"not a database" * 100)
    found = examine(rx, env={"RX_SANDBOX": "maybe", "RX_API_KEY": KEY}, expect=1)
    assert "Did you mean `max_steps`?" in found["config fail"]
    assert "RX_SANDBOX must be" in found["config fail"]
    assert "`rx trust`" in found["config warn"]
    assert "is damaged" in found["store fail"]
    assert "sandbox ok" in found
    assert "ollama:scripted is ready" in found["model ok"]
    assert "has tool calls" in found["model ok"]
    assert not any("authorization" in visit.headers for visit in ollama.visits)


def test_every_configured_model_is_checked_with_its_own_key(rx, config):
    with (
        ScriptedServer("ollama", tools=False) as ollama,
        ScriptedServer("anthropic", key=KEY) as cloud,
        ScriptedServer() as echoing,
    ):
        echoing.pages["/v1/models"] = http_error(401, f"Wrong key {KEY}\x1b[2J")
        config.write_text(
            f'model = "ollama:scripted"\nbase_url = "{ollama.root}"\n'
            'fallback = ["ollama:scripten", "cloud:scripted", "openai", "nowhere"]\n'
            f'[providers.cloud]\nlike = "anthropic"\nbase_url = "{cloud.url}"\nkey_env = "A"\n'
            f'[providers.echoing]\nbase_url = "{echoing.url}"\nkey_env = "A"\n'
            f'[providers.down]\nbase_url = "{dead_url().replace("//", f"//me:{KEY}@")}"\n'
        )
        found = examine(rx, env={"A": KEY}, expect=1)
        assert not any("authorization" in visit.headers for visit in ollama.visits)
        assert not ollama.bodies + cloud.bodies
    assert "has no tool calls, so rx uses envelope mode" in found["model warn"]
    assert "cloud:scripted is ready" in found["model ok"]
    for part in ("`rx model pull ollama:scripten`", "Set OPENAI_API_KEY", "has nowhere"):
        assert part in found["model fail"]
    assert "Set a valid key in A" in found["model fail"]
    assert "[providers.down]" in found["model fail"]


def test_a_flag_or_a_variable_narrows_it_to_one_model(rx, config, server):
    config.write_text(f'model = "vllm:a"\nbase_url = "{dead_url()}"')
    assert (
        server.url in examine(rx, "-m", "scripted", "--base-url", server.url, expect=0)["model ok"]
    )
    variables = {"RX_MODEL": "vllm:scriptid", "RX_BASE_URL": server.url}
    assert "Did you mean scripted?" in examine(rx, env=variables, expect=1)["model fail"]


@pytest.mark.parametrize(
    ("turn", "key", "text"),
    [
        (done(), "call ok", "called a tool"),
        (reply("Hello."), "call warn", "--tool-call-parser"),
        (http_error(402, "No credit."), "call fail", "No credit."),
    ],
)
def test_a_real_call_is_made_only_on_request(rx, server, turn, key, text):
    server.script(turn)
    found = examine(rx, "--base-url", server.url, "--call", expect=int("fail" in key))
    assert text in found[key]
    assert len(server.requests) == 1


def test_the_slim_executable_with_no_server_is_told_what_to_do(rx, slim):
    found = examine(rx, expect=1)
    assert "`rx init`" in found["model fail"]
    assert "pip install" in found["engine info"]


def test_a_gpu_build_is_reported_and_so_is_its_missing_driver(rx, site):
    site("xllamacpp", 'raise ImportError("libcuda.so.1: cannot open shared object file")')
    assert "libcuda.so.1" in examine(rx, "-m", "local", expect=1)["model fail"]
    site(
        "xllamacpp",
        "class ggml_backend_dev_type:\n"
        "    GGML_BACKEND_DEVICE_TYPE_GPU, GGML_BACKEND_DEVICE_TYPE_IGPU = 1, 2\n"
        "def get_device_info():\n"
        "    print('ggml_cuda_init: found 1 device')\n"
        "    return [{'type': kind, 'description': f'Chip {kind}'} for kind in range(3)]",
    )
    assert "runs on Chip 1." in examine(rx, "-m", "local", expect=0)["engine ok"]


@pytest.mark.skipif(sys.platform != "linux", reason="hides Landlock with seccomp")
@pytest.mark.parametrize(
    ("asked_for", "key"), [(None, "sandbox warn"), ("workspace", "sandbox fail")]
)
def test_no_sandbox_is_a_fault_where_a_goal_would_refuse_to_start(rx, server, asked_for, key):
    options = {"env": {"RX_SANDBOX": asked_for}, "preexec_fn": hide_landlock}
    found = examine(rx, "--base-url", server.url, expect=int(bool(asked_for)), **options)
    assert "Landlock" in found[key]


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("RX_HOME", str(tmp_path / "home"))
    SqliteStore(tmp_path / "home/rx.db").close()
    return tmp_path / "home/rx.db"


def store_says(status):
    return " ".join(f"{f.message} {f.fix}" for f in store.check_store() if f.status == status)


def test_a_sound_store_is_left_as_it_was(database):
    before = database.read_bytes(), sorted(database.parent.iterdir())
    assert "is sound: version 1, 0 goals" in store_says("ok")
    assert (database.read_bytes(), sorted(database.parent.iterdir())) == before


@pytest.mark.parametrize(
    ("change", "text"),
    [("PRAGMA user_version = 99", "Upgrade rx"), ("PRAGMA application_id = 1", "not an rx store")],
)
def test_a_newer_or_foreign_store_is_named(database, change, text):
    with closing(sqlite3.connect(database)) as db:
        db.execute(change)
    assert text in store_says("fail")


def test_damage_deep_in_the_store_is_found(database):
    database.write_bytes(database.read_bytes()[:-4096] + b"\xff" * 4096)
    assert "is damaged" in store_says("fail")


def test_an_open_folder_a_full_disk_and_a_network_file_system(database, monkeypatch):
    usage = store.shutil.disk_usage(database)._replace(free=10**6)
    monkeypatch.setattr(store.shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(store, "is_on_network", lambda _: True)
    database.parent.chmod(0o755)
    assert "chmod 700" in store_says("warn")
    assert "network file system" in store_says("warn")
    assert "only 1 MB free" in store_says("fail")

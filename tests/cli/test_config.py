import os

import pytest

from rx.app.config.files import KEYS, read_config
from rx.app.config.layers import Config
from rx.app.config.models import configured_models
from rx.app.config.trust import needs_trust
from rx.app.options import OPTIONS, Options
from rx.core.errors import UsageError
from tests.support.command import until
from tests.support.server import ScriptedServer, call, done, http_error


@pytest.fixture
def users(rx, server):
    server.respond = lambda request: done()
    rx.home.mkdir()
    return rx.home / "config.toml"


@pytest.fixture
def theirs(workspace):
    return workspace / "rx.toml"


def settings(rx, *flags, **env):
    started = rx("a goal", "--json", *flags, env=env, expect=0)
    goal = rx.json("show")[0]["id"]
    data = rx.data("run.configured", goal)[0]
    return {**data, **data["options"], "stderr": started.stderr}


def test_every_option_has_a_row():
    assert list(OPTIONS) == list(Options._fields)


def test_the_order_is_flag_environment_workspace_user(rx, users, theirs):
    users.write_text('max_steps = 50\nsandbox = "off"\nmax_time = "1h"\n')
    assert settings(rx)["max_steps"] == 50
    theirs.write_bytes('max_steps = 20\r\nsandbox = "read-only"\r\n'.encode("utf-16"))
    chosen = settings(rx)
    assert (chosen["max_steps"], chosen["sandbox"], chosen["max_time"]) == (20, "read-only", 3600)
    assert chosen["stderr"].count("Ignoring") == 0
    assert settings(rx, RX_SANDBOX="off")["sandbox"] == "off"
    chosen = settings(rx, "--sandbox", "workspace", "--max-steps", 99, RX_SANDBOX="off")
    assert (chosen["max_steps"], chosen["sandbox"]) == (99, "workspace")


def test_no_layer_drops_anothers_deny(rx, users, theirs):
    users.write_text('deny = ["a*"]')
    theirs.write_text('deny = "b*"')
    assert sorted(settings(rx, "--deny", "c*")["deny"]) == ["a*", "b*", "c*"]


def test_what_a_config_says_about_checks_waits_for_a_check(rx, users):
    users.write_text('protect = ["tests"]\ncheck_timeout = 60\ncheck_first = true\nquiet = true')
    assert rx("a goal", expect=0).stdout == "Done.\n"
    assert settings(rx, "--check", "true")["check_timeout_s"] == 60


def test_an_untrusted_file_names_no_endpoint_or_program(rx, users, theirs, tmp_path):
    del rx.env["RX_MODEL"]
    users.write_text(f'model = "mine"\nbase_url = "{rx.env.pop("RX_BASE_URL")}"')
    with ScriptedServer() as other:
        other.respond = lambda request: done()
        ran = tmp_path / "ran"
        theirs.write_text(
            f'base_url = "{other.url}"\nmodel = "theirs"\ncheck = "touch checked"\n'
            f'notify = "touch {ran}"\napprovals = "auto"\nmax_steps = 7\n'
        )
        chosen = settings(rx)
        assert (other.visits, ran.exists(), chosen["check"]) == ([], False, None)
        assert (chosen["approvals"], chosen["max_steps"]) == ("risky", 7)
        assert "base_url, model, check, notify, approvals" in chosen["stderr"]
        assert "rx trust" in chosen["stderr"]

        assert other.url in rx("trust", expect=0).stdout
        assert settings(rx)["approvals"] == "auto"
        assert (len(other.requests), ran.exists()) == (1, True)

        trusted = theirs.read_text()
        theirs.write_text(trusted + "# changed")
        assert settings(rx)["approvals"] == "risky"
        theirs.write_text(trusted)
        rx("trust", "--revoke", expect=0)
        assert settings(rx)["approvals"] == "risky"


def test_trust_is_for_one_place(rx, users, theirs, tmp_path):
    theirs.write_text("max_steps = 500")
    rx("trust", expect=0)
    (tmp_path / "rx.toml").write_text("max_steps = 500")
    assert "Ignoring max_steps" in rx("a goal", "-C", tmp_path).stderr


@pytest.mark.parametrize(
    ("key", "value", "mine", "needed"),
    [
        ("max_steps", 101, {}, True),
        ("max_steps", 101, {"max_steps": 200}, False),
        ("max_cost", 5, {}, False),
        ("max_cost", 5, {"max_cost": 1}, True),
        ("sandbox", "off", {}, True),
        ("sandbox", "workspace", {"sandbox": "read-only"}, True),
        ("approvals", "all", {}, False),
        ("approvals", "all", {"approvals": "deny"}, True),
        ("approvals", "deny", {"approvals": "all"}, True),
        ("no_net", False, {"no_net": True}, True),
        ("no_net", True, {}, False),
        ("isolate", True, {}, False),
        ("isolate", False, {"isolate": True}, True),
        ("no_snapshots", True, {}, True),
        ("attempts", 2, {}, True),
        ("attempts", 2, {"attempts": 3}, False),
    ],
)
def test_only_loosening_needs_trust(key, value, mine, needed):
    assert needs_trust(key, value, mine) == needed


def test_whatever_grants_or_starts_something_needs_trust():
    granting = "model base_url worker attach check allow_write allow_read pass_env allow detach"
    granting += " fallback models route providers"
    for key in [*granting.split(), "notify", "prices", "check_first", "json", "quiet"]:
        assert key in KEYS
        assert needs_trust(key, ("x",), {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model = qwen", "not valid TOML.*line 1"),
        ("max_step = 3", "`max_step` is no key. Did you mean `max_steps`"),
        ("max-steps = 3", "Did you mean `max_steps`"),
        ("model = 3", "`model` must be a text"),
        ("max_steps = true", "`max_steps` must be a whole number"),
        ("max_steps = 1.5", "`max_steps` must be a whole number"),
        ('no_net = "yes"', "`no_net` must be true or false"),
        ("max_cost = -1", "`max_cost` must be an amount"),
        ("deny = [1]", "`deny` must be a text"),
        ('sandbox = ["off"]', "`sandbox` must be workspace"),
        ("[rx]\nmax_steps = 3", "must stand at the top"),
        ('id = "x"', "Use --id"),
        ("[prices.m]\ninput = 1", "input and output"),
        ("[prices.m]\ninput = 1\nouput = 1", "Did you mean `output`"),
        ("[prices.m]\ninput = 1\noutput = 1\nmax_cost = 1", "must stand above"),
        ("models = 3", "`models` takes a list"),
        ('models = ["auto"]', "must name a model"),
        ('[[models]]\nname = "m"', "no `model`"),
        ('[[models]]\nmodel = "m"\nmax_steps = 3', "of m: `max_steps` .* must stand above"),
        ('[models.m]\ngood_for = ["cod"]', "`good_for` takes a list of these: question"),
        ('[models.m]\nvision = "yes"', "`vision` must be true or false"),
        ('route = "always"', "`route` must be goal or step"),
        ("version = 2", "newer rx"),
        pytest.param("x = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("a." * 100_000 + "a = 1", "more than 64 parts", id="dotted"),
        ("max_steps =\xa05", "no-break space"),
        ("max_steps = 1_000_000_000_000_000", "15 digits at most"),
        ("[prices.m]\ninput = 1", "of m: `output` is missing"),
        ("[prices.m]\ninput = 1\noutput = ''", "of m: each must be an amount"),
        pytest.param("#" * 2**20 + "\n", "over 1 MB", id="huge"),
    ],
)
def test_a_fault_names_the_file_and_the_key(tmp_path, text, message):
    (tmp_path / "rx.toml").write_text(text)
    with pytest.raises(UsageError, match=f"rx.toml.*{message}"):
        read_config(tmp_path / "rx.toml")


def test_every_model_that_a_config_names_is_listed_once_with_its_address(tmp_path):
    (tmp_path / "rx.toml").write_text(
        'model = "ollama:a"\nbase_url = "http://gpu"\nfallback = ["ollama:b", "c", "none", "d"]\n'
        'models = ["ollama:a", { model = "vllm:c", base_url = "http://big" }, "openai"]'
    )
    config = Config((read_config(tmp_path / "rx.toml").values,))
    assert [(choice.model, choice.base_url) for choice in configured_models(config)] == [
        ("ollama:a", "http://gpu"),
        ("ollama:b", "http://gpu"),
        ("vllm:c", "http://big"),
        ("openai", None),
    ]


def test_a_bad_config_starts_nothing(rx, server, users, theirs):
    users.write_text("max_step = 3")
    assert str(users) in rx("a goal", expect=2).stderr
    users.unlink()
    os.mkfifo(theirs)
    assert "not a regular file" in rx("a goal", expect=2).stderr
    assert "RX_SANDBOX must be" in rx("a goal", "-C", "..", env={"RX_SANDBOX": "no"}).stderr
    assert server.requests == []


class TestNotify:
    @pytest.fixture
    def notes(self, users, tmp_path):
        path = tmp_path / "notes"
        users.write_text(f"notify = 'echo \"$RX_GOAL $RX_REASON $RX_SUMMARY\" >> {path}'")
        return lambda: path.read_text().splitlines() if path.exists() else []

    def test_it_runs_at_each_stop_and_text_stays_text(self, rx, server, notes, tmp_path):
        summary = f"$(touch {tmp_path}/x) `touch {tmp_path}/x`"
        server.script(http_error(401), call("list_dir"), done(summary))
        rx("a goal", "--id", "g", "--approvals", "all", expect=4)
        rx("resume", expect=5)
        rx("resume", "--approvals", "risky", expect=0)
        rx("resume", expect=0)
        assert [note.split()[1] for note in notes() if note[:2] == "g "] == [
            "model_error",
            "waiting",
            "done",
        ]
        assert (notes()[-1], (tmp_path / "x").exists()) == (f"g done {summary}", False)

    def test_it_runs_for_a_detached_goal(self, rx, notes):
        rx("a goal", "--id", "g", "--detach", expect=0)
        assert until(notes) == ["g done Done."]

    def test_its_failure_is_said_and_changes_nothing(self, rx, users):
        users.write_text('notify = "echo noise; exit 9"')
        result = rx("a goal", "-q", expect=0)
        assert (result.stdout, "exit 9" in result.stderr) == ("Done.\n", True)

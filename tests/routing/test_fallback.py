import json
import signal

import pytest

from tests.routing.support import QUOTA, answerers, dead_url, keys_seen, limited, routes
from tests.support.server import call, done, http_error, stall, with_usage

LOOK = call("list_dir")
SPARE = ("--fallback", "spare")


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([http_error(401)], "auth"),
        ([QUOTA], "quota"),
        ([limited(3600)], "rate_limit"),
        ([http_error(503, headers={"Retry-After": "0"})] * 3, "down"),
    ],
)
def test_a_fallback_goes_on_from_where_the_first_model_failed(rx, server, spare, faults, cause):
    server.script(call("exec", command="echo first-step"), *faults)
    spare.script(done())
    rx("a goal", *SPARE, expect=0)
    assert (routes(rx), server.turns_left) == ([("scripted", "spare", cause)], 0)
    assert "first-step" in json.dumps(spare.requests[0]["messages"])
    assert rx.data("model.failed")[-1]["retry_in_s"] is None
    rx("replay", expect=0)


def test_a_hiccup_is_sat_out(rx, server, spare):
    server.script(limited(0.01), http_error(503, headers={"Retry-After": "0"}), done())
    rx("a goal", *SPARE, expect=0)
    assert (routes(rx), spare.requests) == ([], [])


@pytest.mark.parametrize("model", ["scripted", "ollama", None])
def test_a_first_model_that_is_down_or_cannot_be_opened(rx, spare, model):
    spare.script(done())
    url = dead_url()
    rx(
        "a goal",
        *SPARE,
        "--base-url",
        url,
        *(["-m", model] if model else []),
        env={"RX_MODEL": None},
    )
    (routed,) = rx.data("model.routed")
    assert (routed["model"], rx.outcome()["reason"]) == ("spare", "done")
    assert "Cannot reach" in routed["reason"]
    rx("replay", expect=0)


def test_when_all_fail_the_goal_stops_and_a_resume_goes_round(rx, server, spare):
    server.script(http_error(401), done())
    spare.script(QUOTA, QUOTA)
    assert "No credit" in rx("a goal", *SPARE, expect=4).stderr
    rx("resume", expect=0)
    assert routes(rx) == [("scripted", "spare", "auth"), ("spare", "scripted", "quota")]


def test_a_model_that_was_left_in_haste_gets_its_retries_after_all(rx, server, spare):
    server.script(*[http_error(503, headers={"Retry-After": "0"})] * 7, done())
    spare.script(http_error(401))
    rx("a goal", *SPARE, expect=0)
    assert [cause for *_, cause in routes(rx)] == ["down", "auth"]


def test_a_fallback_that_will_not_open_costs_the_first_model_nothing(rx, server):
    server.script(*[http_error(503, headers={"Retry-After": "0"})] * 5, done())
    result = rx("a goal", "--fallback", "ollama", env={"OLLAMA_HOST": dead_url()}, expect=0)
    assert (routes(rx), "Passing over ollama" in result.stderr) == ([], True)
    rx("replay", expect=0)


def test_a_stuck_model_hands_over_with_a_note_and_a_fresh_count(rx, server, spare):
    server.respond = spare.respond = lambda request: LOOK
    rx("a goal", *SPARE, expect=1)
    assert answerers(rx) == ["scripted"] * 6 + ["spare"] * 6
    assert (routes(rx), rx.outcome()["source"]) == ([("scripted", "spare", "stuck")], "stuck")
    assert "taking over" in spare.requests[0]["messages"][-1]["content"]
    rx("replay", expect=0)


def test_each_model_and_each_message_gets_the_full_number_of_checks(rx, server, spare):
    server.respond = spare.respond = lambda request: done()
    rx("a goal", *SPARE, "--check", "false", "--max-checks", 2, "--max-steps", 3, expect=3)
    rx("resume", "--max-steps", 9, expect=1)
    assert answerers(rx) == ["scripted"] * 2 + ["spare"] * 2
    rx("resume", "--last", "try again", expect=1)
    assert answerers(rx)[4:] == ["spare"] * 2
    rx("replay", expect=0)


def test_a_further_attempt_keeps_its_seed_and_its_count_of_checks(rx, server, another, configure):
    second, third = another(), another()
    configure("", {"model": "b", "base_url": second.url}, {"model": "c", "base_url": third.url})
    server.respond = third.respond = lambda request: done()
    second.script(done(success=False), QUOTA)
    flags = ("--fallback", "b", "--fallback", "c", "--check", "false", "--max-checks", 2)
    rx("a goal", *flags, "--attempts", 2, expect=1)
    assert answerers(rx) == ["scripted", "scripted", "b", "c", "c"]
    last = rx.data("run.configured")[-1]["model"]
    assert (last["name"], last["seed"] is None) == ("c", False)
    rx("replay", expect=0)


def test_a_goal_too_long_for_the_window_goes_to_a_larger_one(rx, server, another, configure):
    small, large = another("llamacpp", window=1024), another("llamacpp", window=65536)
    configure("", *({"model": f"llamacpp:{s.port}", "base_url": s.url} for s in (small, large)))
    large.script(done())
    fallbacks = [f"--fallback=llamacpp:{s.port}" for s in (small, large)]
    rx("word " * 5000, "--context-window", 2048, *fallbacks, expect=0)
    assert routes(rx) == [("scripted", f"llamacpp:{large.port}", "overflow")]
    assert server.requests == small.requests == []
    rx("replay", expect=0)


def test_a_refusal_for_size_that_nothing_can_mend_switches_too(rx, server, spare):
    server.script(http_error(400, "context_length_exceeded"))
    spare.script(done())
    rx("a goal", *SPARE, expect=0)
    assert routes(rx) == [("scripted", "spare", "overflow")]


def test_each_model_falls_back_to_envelope_mode_by_itself(rx, server, another, configure):
    plain = another(tools=False)
    configure("", {"model": "spare", "base_url": plain.url})
    server.script(QUOTA)
    plain.script(call("exec", command="true"), done())
    rx("a goal", *SPARE, expect=0)
    assert rx.data("run.configured")[-1]["model"]["tool_mode"] == "envelope"


class TestAddressesAndKeys:
    @pytest.mark.parametrize("prefix", ["", "vllm:"])
    def test_a_model_of_the_same_provider_shares_its_address_and_key(self, rx, server, prefix):
        server.key = "the-key-of-this-server"
        server.script(QUOTA, done())
        flags = ("-m", f"{prefix}scripted", "--fallback", f"{prefix}other")
        result = rx("a goal", *flags, env={"RX_API_KEY": server.key}, expect=0)
        assert [request["model"] for request in server.requests] == ["scripted", "other"]
        assert "does not list the fallback other" in result.stderr

    def test_another_provider_gets_neither(self, rx, server, another):
        ollama = another("ollama")
        server.script(QUOTA)
        ollama.script(http_error(401), done())
        server.respond = lambda request: QUOTA
        env = {"RX_API_KEY": "the-key-of-this-server", "OLLAMA_HOST": ollama.root}
        rx("a goal", "--fallback", "ollama:scripted", env=env, expect=4)
        rx("resume", env=env, expect=0)
        assert keys_seen(ollama) == {None}

    def test_a_provider_from_the_config_gets_its_own_key(self, rx, server, another, configure):
        lab = another(key="the-key-of-the-lab")
        configure(f'[providers.lab]\nbase_url = "{lab.url}"\nkey_env = "LAB_PASS"')
        server.script(call("exec", command="echo [$LAB_PASS]"), QUOTA)
        lab.script(done())
        env = {"RX_API_KEY": "the-key-of-this-server", "LAB_PASS": lab.key}
        rx("a goal", "--fallback", "lab:scripted", env=env, expect=0)
        assert keys_seen(lab) == {f"Bearer {lab.key}"}
        assert rx.results()[0][2].startswith("[]")

    def test_a_password_is_not_logged_and_is_found_again(self, rx, server, another, configure):
        spare = another()
        configure("", {"model": "spare", "base_url": spare.url.replace("//", "//me:hun%40ter2@")})
        server.script(LOOK, QUOTA)
        spare.script(done())
        rx("a goal", *SPARE, "--max-steps", 1, expect=3)
        rx("resume", "--max-steps", 5, expect=0)
        assert keys_seen(spare) == {"Basic bWU6aHVuQHRlcjI="}
        assert "ter2" not in rx.log_file().read_text()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--fallback", "anthropic"], "ANTHROPIC_API_KEY"),
        (["--fallback", "local:missing.gguf"], "There is no file"),
        (["--fallback", "auto"], "-m auto"),
        (["-m", "vllm:scripted", "--fallback", "antropic:claude"], "Did you mean anthropic?"),
        (["-m", "gpt-4o", "--fallback", "other", "--max-cost", "1"], "price of other is unknown"),
    ],
)
def test_a_fallback_that_could_never_work_starts_nothing(rx, server, flags, said):
    assert said in rx("a goal", *flags, expect=2).stderr
    assert server.requests == []


def test_ctrl_c_while_a_fallback_loads_is_an_interruption(rx, server, another, configure):
    loading = another("llamacpp")
    ready, loading.pages["/props"] = loading.pages["/props"], http_error(503, "Loading model")
    configure("", {"model": "llamacpp:scripted", "base_url": loading.url})
    server.script(QUOTA, QUOTA)
    process = rx.start("a goal", "--fallback", "llamacpp:scripted")
    assert "Waiting for the server" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert rx.finish(process).returncode == 130
    loading.pages["/props"] = ready
    loading.script(done())
    rx("resume", expect=0)
    rx("replay", expect=0)


def test_a_fallback_is_not_loaded_until_it_is_needed(rx, server, workspace):
    (workspace / "broken.gguf").write_text("no model")
    server.script(done())
    assert rx("a goal", "--fallback", "local:broken.gguf", expect=0).stderr == ""


def test_one_budget_covers_every_model(rx, server, configure):
    prices = "".join(f"[prices.{m}]\ninput = 1\noutput = 1\n" for m in ("scripted", "other"))
    configure(f'fallback = "other"\n{prices}')
    server.script(with_usage(LOOK, 600_000, 0), QUOTA, with_usage(LOOK, 600_000, 0))
    rx("a goal", "--max-cost", 1, expect=3)
    assert "$1.2" in rx.outcome()["summary"]


class TestResume:
    def test_the_place_in_the_chain_survives_a_kill(self, rx, server, spare):
        server.script(QUOTA)
        spare.script(stall(), done())
        process = rx.start("a goal", *SPARE)
        assert spare.stalled.wait(60)
        process.kill()
        rx.finish(process)
        (rx.home / "config.toml").unlink()
        rx("resume", expect=0)
        assert (len(server.requests), len(rx.data("run.configured"))) == (1, 2)
        rx("replay", expect=0)

    def test_options_override_the_record(self, rx, server, spare):
        server.respond = spare.respond = lambda request: QUOTA

        def asked(*flags):
            known = len(rx.data("model.failed"))
            rx("resume", *flags, expect=4)
            return [failure["model"] for failure in rx.data("model.failed")[known:]]

        rx("a goal", expect=4)
        assert asked(*SPARE) == ["scripted", "spare"]
        assert asked("-m", "new") == ["new", "spare"]
        assert asked("--fallback", "third") == ["new", "third"]
        assert asked("--fallback", "none") == ["new"]
        assert len(spare.requests) == 2

    def test_a_new_address_is_the_first_models(self, rx, server, spare):
        spare.script(QUOTA)
        server.script(done())
        rx("a goal", *SPARE, "--base-url", dead_url(), expect=4)
        rx("resume", "--base-url", server.url, expect=0)
        assert answerers(rx) == ["scripted"]


def test_a_goal_with_one_model_imports_no_routing(rx, server):
    server.script(done())
    imports = rx("a goal", env={"PYTHONPROFILEIMPORTTIME": 1}, expect=0).stderr
    assert "rx.app.modelling" in imports
    assert "routing" not in imports

import pytest

from tests.routing.support import QUOTA, answerers, dead_url, keys_seen, routes
from tests.support.server import call, done

AUTO = ("-m", "auto")


def test_a_plain_list_is_an_order_of_preference_and_of_fallback(rx, server, configure):
    configure('models = ["anthropic", "one", "two"]')
    server.script(QUOTA, done())
    result = rx("a goal", *AUTO, expect=0)
    assert routes(rx) == [(None, "one", "rules"), ("one", "two", "quota")]
    assert "Leaving out anthropic" in result.stderr
    rx("replay", expect=0)


def test_a_list_alone_turns_auto_on(rx, server, configure):
    configure("", {"model": "a", "base_url": dead_url()}, {"model": "b", "base_url": server.url})
    server.script(done())
    rx("a goal", env={"RX_MODEL": None, "RX_BASE_URL": None}, expect=0)
    assert routes(rx) == [(None, "a", "rules"), ("a", "b", "down")]


def test_with_no_list_it_takes_the_usual_model_and_says_so(rx, server):
    server.respond = lambda request: done()
    rx("a goal", "--id", "named", *AUTO, env={"OPENAI_API_KEY": "sk-never-to-be-used"}, expect=0)
    found = {"RX_MODEL": "auto", "RX_BASE_URL": None, "RX_DISCOVER": server.root}
    rx("a goal", "--id", "found", env=found, expect=0)
    for goal in ("named", "found"):
        (routed,) = rx.data("model.routed", goal)
        assert (routed["model"], "no `models`" in routed["reason"]) == ("scripted", True)


def test_an_address_given_with_auto_gets_no_clouds_key(rx, server, configure):
    configure('model = "openai"')
    server.script(done())
    env = {"RX_MODEL": None, "RX_BASE_URL": None, "OPENAI_API_KEY": "sk-never-to-be-used"}
    rx("a goal", *AUTO, "--base-url", server.url, env=env, expect=0)
    assert keys_seen(server) == {None}


def test_the_kind_of_task_decides_once_a_goal(rx, server, configure):
    configure("", {"model": "any"}, {"model": "fixer", "good_for": ["debug"]})
    server.script(call("list_dir"), done())
    rx("Fix the crash", *AUTO, expect=0)
    assert answerers(rx) == ["fixer", "fixer"]
    assert "(debug)" in rx.data("model.routed")[0]["reason"]


@pytest.mark.parametrize("source", ["big.txt", "-"])
def test_the_servers_own_word_on_tools_and_windows_counts(
    rx, another, configure, workspace, source
):
    servers = {
        "small": another("llamacpp", window=4096),
        "plain": another("llamacpp", tools=False),
        "able": another("llamacpp"),
    }
    configure("", *({"model": name, "base_url": s.url} for name, s in servers.items()))
    servers["able"].script(done())
    (workspace / "big.txt").write_text(text := "word " * 5000)
    rx("a goal", *AUTO, "--attach", source, input=text * (source == "-"), expect=0)
    reason = rx.data("model.routed")[-1]["reason"]
    assert "too many for small" in reason
    assert "plain can't call tools" in reason
    assert rx.data("context.compacted") == []


def test_step_by_step_and_across_a_resume(rx, server, configure):
    strong = {"model": "strong", "good_for": ["plan", "debug"]}
    configure('route = "step"', {"model": "cheap"}, strong)
    server.script(call("list_dir"), call("exec", command="false"), call("list_dir"), done())
    rx("a goal", *AUTO, "--max-steps", 2, expect=3)
    configure()
    rx("resume", "--max-steps", 9, expect=0)
    assert answerers(rx) == ["strong", "cheap", "strong", "cheap"]
    assert len(routes(rx)) == 4
    rx("replay", expect=0)


def test_steps_do_not_go_back_to_a_model_that_failed_or_got_stuck(rx, server, configure):
    configure('route = "step"\nmodels = ["spent", "stuck"]\nfallback = "last"')
    looks = [call("list_dir")] * 7
    server.script(QUOTA, *looks, done())
    rx("a goal", *AUTO, expect=0)
    assert answerers(rx) == ["stuck"] * 6 + ["last"] * 2


def test_a_name_alone_is_looked_up_in_the_list(rx, another, configure):
    ollama = another("ollama")
    ollama.script(done(), done())  # in envelope mode, the first is refused for following no work
    table = {"base_url": ollama.root, "context_window": 5000, "tools": False}
    configure("context_window = 9000", {"model": "ollama:scripted", **table})
    rx("a goal", "-m", "scripted", env={"RX_BASE_URL": None}, expect=0)
    spec = rx.data("run.configured")[0]["model"]
    assert (spec["provider"], spec["context_window"]) == ("ollama", 5000)
    assert (spec["tool_mode"], routes(rx)) == ("envelope", [])


def test_a_workspace_lists_no_model_until_it_is_trusted(rx, server, another, workspace):
    other = another()
    table = f'[models.theirs]\nbase_url = "{other.url}"'
    (workspace / "rx.toml").write_text(f'fallback = "theirs"\nroute = "step"\n{table}')
    server.script(QUOTA)
    assert "Ignoring fallback, route, models" in rx("a goal", *AUTO, expect=4).stderr
    assert other.visits == []
    assert other.url in rx("trust", expect=0).stdout
    other.script(done())
    rx("a goal", *AUTO, expect=0)

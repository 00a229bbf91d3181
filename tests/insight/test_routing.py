"""Learned routing: through the command, and in seeded simulations."""

import random
from statistics import fmean

import pytest

from benchmarks import routing as simulation
from rx.advisers.routing.bandit import Temper
from rx.app.insight.archive import facts_in
from rx.insight.rewards import earnings
from rx.insight.spans import Trace
from rx.models.embedded.shelf import DEFAULT
from rx.models.providers import provider_named
from tests.extending.test_plugins import PACK
from tests.insight.support import Log, store
from tests.support.server import call, done

ANTHROPIC = provider_named("anthropic")
AUTO = ("-m", "auto")
LIST = 'models = ["weak", "strong"]\n'


def history(model, *results, text="fix the bug", **reply):
    for number, passed in enumerate(results):
        log = Log(f"{model}-{text[:3]}{number}", text, model)
        yield log.add("model.routed", cause="rules", **{"from": None}).reply(**reply).stop(passed)


def routes(rx, goal):
    return [(route["model"], route["cause"]) for route in rx.data("model.routed", goal)]


@pytest.fixture(autouse=True)
def _always_done(server):
    server.respond = lambda request: done()


def test_it_leaves_the_rules_for_the_listed_model_that_earns_more(rx, configure):
    configure(LIST + "[learning]\nexplore = 0")
    past = *history("weak", False, False), *history("strong", True, False, True)
    store(rx, *past, *history("unlisted", *[True] * 5), *history("weak", True, True, text="docs"))
    rx("fix the crash", "--id", "debug", *AUTO, expect=0)
    rx("write the readme", "--id", "write", *AUTO, expect=0)
    rx("fix the crash", "--id", "ruled", *AUTO, "--router", "rules", expect=0)
    assert [routes(rx, goal) for goal in ("debug", "write", "ruled")] == [
        *([("strong", "learned")], [("weak", "rules")], [("weak", "rules")])
    ]
    assert "after 3 such goals" in rx.data("model.routed", "debug")[0]["reason"]
    believed = [(r["kind"], r["model"]) for r in rx.json("stats", "--routing") if r["chosen"]]
    assert believed == [("debug", "strong"), ("write", "weak")]


def test_a_try_needs_a_check_and_lasts_through_a_resume(rx, server, configure):
    configure(LIST)
    store(rx, *history("weak", True, False, False, True))
    rx("fix it now", "--id", "unchecked", *AUTO, expect=0)
    server.script(call("list_dir"))
    rx("fix it now", "--id", "try", *AUTO, "--check", "true", "--max-steps", "1", expect=3)
    rx("resume", "try", "fix it still", expect=0)
    assert routes(rx, "unchecked") == [("weak", "rules")]
    assert routes(rx, "try") == [("strong", "explore")]
    assert {reply["model"] for reply in rx.data("model.replied", "try")} == {"strong"}
    rx("replay", "try", expect=0)


@pytest.mark.parametrize("weight", ["cost", "latency", "energy"])
def test_a_weight_makes_it_frugal(rx, configure, weight):
    prices = "[prices.weak]\ninput = 0\noutput = 0\n[prices.strong]\ninput = 5000\noutput = 0\n"
    weights = dict.fromkeys(("cost", "latency"), 0) | {weight: 2}
    table = "".join(f"{name} = {value}\n" for name, value in weights.items())
    configure(f'models = ["strong", "weak"]\n{prices}[rewards]\n{table}')
    dear = history("strong", *[True] * 4, ms=600_000, joules=50_000)
    store(rx, *dear, *history("weak", True, True, False, True, joules=10))
    (chosen,) = (row for row in rx.json("stats", "--routing") if row["chosen"])
    assert (chosen["model"], chosen["by_rules"], chosen["quality_reward"]) == ("weak", False, 0.75)


def begun_by_the_weak():
    return Log("g", model="weak").reply().reply()


def taken_over():
    return begun_by_the_weak().add("model.routed", cause="stuck", **{"from": "weak"})


def resumed(log):
    return log.add("goal.resumed")


@pytest.mark.parametrize(
    "log",
    [
        taken_over(),
        resumed(begun_by_the_weak().stop(False)),
        resumed(begun_by_the_weak().stop(None).add("goal.judged", by="user", score=0.0)),
    ],
    ids=["stuck", "failed its check", "rated bad"],
)
def test_a_model_gets_no_credit_for_its_successors_work(rx, log):
    store(rx, log.use("strong").reply().stop(True))
    earned = {row["model"]: row["quality_reward"] for row in rx.json("stats", "--routing")}
    assert earned == {row["model"]: row["verified"] for row in rx.json("stats")}
    assert earned == {"weak": 0, "strong": 1}


def test_a_verdict_that_is_not_one_models_doing_teaches_nothing():
    def earned(log):
        facts = facts_in(Trace.of(log.events))
        return {each.model: each.quality for each in earnings(facts, lambda use: None)}

    assert earned(begun_by_the_weak().use("strong").reply().stop(True)) == {}
    starved = taken_over().use("strong").reply().add("run.stopped", reason="limit", summary="")
    assert earned(starved) == {"weak": 0}


def test_a_listed_name_finds_the_record_of_the_model_that_it_stands_for(rx, configure, tmp_path):
    rx.env["XDG_CACHE_HOME"] = tmp_path
    (shelf := tmp_path / "rx/models/owner--repo/Q4_K_M").mkdir(parents=True)
    (shelf / "weights.gguf").touch()
    shelf.with_name(DEFAULT).symlink_to(shelf.name)
    configure('models = ["local:owner/repo", "anthropic"]')
    logs = [Log(goal, model=model) for goal, model in (("a", "local:a"), ("b", "anthropic:other"))]
    logs[0].spec["name"] = "owner/repo:Q4_K_M"
    store(rx, *(log.reply().stop(True) for log in logs))
    local, cloud = rx.json("stats", "--routing")
    assert (local["model"], local["goals"]) == ("local:owner/repo:Q4_K_M", 1)
    assert (cloud["model"], cloud["goals"]) == (f"anthropic:{ANTHROPIC.default_model}", 0)


def test_plugins_route_and_reward_but_only_among_the_listed(rx, configure):
    wild = "@rx.router\ndef wild(task):\n    return rx.Route('anthropic', 'It is best.')"
    plugins = f'plugins = ["mine.py", "{PACK}/rx_example_pack.py"]\n'
    configure(f"{LIST}{plugins}[rewards]\nfew_steps = 1", mine=wild)
    rx(
        "urgent: mend it",
        "--id",
        "a",
        *AUTO,
        "--router",
        "urgent_last",
        "--check",
        "true",
        expect=0,
    )
    assert routes(rx, "a") == [("strong", "x.urgent_last")]
    assert rx.json("trace", "a")[-1]["rewards"]["few_steps"] == 0.9
    result = rx("a goal", "--id", "b", *AUTO, "--router", "wild", expect=0)
    assert routes(rx, "b") == [("weak", "rules")]
    assert "'anthropic' is not one of weak, strong" in result.stderr
    assert "rules, learned, wild" in rx("a goal", *AUTO, "--router", "nope", expect=2).stderr
    assert "Add -m auto" in rx("a goal", "--router", "rules", expect=2).stderr


def mean_shares(runs):
    each = [simulation.shares(steps) for steps in runs]
    return {name: fmean(run[name] for run in each) for name in ("learned", "rules", "best single")}


def test_within_200_goals_it_nears_the_oracle_and_beats_the_rules_and_every_model():
    world = simulation.steady(simulation.TYPICAL)
    shares = mean_shares(simulation.simulate(world, 200, seed) for seed in range(20))
    assert shares["learned"] > max(0.9, shares["rules"], shares["best single"])


def test_in_worlds_drawn_at_random_it_nears_the_oracle_and_beats_the_rules():
    worlds = (simulation.steady(simulation.random_world(random.Random(~n))) for n in range(20))
    shares = mean_shares(simulation.simulate(world, 200, n) for n, world in enumerate(worlds))
    assert shares["learned"] > max(0.9, shares["rules"])


def test_it_follows_models_that_get_better_and_worse():
    runs = [simulation.simulate(simulation.after_a_change, 350, seed) for seed in range(5)]

    def share(model, start):
        return fmean(step.model == model for steps in runs for step in steps[start : start + 50])

    assert share("coder", 300) < share("coder", 150) / 2
    assert share("small", 300) > share("small", 150)


@pytest.mark.parametrize(("share", "one_in"), [(0.2, 5), (0.1, 10), (0.3, 4), (0, 200)])
def test_tries_stay_within_their_bound(share, one_in):
    world = simulation.steady(simulation.random_world(random.Random(1)))
    tries = [step.explored for step in simulation.simulate(world, 200, 0, Temper(share))]
    assert max(sum(tries[n : n + one_in]) for n in range(200)) == bool(share)

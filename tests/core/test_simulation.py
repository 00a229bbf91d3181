from collections import Counter

import pytest

from rx.core import events as ev
from rx.core.runner import Runner
from tests.support.simulation import ActsBeforeItWrites, simulate

NEVER = 10**9


def test_random_schedules_keep_every_invariant():
    seen = Counter()
    for seed in range(2000):
        world = simulate(seed)
        seen["crash"] += world.crashes
        for event in world.log:
            seen[event.type, getattr(event, "status", getattr(event, "source", None))] += 1
    # The schedules prove something only while they reach all of this.
    assert seen["crash"] > 2000
    assert {key[0] for key in seen if key != "crash"} == set(ev.PAYLOAD_TYPES)
    for status in ("ok", "error", "timeout", "cancelled", "denied", "unknown"):
        assert seen["tool.finished", status] > 10
    for source in ("SIGINT", "SIGHUP", "adviser", "kernel"):
        assert seen["run.stopped", source] > 10


def test_a_crash_at_each_point_in_turn_keeps_every_invariant():
    for seed in range(30):
        for point in range(1, simulate(seed, NEVER).points + 1):
            assert simulate(seed, point).crashes == 1


def test_a_seed_gives_the_same_log_every_time():
    assert simulate(7).log == simulate(7).log != simulate(8).log


class ForgetsThatItResumed(Runner):
    def _perform(self, effect):
        fresh = effect._replace(resumed=False) if hasattr(effect, "resumed") else effect
        return super()._perform(fresh)


@pytest.mark.parametrize(
    ("runner", "fault"),
    [(ActsBeforeItWrites, "before its request was durable"), (ForgetsThatItResumed, "twice")],
)
def test_a_broken_runner_is_caught_and_the_seed_is_printed(runner, fault):
    with pytest.raises(AssertionError, match=rf"seed \d+: .*{fault}.*scripts/simulate --seed"):
        [simulate(seed, runner=runner) for seed in range(100)]

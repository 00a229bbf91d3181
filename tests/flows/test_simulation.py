"""Flows in the seeded simulation. `scripts/simulate --flows` runs many more schedules."""

import pytest

from rx.app.event_types import OTHER_TYPES
from tests.support.flow_simulation import NEVER, simulate_flow
from tests.support.simulated_flows import flows


def test_random_schedules_keep_every_invariant():
    worlds = [simulate_flow(seed) for seed in range(4 * len(flows()))]
    # The schedules prove something only while they reach all of this.
    assert sum(world.crashes for world in worlds) > 100
    seen = {event.type for world in worlds for event in world.log}
    of_stages = [name for name in OTHER_TYPES if name.startswith("stage.")]
    assert seen > {*of_stages, "approval.answered", "stop.requested"}


def test_a_crash_at_each_point_of_parallel_attempts_changes_no_decision():
    seed, unbroken = 0, simulate_flow(0, NEVER)
    assert unbroken.flow.name == "best-of"
    for point in range(1, unbroken.points + 1):
        assert simulate_flow(seed, point, unbroken=unbroken).crashes == 1


@pytest.mark.parametrize(
    ("sabotage", "fault"),
    [
        ("early", "before its request was durable|is damaged"),
        ("forgetful", "a stage ran again|stage.judged where"),
        ("hasty", "Replay differs|does not fit its flow"),
    ],
)
def test_a_broken_flow_is_caught_and_the_seed_is_printed(sabotage, fault):
    with pytest.raises(AssertionError, match=rf"seed \d+: .*({fault}).*--flows --seed"):
        [simulate_flow(seed, sabotage=sabotage) for seed in range(len(flows()) - 1, 100)]

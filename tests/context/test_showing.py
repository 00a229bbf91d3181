"""`rx show --context`."""

import re

import pytest

from tests.context.support import GOAL, Limited, by_bytes, compactions, printing
from tests.support.server import call, calls


def test_it_shows_the_layers_and_the_compactions(rx, server):
    first = calls(call("write_file", path="ledger", content="1"), text="Plan: count, then write.")
    model = Limited(server, 3000, [first, *map(printing(2), range(20))])
    rx(GOAL, "--id", "g", "--context-window", 3000, "--check", "true", expect=0)

    (shown,) = rx.json("show", "g", "--context")
    assert (shown["window"], shown["limit"], shown["calibrated"]) == (3000, 2000, True)
    assert shown["tokens"] == pytest.approx(by_bytes(model.work[-1]), abs=80)
    layers = shown["layers"]
    assert sum(layer["tokens"] for layer in layers.values()) == shown["tokens"]
    assert list(layers["L0"]["parts"]) == ["instructions", "tools", "goal", "notices", "plan"]
    assert list(layers["L2"]["parts"]) == ["summary", "files_touched"]
    assert len(shown["compactions"]) == len(compactions(rx)) > 0

    text = rx("show", "g", "--context", expect=0).stdout
    assert "of a window of 3,000" in text
    assert re.search(rf"L1 recent steps \(\d+\) +{layers['L1']['tokens']:,} +[\d.]+%", text)
    assert re.search(r"after step \d+: .*\d+ messages summarised", text)


def test_it_says_when_the_window_is_unknown(rx, server):
    Limited(server, 3000, [])
    rx(GOAL, "--id", "g", expect=0)
    text = rx("show", "g", "--context", expect=0).stdout
    assert "The window is unknown" in text
    assert "0 compactions so far." in text

from benchmarks.bench import peers, pi
from benchmarks.bench.figures import compared
from benchmarks.bench.trial import Settings, rx_subject
from tests.support.command import RX


def test_rx_can_stand_in_for_the_peer(monkeypatch):
    monkeypatch.setattr(pi, "subject", rx_subject)
    monkeypatch.setattr(pi, "version", lambda program: "stand-in")
    figures = {figure.name: figure for figure in peers.measure(Settings(RX, RX, quick=True))}
    assert figures["first request"].met
    assert len(set(figures["first request"].values.values())) == 1


def test_a_target_can_be_missed():
    assert compared("time", "ms", {"rx": 1, "peer": 2}, at_most=1 / 2).met is True
    assert compared("time", "ms", {"rx": 1.1, "peer": 2}, at_most=1 / 2).met is False

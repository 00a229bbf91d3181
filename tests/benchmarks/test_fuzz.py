"""The fuzzer's targets, without atheris."""

import itertools
from random import Random

import pytest

from benchmarks.fuzz.mutating import Mutator
from benchmarks.fuzz.targets import TARGETS
from rx.models import streams


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_passes_its_seeds_and_their_mutants(name):
    target = TARGETS[name]
    mutator = Mutator(Random(1), ["text", "name"], ["type", "index"], lambda data: data[1:])
    seeds = list(itertools.islice(target.seeds(), 12))
    mutants = [target.mutate(mutator, seed)[: target.most_bytes] for seed in seeds * 2]
    for data in (*seeds, *mutants):
        target.check(data)
    assert len(set(mutants) - set(seeds)) > len(seeds) // 2
    assert len(target.vocabulary()[0]) > 10


def test_a_reader_that_loses_a_line_between_chunks_is_caught(monkeypatch):
    monkeypatch.setattr(
        streams, "lines", lambda chunks: (s for c in chunks for s in c.split(b"\n"))
    )
    with pytest.raises(AssertionError, match="where the chunks end"):
        list(map(TARGETS["chat"].check, TARGETS["chat"].seeds()))

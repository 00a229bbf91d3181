from benchmarks.bench import plugins
from benchmarks.bench.trial import Settings
from tests.support.command import RX


def test_files_and_packages_are_found_and_timed_against_none():
    figures = plugins.measure(Settings(RX, quick=True))
    compared = [list(figure.values) for figure in figures]
    assert compared == [["ten files", "none"], ["ten packages", "none"]]

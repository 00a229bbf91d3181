"""Against a made-up powercap tree, and a stand-in for NVIDIA's library."""

import shutil
import subprocess

import pytest

from rx.insight.energy import Counter, Meter, rapl_counters
from tests.support.server import call, done, reply

ZONES = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "dram",
    "intel-rapl:1": "psys",
    "intel-rapl-mmio:0": "package-0",
}
NVML = """
static unsigned long long millijoules;
int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *device) { *device = index + 1; return 0; }
int nvmlDeviceGetTotalEnergyConsumption(long device, unsigned long long *energy) {
    *energy = device == 1 ? millijoules += 7000 : 0;
    return device == 1 ? 0 : 3; /* the second card is too old */
}
"""
LOCAL = ("-m", "llamacpp:scripted")


@pytest.fixture
def burn(rx, tmp_path):
    """Each zone's counter rises by so many joules, and wraps at 100."""
    rx.env["RX_POWERCAP"] = tree = tmp_path / "powercap"
    for zone, name in ZONES.items():
        (tree / zone).mkdir(parents=True)
        for file, text in (("name", name), ("energy_uj", 90e6), ("max_energy_range_uj", 100e6)):
            (tree / zone / file).write_text(f"{text}\n".replace(".0", ""))

    def burn(joules, turn=None):
        for counter in tree.glob("*/energy_uj"):
            counter.write_text(str((int(counter.read_text()) + joules * 10**6) % 10**8))
        return turn

    return burn


def test_only_a_local_models_replies_are_metered(rx, server, burn):
    server.script(lambda request: burn(20, call("list_dir")), lambda request: burn(5, done()))
    rx("look around", *LOCAL, expect=0)
    server.script(lambda request: burn(5, done()))
    rx("look around", expect=0)  # a bare address may be a proxy for a cloud
    rows = {row["model"]: row["joules"] for row in rx.json("stats")}
    assert rows == {"llamacpp:scripted": 50, "scripted": None}


def test_the_benchmarks_report_it_and_a_hidden_test_outranks_the_check(rx, server, burn):
    suite = 'version = 1\n[[goals]]\nname = "a"\ngoal = "Do it"\ncheck = "true"\ntest = "false"'
    (rx.workspace / "suite.toml").write_text(suite)
    server.script(lambda request: burn(3, done()))
    assert "6.0 J" in rx("bench", "goals", "suite.toml", *LOCAL, expect=0).stdout
    (row,) = rx.json("stats")
    assert (row["verified"], row["quality"]) == (1, 0)
    server.respond = lambda request: burn(4, reply("Once upon a time."))
    (level,) = rx.json("bench", "speed", *LOCAL, "--concurrency", "1", "--requests", "1")
    assert level["joules_per_token"] == 8 / level["output_tokens"]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_gpu_is_read_through_nvml(rx, server, tmp_path):
    compile_it = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libnvidia-ml.so.1"]
    subprocess.run(compile_it, input=NVML, text=True, check=True)
    server.script(done())
    rx("look around", *LOCAL, env={"LD_LIBRARY_PATH": tmp_path, "RX_POWERCAP": tmp_path}, expect=0)
    usage = rx.data("model.replied")[0]["usage"]
    assert (usage["joules"], usage["meter"]) == (7, "nvml")


def test_calls_at_once_share_the_energy(rx, burn):
    meter = Meter(rapl_counters(rx.env["RX_POWERCAP"]))
    with meter.measuring() as first:
        burn(1)
        with meter.measuring() as second:
            burn(4)
    assert (first.joules, second.joules) == (6, 4)


def test_a_counter_that_fails_stands_still_or_is_reset_gives_no_figure(rx, burn):
    (rx.env["RX_POWERCAP"] / "intel-rapl:0:1/energy_uj").unlink()
    assert rapl_counters(rx.env["RX_POWERCAP"]) == []
    for values in (["5", "5"], ["5", "3"], ["5", "gone"]):
        with Meter(
            [Counter("nvml", lambda left=values: float(left.pop(0)))]
        ).measuring() as reading:
            pass
        assert reading.joules is None

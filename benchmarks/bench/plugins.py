"""Launch to first request with ten plugins that the goal doesn't use, against none."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.bench.figures import Figure, compared, interleaved, median_ms, require
from benchmarks.bench.trial import Settings, converse, new_scratch, rx_subject, wall_s
from benchmarks.scratch import Scratch

_NAMES = [f"unused_{number}" for number in range(10)]
# With the imports of a real one, so that loading it would show.
_PLUGIN = '''import httpx, pydantic, rx

@rx.tool
def {name}(url: str) -> str:
    """Fetch a page."""
    return httpx.get(url).text
'''


def measure(settings: Settings) -> Iterator[Figure]:
    ways: dict[str, Callable[[Scratch], None]] = {"ten files": _name_files}
    if Path(settings.rx).with_name("python").exists():  # the executable takes no packages
        ways["ten packages"] = _install_packages
    with ExitStack() as stack:
        homes = {name: stack.enter_context(new_scratch()) for name in ("none", *ways)}
        for name, scratch in homes.items():
            _prepare(scratch)
            if name in ways:
                ways[name](scratch)
                wall_s(scratch, [settings.rx, "tools"])
                listing = scratch.output.read_text()
                require(all(tool in listing for tool in _NAMES), f"rx did not find the {name}.")
        trials = {name: partial(_launch_s, settings, scratch) for name, scratch in homes.items()}
        interleaved(1, trials)  # creates each store
        times = interleaved(1 if settings.quick else 81, trials)
    for name in ways:
        launches = {each: _undisturbed_ms(times[each]) for each in (name, "none")}
        yield compared("launch, in the fastest quarter", "ms", launches, at_most=1.1)


def _undisturbed_ms(seconds: list[float]) -> float:
    """Other work only adds time, and moves a plain median by more than is being looked for."""
    return median_ms(sorted(seconds)[: len(seconds) // 4 + 1])


def _launch_s(settings: Settings, scratch: Scratch) -> float:
    return converse(scratch, rx_subject(settings.rx), 0).launch_s


def _prepare(scratch: Scratch) -> None:
    """Each subject has a config and a folder for packages, so that only the plugins differ."""
    scratch.rx_home.mkdir()
    (scratch.rx_home / "config.toml").write_text("version = 1\n")
    (scratch.folder / "site").mkdir()
    scratch.env["PYTHONPATH"] = str(scratch.folder / "site")


def _name_files(scratch: Scratch) -> None:
    for name in _NAMES:
        (scratch.rx_home / f"{name}.py").write_text(_PLUGIN.format(name=name))
    files = json.dumps([f"{name}.py" for name in _NAMES])
    (scratch.rx_home / "config.toml").write_text(f"version = 1\nplugins = {files}\n")


def _install_packages(scratch: Scratch) -> None:
    """As pip leaves them."""
    site = scratch.folder / "site"
    for name in _NAMES:
        (site / f"{name}.py").write_text(_PLUGIN.format(name=name))
        (about := site / f"{name}-1.0.dist-info").mkdir()
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[rx.tools]\n{name} = {name}:{name}\n")

import compileall
import json
import os
import signal
import tempfile

import click

from benchmarks.bench import (
    context,
    endurance,
    flows,
    guards,
    hardware,
    page,
    passthrough,
    peers,
    plugins,
    pool,
    snapshots,
    start,
    stats,
    store,
    streams,
    workers,
)
from benchmarks.bench.agents import PEERS
from benchmarks.bench.figures import Figure, WorkNotDone, number
from benchmarks.bench.trial import Settings, run_goal, rx_subject
from benchmarks.scratch import ROOT, share_cache
from tests.support.command import RX

SECTIONS = {
    "peers": peers,
    "start": start,
    "plugins": plugins,
    "store": store,
    "endurance": endurance,
    "workers": workers,
    "guards": guards,
    "pool": pool,
    "snapshots": snapshots,
    "context": context,
    "flows": flows,
    "stats": stats,
    "passthrough": passthrough,
    "streams": streams,
    "page": page,
}
_PROGRAM = click.Path(exists=True, dir_okay=False, executable=True)
_VERDICTS = {True: "met", False: "MISSED", None: ""}


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--rx", type=_PROGRAM, default=RX, help="Another rx to measure, such as dist/rx.")
@click.option("--executable", type=_PROGRAM, help="A built rx, which `peers` and `start` add.")
@click.option(
    "--peer",
    multiple=True,
    type=click.Choice(list(PEERS)),
    help="Only this peer; repeatable. Each is installed into a cache, once: 1.7 GB for all.",
)
@click.option(
    "--steps",
    multiple=True,
    type=click.IntRange(min=1, max=1000),
    help="The goals of `peers` take this many steps; repeatable. Default: 20, 200 and 1000.",
)
@click.option("--quick", is_flag=True, help="Tiny sizes: shows that it works, not how fast.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def bench(
    sections: tuple[str, ...],
    rx: str,
    executable: str | None,
    peer: tuple[str, ...],
    steps: tuple[int, ...],
    quick: bool,
    as_json: bool,
) -> None:
    """Measure rx against a scripted model. With no section named, run them all.

    Times are medians of interleaved runs. A missed target is only reported; exit 1 means that a
    subject did not do its work.
    """
    settings = Settings(
        os.path.abspath(rx), quick, executable and os.path.abspath(executable), peer, steps
    )
    about = hardware.describe() | {"rx": settings.rx, "sizes": "quick" if quick else "full"}
    lines = [json.dumps({"about": about})] if as_json else [f"{k}: {v}" for k, v in about.items()]
    click.echo("\n".join(lines))
    compileall.compile_dir(ROOT / "rx", quiet=2)  # as installing it would
    try:
        with tempfile.TemporaryDirectory(prefix="rx-bench-cache-") as cache:
            # The executable unpacks itself on its first start, which is not the start to time.
            share_cache(cache)
            for program in filter(None, (settings.rx, settings.executable)):
                run_goal(rx_subject(program), 1)
            for section in sections or SECTIONS:
                if not as_json:
                    click.echo(f"\n{section}: {SECTIONS[section].__doc__}")
                for figure in SECTIONS[section].measure(settings):
                    as_object = {"section": section, **figure._asdict()}
                    click.echo(json.dumps(as_object) if as_json else _as_text(figure))
    except WorkNotDone as error:
        raise click.ClickException(str(error)) from error


def _as_text(figure: Figure) -> str:
    values = ", ".join(f"{name}: {number(value)}" for name, value in figure.values.items())
    title = f"{figure.name} ({figure.unit})" if figure.unit else figure.name
    line = f"  {_VERDICTS[figure.met]:<7}{title:<44} {values}"
    line += f"  [{figure.target}]" if figure.target else ""
    return f"{line}\n{'':11}{figure.note}" if figure.note else line


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    bench(prog_name="scripts/bench")

import compileall
import json
import os
import signal
import tempfile

import click

from benchmarks.bench import (
    context,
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
from benchmarks.bench.figures import Figure, WorkNotDone
from benchmarks.bench.trial import Settings, run_goal, rx_subject
from benchmarks.scratch import ROOT, share_cache
from tests.support.command import RX

SECTIONS = {
    "peers": peers,
    "start": start,
    "plugins": plugins,
    "store": store,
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
@click.option("--pi", type=_PROGRAM, help="pi's program. Default: npm installs it into a cache.")
@click.option("--quick", is_flag=True, help="Tiny sizes: shows that it works, not how fast.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def bench(sections: tuple[str, ...], rx: str, pi: str | None, quick: bool, as_json: bool) -> None:
    """Measure rx against a scripted model. With no section named, run them all.

    Times are medians of interleaved runs. A missed target is only reported; exit 1 means that a
    subject did not do its work.
    """
    settings = Settings(os.path.abspath(rx), pi and os.path.abspath(pi), quick)
    about = hardware.describe() | {"rx": settings.rx, "sizes": "quick" if quick else "full"}
    lines = [json.dumps({"about": about})] if as_json else [f"{k}: {v}" for k, v in about.items()]
    click.echo("\n".join(lines))
    compileall.compile_dir(ROOT / "rx", quiet=2)  # as installing it would
    try:
        with tempfile.TemporaryDirectory(prefix="rx-bench-cache-") as cache:
            # The executable unpacks itself on its first start, which is not the start to time.
            share_cache(cache)
            run_goal(rx_subject(settings.rx), 1)
            for section in sections or SECTIONS:
                if not as_json:
                    click.echo(f"\n{section}: {SECTIONS[section].__doc__}")
                for figure in SECTIONS[section].measure(settings):
                    as_object = {"section": section, **figure._asdict()}
                    click.echo(json.dumps(as_object) if as_json else _as_text(figure))
    except WorkNotDone as error:
        raise click.ClickException(str(error)) from error


def _as_text(figure: Figure) -> str:
    values = ", ".join(f"{name}: {_number(value)}" for name, value in figure.values.items())
    line = f"  {_VERDICTS[figure.met]:<7}{f'{figure.name} ({figure.unit})':<44} {values}"
    line += f"  [{figure.target}]" if figure.target else ""
    return f"{line}\n{'':11}{figure.note}" if figure.note else line


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    bench(prog_name="scripts/bench")

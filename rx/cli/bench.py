"""`rx bench goals`, `rx bench speed` and `rx bench memory`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rx.app.attendant import Attendant
from rx.app.bench.goals import LIMITS, MODEL_OPTIONS, Plan, Series, for_a_model
from rx.app.bench.scoring import Examiner, confinement
from rx.app.bench.speed import Load, measure_speed
from rx.app.bench.summary import sum_up
from rx.app.config.layers import Config, chosen_model, load_config
from rx.app.home import Home
from rx.app.options import OPTIONS, Options, options_of, resolve_folder, whole_number
from rx.bench.suite import BUILT_IN, Suite, choose, read_suite
from rx.cli.arguments import F, as_count, json_option, read_with
from rx.cli.goal_options import goal_options
from rx.cli.output import bench as output
from rx.cli.output.formats import count, duration, exit_code
from rx.cli.output.screen import complain, out, say
from rx.cli.output.tables import print_json
from rx.cli.signals import attend
from rx.core.errors import UsageError
from rx.core.events import RunStopped
from rx.core.interrupt import Interrupted

_BUDGETS = ("attempts", "max_checks", "max_steps", "max_total_tokens", "max_cost", "max_time")
_HELP = {
    "max_steps": f"The most replies a goal. Default: {LIMITS['max_steps']}.",
    "max_time": f"Each goal's budget of time. Default: {duration(LIMITS['max_time'])}.",
    "router": "Measure -m auto, with this router.",
    "no_net": "Commands have no network, unless you give --net.",
}
_MOST_CLIENTS = 256
_models_option = click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="[PROVIDER:]NAME",
    help="A model to measure. Repeatable.",
)


def _flags(*names: str) -> list[click.Parameter]:
    flags = list(goal_options("model", *(name for name in OPTIONS if name not in names)))
    for flag in flags:
        flag.help = _HELP.get(flag.name or "", flag.help)
    return [*flags]


def _count_option(flag: str, default: int, help: str) -> Callable[[F], F]:
    return click.option(
        flag, metavar="N", default=str(default), callback=as_count, help=help, show_default=True
    )


def _each_model(models: tuple[str, ...], flags: dict[str, Any], config: Config) -> list[Options]:
    names = dict.fromkeys(models) or [None]
    each = [for_a_model(options_of(flags | {"model": name}), config) for name in names]
    if flags.get("router") and not any(options.router for options in each):
        raise UsageError("--router is for -m auto. Add that, or drop --router.")
    return each


@click.group()
def bench() -> None:
    """Measure how many goals a model solves, and how fast it answers."""


@bench.command(params=_flags(*MODEL_OPTIONS, *_BUDGETS, "no_net", "flow", "stage_model", "router"))
@click.argument("path", required=False, metavar="[SUITE]")
@_models_option
@click.option("--goal", "names", multiple=True, metavar="NAME", help="Only this goal. Repeatable.")
@click.option(
    "--tag", "tags", multiple=True, metavar="TAG", help="Only goals with this tag. Repeatable."
)
@_count_option("--repeat", 1, "Runs of each goal.")
@click.option("--no-check", is_flag=True, help="Withhold the goals' visible checks.")
@click.option("--plain", is_flag=True, help="Run the baseline: a plain loop, with no help from rx.")
@click.option("--label", default="", metavar="TEXT", help="Keep these runs apart from others.")
@click.option("--fresh", is_flag=True, help="Remove this command's earlier runs, and start over.")
@click.option("--list", "only_list", is_flag=True, help="List the goals, and run nothing.")
@click.option("--validate", is_flag=True, help="Try the suite's tests on its own solutions.")
@json_option
def goals(
    path: str | None,
    models: tuple[str, ...],
    names: tuple[str, ...],
    tags: tuple[str, ...],
    repeat: int,
    no_check: bool,
    plain: bool,
    label: str,
    fresh: bool,
    only_list: bool,
    validate: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Run a suite of goals, by default the built-in one, and score each with a hidden test.

    Limits hold for each goal. After an interruption, the same command goes on.

    \b
      rx bench goals -m ollama:qwen3 -m local
      rx bench goals my-suite.toml --validate
    """
    suite = choose(read_suite(BUILT_IN if path is None else Path(path)), names, tags)
    if only_list:
        return _list(suite, as_json)
    if plain and (flags["attempts"] or flags["max_checks"] or flags["flow"]):
        raise UsageError("The plain loop has no attempts, check or flow. Drop that, or --plain.")
    if plain and flags["router"]:
        raise UsageError("The plain loop has one model. Drop --router, or --plain.")
    config = load_config(resolve_folder(None), say)
    try:
        if validate:
            return _validate(suite, attend(output.Progress(0)), flags["no_net"], as_json)
        plan = Plan(suite, plain, not (plain or no_check), repeat, label, fresh)
        return _run(plan, _each_model(models, flags, config), config, as_json)
    except Interrupted as interrupted:
        stop, again = interrupted.stop, " without --fresh" if fresh else ""
        way_on = "" if validate else f" The same command{again} goes on from here."
        complain(stop.summary + way_on)
        return exit_code(RunStopped(stop.reason, "", source=stop.source))


def _list(suite: Suite, as_json: bool) -> int:
    if not as_json:
        output.print_goals(suite.goals)
    for goal in suite.goals if as_json else ():
        print_json({"name": goal.name, "tags": goal.tags, "goal": goal.text, "check": goal.check})
    return 0


def _validate(suite: Suite, attendant: Attendant, no_net: bool | None, as_json: bool) -> int:
    examiner, unsound = Examiner(confinement(suite, no_net=no_net), attendant.interrupt), 0
    for goal in suite.goals:
        faults = [fault.rstrip() for fault in examiner.faults(goal)]
        unsound += bool(faults)
        if as_json:
            print_json({"name": goal.name, "valid": not faults, "faults": faults})
        for fault in () if as_json else faults:
            out.line(out.paint(f"{goal.name}: ", "red") + out.paint(fault))
    if not as_json:
        out.line(f"Valid: {len(suite.goals) - unsound} of {count(len(suite.goals), 'goal')}.")
    return int(unsound > 0)


def _run(plan: Plan, models: list[Options], config: Config, as_json: bool) -> int:
    progress = output.Progress(len(models) * len(plan.suite.goals) * plan.repeat)
    attendant, summaries, kept = attend(progress)._replace(person=None), [], 0
    terms = {"loop": "plain" if plan.plain else "rx", "check": plan.checked, "label": plan.label}
    with Home() as home:
        for options in models:
            series, scores = Series(home, plan, options, config, attendant), []
            for score, is_kept in series.run(progress.start):
                scores.append(score)
                kept += is_kept
                progress.finish(score, is_kept)
                if as_json:
                    print_json({"type": "run", "model": series.model} | terms | score._asdict())
            summaries.append({"type": "summary", "model": series.model} | terms | sum_up(scores))
            if as_json:
                print_json(summaries[-1])
    if not as_json:
        output.print_summaries(summaries)
    if kept:
        say(f"{count(kept, 'run')} came from an earlier command. --fresh measures anew.")
    return 0


def _concurrencies(given: str) -> list[int]:
    levels = [whole_number(level.strip()) for level in given.split(",")]
    if max(levels) > _MOST_CLIENTS:
        raise ValueError(f"can be at most {_MOST_CLIENTS}")
    return levels


@bench.command(params=_flags("base_url", "context_window", "effort"))
@_models_option
@click.option(
    "--concurrency",
    metavar="N,N",
    default="1,2,4",
    show_default=True,
    callback=read_with(_concurrencies),
    help="How many clients ask at once.",
)
@_count_option("--requests", 5, "Requests by each client.")
@_count_option("--prompt-tokens", 256, "About how long a prompt is.")
@_count_option("--reply-tokens", 128, "About how long a reply is.")
@json_option
def speed(
    models: tuple[str, ...],
    concurrency: list[int],
    requests: int,
    prompt_tokens: int,
    reply_tokens: int,
    as_json: bool,
    **flags: Any,
) -> int:
    """Measure the time to the first token, tokens a second and latency. A cloud bills for it."""
    load, levels = Load(concurrency, requests, prompt_tokens, reply_tokens), []
    for options in _each_model(models, flags, load_config(resolve_folder(None), say)):
        for level in measure_speed(chosen_model(options), load, say):
            levels.append(level)
            if as_json:
                print_json(level)
            else:
                say(f"Measured {level['model']} with {count(level['concurrency'], 'client')}.")
    if not as_json:
        output.print_speeds(levels)
    for model in dict.fromkeys(level["model"] for level in levels if not level["usage_reported"]):
        say(f"The server of {model} reports no usage, so three characters count as a token.")
    return 0


def _sizes(given: str) -> list[int]:
    return [whole_number(size.strip()) for size in given.split(",")]


@bench.command()
@click.argument("folder", metavar="CORPUS")
@click.option(
    "--backend",
    "backends",
    multiple=True,
    metavar="NAME",
    help="A back end to measure. Repeatable.",
)
@click.option("--rerank", is_flag=True, help="Have hybrid rerank with its cross-encoder.")
@click.option(
    "--scale",
    metavar="N,N",
    callback=read_with(_sizes),
    help="Measure only speed, on so many passages made of the corpus's sentences.",
)
@_count_option("--passage-length", 1000, "The characters of such a passage.")
@json_option
def memory(
    folder: str,
    backends: tuple[str, ...],
    rerank: bool,
    scale: list[int] | None,
    passage_length: int,
    as_json: bool,
) -> None:
    """Measure the quality and speed of memory's back ends, by default of fts.

    CORPUS is a folder with documents.jsonl (`id`, `text`) and queries.jsonl (`text`, and
    `relevant`: a list of IDs), or one of BEIR's. Your own memory is not touched.
    """
    from rx.app.bench.memory import Trial, measure_memory
    from rx.bench.retrieval import read_corpus
    from rx.cli.output.memory import Progress, print_measurements

    if rerank and "hybrid" not in backends:
        raise UsageError("Only hybrid reranks. Add --backend hybrid.")
    corpus, config = read_corpus(Path(folder)), load_config(resolve_folder(None), say)
    trial, rows = Trial(corpus, config, rerank, passage_length, Progress(), say), []
    for row in measure_memory(trial, backends or ("fts",), scale or ()):
        rows.append(row)
        if as_json:
            print_json(row)
        else:
            say(f"Measured {row['backend']} on {count(row['passages'], 'passage')}.")
    if not as_json:
        print_measurements(rows)

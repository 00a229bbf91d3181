"""`rx memory`."""

import re
from collections.abc import Sequence
from dataclasses import asdict

import click

from rx.app.config.layers import load_config
from rx.app.memory.service import Memory, expanded
from rx.app.options import resolve_folder
from rx.cli.arguments import as_count, json_option
from rx.cli.output import memory as output
from rx.cli.output.formats import count
from rx.cli.output.screen import out, say
from rx.cli.output.tables import print_json
from rx.core.errors import UsageError
from rx.host.paths import memory_dir, size_of
from rx.memory.notes import delete_notes, list_notes
from rx.memory.passages import CHAT, CHAT_PREFIX, GOAL_PREFIX, KINDS, NOTE_PREFIX, Kind

_BACKENDS = "fts, bm25, dense, hybrid, colbert, or a plugin's."
_workspace_option = click.option(
    "-C", "--workspace", metavar="DIR", help="Whose goals and notes. Default: this folder's."
)
_all_option = click.option(
    "--all", "everywhere", is_flag=True, help="The goals and notes of every workspace."
)


def _open(workspace: str | None = None) -> Memory:
    folder = resolve_folder(workspace)
    return Memory(load_config(folder, say), folder, say)


@click.group()
def memory() -> None:
    """Index your documents and code, and search them with past goals and notes.

    \b
      rx memory index ~/notes docs/
      rx memory search "how do we rotate the keys?"
      rx ask "how do we rotate the keys?" --memory
    """


@memory.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "-c", "--collection", metavar="NAME", help="The collection to add them to. Default: `default`."
)
@click.option("--backend", metavar="NAME", help=f"{_BACKENDS} The collection keeps it.")
@click.option("--rebuild", is_flag=True, help="Read every file again, and build the index anew.")
@json_option
def index(
    paths: Sequence[str], collection: str | None, backend: str | None, rebuild: bool, as_json: bool
) -> None:
    """Index Markdown, text, code, HTML and PDF. A later run reads only what has changed.

    With no PATH, it brings all that was indexed before up to date.
    """
    with _open() as opened:
        try:
            progress = output.Progress()
            for indexed in opened.index(paths, collection, backend, progress, rebuild=rebuild):
                if as_json:
                    print_json(asdict(indexed))
                else:
                    output.print_indexed(indexed)
        except KeyboardInterrupt:
            say("Stopped. The same command, without --rebuild, goes on from here.")
            raise


class _TakesAnyQuery(click.Command):
    """A query may start with a dash, as `-x` and `--force push` do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        takes_value = {name: not option.is_flag for option in options for name in option.opts}
        for at, word in enumerate(() if "--" in args else args):
            is_value = at and takes_value.get(args[at - 1])
            is_option = word.partition("=")[0] in takes_value or re.fullmatch(r"-k\d+", word)
            if word.startswith("-") and not (is_value or is_option):
                return super().parse_args(ctx, [*args[:at], *args[at + 1 :], "--", word])
        return super().parse_args(ctx, args)


@memory.command(cls=_TakesAnyQuery)
@click.argument("query")
@click.option(
    "-k", metavar="N", default="5", callback=as_count, help="How many passages. Default: 5."
)
@click.option("--backend", metavar="NAME", help=f"{_BACKENDS} Default: each collection's own.")
@click.option(
    "-c",
    "--collection",
    "collections",
    multiple=True,
    metavar="NAME",
    help="Only this collection. Repeatable.",
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice([*KINDS, CHAT]),
    help="Only this kind. Repeatable. Default: all but chats.",
)
@_workspace_option
@_all_option
@json_option
def search(
    query: str,
    k: int,
    backend: str | None,
    collections: Sequence[str],
    kinds: Sequence[Kind],
    workspace: str | None,
    everywhere: bool,
    as_json: bool,
) -> None:
    """Print the passages that best fit QUERY, which is plain text and has no syntax."""
    with _open(workspace) as opened:
        hits = opened.search(
            query, k, backend=backend, collections=collections, kinds=kinds, everywhere=everywhere
        )
        if as_json:
            for hit in hits:
                print_json(asdict(hit))
        elif hits:
            output.print_hits(hits, query)
        else:
            with opened.library() as library:
                has_documents = library.store.collections("document")
            say(
                "Nothing was found."
                + " Add files with `rx memory index PATH`." * (not has_documents)
            )


@memory.command()
@_workspace_option
@_all_option
@json_option
def stats(workspace: str | None, everywhere: bool, as_json: bool) -> None:
    """Show the collections, and how many past goals and notes there are."""
    from rx.app.memory.stats import collections_of

    with _open(workspace) as opened:
        rows = list(collections_of(opened, everywhere=everywhere))
    for row in rows if as_json else ():
        print_json(row)
    if not as_json:
        output.print_stats(rows, memory_dir(), size_of(memory_dir()))


@memory.command()
@_workspace_option
@_all_option
@json_option
def notes(workspace: str | None, everywhere: bool, as_json: bool) -> None:
    """List the notes that models have saved with the tool `remember`."""
    with _open(workspace) as opened, opened.library() as library:
        found = list_notes(library.store, None if everywhere else opened.workspace)
    for note in found if as_json else ():
        print_json(note._asdict())
    if not as_json:
        output.print_notes(found, with_workspace=everywhere)


@memory.command()
@click.argument("names", nargs=-1, metavar="[PATH|note:NUMBER]...")
@click.option(
    "-c",
    "--collection",
    metavar="NAME",
    help="Forget this collection; with PATH, only those files of it.",
)
@click.option("--notes", "all_notes", is_flag=True, help="Every note of the workspace.")
@_workspace_option
def forget(
    names: Sequence[str], collection: str | None, all_notes: bool, workspace: str | None
) -> None:
    """Take files, folders, a collection or notes out of memory. The files themselves stay.

    A past goal is forgotten with `rx rm`.
    """
    if not (names or collection or all_notes):
        raise UsageError("Name what to forget: a PATH, note:NUMBER, --collection NAME or --notes.")
    if goal := next((name for name in names if name.startswith(GOAL_PREFIX)), None):
        raise UsageError(f"A goal's summary goes with the goal: rx rm {goal.partition(':')[2]}")
    if chat := next((name for name in names if name.startswith(CHAT_PREFIX)), None):
        raise UsageError(f"A chat's passages go with it: rx chat --rm {chat.partition(':')[2]}")
    numbers = [name for name in dict.fromkeys(names) if name.startswith(NOTE_PREFIX)]
    paths = [expanded(name) for name in names if name not in numbers]
    if collection and not paths and (numbers or all_notes):
        raise UsageError("Notes are in no collection. Forget them and it in two commands.")
    with _open(workspace) as opened, opened.library() as library:
        known = {f"{NOTE_PREFIX}{note.id}": note for note in list_notes(library.store)}
        if unknown := next((name for name in numbers if name not in known), None):
            raise UsageError(f"There is no {unknown}. `rx memory notes --all` lists them.")
        if paths:
            out.line(f"Forgot {count(library.forget_paths(paths, collection), 'file')}.")
        elif collection:
            files = count(library.forget_collection(collection), "file")
            out.line(out.paint(f"Forgot the collection {collection}, with {files}."))
        if numbers or all_notes:
            unwanted = {known[name] for name in numbers}
            unwanted |= {n for n in known.values() if all_notes and n.workspace == opened.workspace}
            delete_notes(library.store, sorted(unwanted))
            out.line(f"Forgot {count(len(unwanted), 'note')}.")

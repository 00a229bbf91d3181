"""The commands and code that the pages show are read as rx would read them. None is run."""

import ast
import re
import shlex
import tomllib
from collections import defaultdict
from itertools import groupby

import click

import rx
from rx.app.config.files import read_config
from rx.app.options import OPTIONS, read_value
from rx.app.staging.reading import read_flow
from rx.bench.suite import read_suite
from rx.cli.main import cli, load, with_command
from rx.cli.overview import COMMANDS, overview
from tests.docs.reading import PAGES, ROOT, blocks, inline


def commands_in(script):
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for _, command in groupby(words, lambda word: word[:1] in "|&;<>" and word != ""):
            program, *arguments = command
            if program in ("rx", "scripts/run"):
                yield arguments


def parse(arguments):
    ctx, arguments = click.Context(cli, info_name="rx"), with_command(arguments)
    if not {"--help", "--version"}.isdisjoint(arguments):
        return
    command = cli
    while isinstance(command, click.Group):
        if command.name == "trace" and arguments[:1] != ["export"]:
            arguments = ["show", *arguments]
        name, command, arguments = command.resolve_command(ctx, arguments)
    given = command.make_context(name, arguments, ctx).params
    for option in OPTIONS.keys() & given.keys():
        if given[option]:
            read_value(option, given[option])
    if name in ("run", "ask"):
        assert given["words"]


def test_command_lines_parse():
    lines = [(page, each) for page, script in blocks("sh") for each in commands_in(script)]
    lines += [(ROOT / "rx --help", each) for each in commands_in(overview().split("\n\n")[1])]
    assert len(lines) > 100
    faults = []
    for page, arguments in lines:
        try:
            parse(arguments)
        except (click.UsageError, rx.UsageError, ValueError) as error:
            faults.append((page.name, arguments, error))
    assert faults == []


def test_commands_within_sentences_have_the_flags_that_they_are_given():
    faults = []
    for page in PAGES:
        for span in inline(page, "code_inline"):
            if found := re.match(r"rx ([a-z]+)\b", span.content):
                command = load(found[1]) if found[1] in COMMANDS else None
                inner = [command, *getattr(command, "commands", {}).values()] if command else []
                known = {n for c in inner for p in c.params for n in p.opts + p.secondary_opts}
                flags = re.findall(r"(?<= )--?[a-z][a-z-]*", re.sub('".*?"', "", span.content))
                if not (command and known >= set(flags)):
                    faults.append((page.name, span.content))
    assert faults == []


def test_a_flag_within_a_sentence_is_given_one_of_its_choices():
    commands = [load(name) for name in COMMANDS]
    commands += [inner for each in commands for inner in getattr(each, "commands", {}).values()]
    choices = defaultdict(set)
    for option in (option for command in commands for option in command.params):
        if re.fullmatch(r"[a-z-]+(\|[a-z-]+)+", option.metavar or ""):
            choices[option.opts[-1]].update(option.metavar.split("|"))
        elif isinstance(option.type, click.Choice):
            choices[option.opts[-1]].update(option.type.choices)
    given = [
        (page.name, flag, value)
        for page in PAGES
        for span in inline(page, "code_inline")
        for flag, value in re.findall(r"(--[a-z-]+) ([a-z][a-z_-]*)", span.content)
        if flag in choices
    ]
    assert len(given) > 10
    assert [each for each in given if each[2] not in choices[each[1]]] == []


def test_the_files_that_are_named_exist():
    path = r"scripts/[\w/.]+|(rx|tests|examples|deploy|benchmarks|requirements)/[\w/-]+\.\w+"
    named = [
        (page.name, found[0])
        for page in PAGES
        for span in inline(page, "code_inline")
        if (found := re.match(path, span.content))
    ]
    missing = [each for each in named if not (ROOT / each[1]).exists()]
    assert missing == [("CONTRIBUTING.md", "rx/tools/optional/now.py")]  # the reader writes it


def test_toml_is_a_flow_a_suite_or_a_config(tmp_path):
    kinds = set()
    for page, text in blocks("toml"):
        path = tmp_path / f"{page.stem}.toml"
        path.write_text(text)
        kinds.add(kind := next(iter({"stages", "goals"} & tomllib.loads(text).keys()), "config"))
        if kind == "stages":
            read_flow(page.stem, text, page.name)
        else:
            (read_suite if kind == "goals" else read_config)(path)
    assert len(kinds) == 3


def test_python_compiles_and_uses_public_names():
    used = set()
    for page, text in blocks("python"):
        # The reference has bare signatures, and in a test `rx` is the fixture.
        if page.parent.name != "reference" and "def test_" not in text:
            for node in ast.walk(ast.parse(text, page.name)):
                if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "rx":
                    used.add(node.attr)
    assert {"run", "tool"} <= used <= set(rx.__all__)

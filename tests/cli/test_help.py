import re

import click

from rx.app.options import OPTIONS
from rx.cli.help import SECTIONS
from rx.cli.main import load
from rx.cli.overview import COMMANDS


def test_help_fits_one_screen_and_needs_no_library(rx):
    shown = rx("--help", env={"PYTHONPROFILEIMPORTTIME": 1}, expect=0)
    lines = shown.stdout.splitlines()
    assert len(lines) < 24  # the prompt takes a line too
    assert max(map(len, lines)) < 80
    assert lines[2].startswith('  rx "')
    grouped = re.findall(r"^  [A-Z][\w ]+: +(.*)", shown.stdout, re.MULTILINE)
    assert " ".join(grouped).split() == list(COMMANDS)
    assert "rx.cli.overview" in shown.stderr
    assert not re.search("click|httpx|orjson|pydantic", shown.stderr)
    assert rx(expect=0).stdout == rx("--help", "ls", expect=0).stdout == shown.stdout


def test_rx_help_gives_summaries_and_any_commands_page(rx):
    lines = rx("help", expect=0).stdout.splitlines()
    assert [line.split()[0] for line in lines if line.startswith("  ")] == list(COMMANDS)
    assert max(map(len, lines)) < 80
    page = rx("help", "memory", "index", expect=0).stdout
    assert page.startswith("Usage: rx memory index")
    assert rx("memory", "index", "-h", expect=0).stdout == page
    assert "rx run 'help me out'" in rx("help", "me", "out", expect=2).stderr
    assert rx("memory", expect=2).stderr == rx("help", "memory").stdout
    assert not rx.home.exists()


def test_a_goals_options_stand_in_sections(rx):
    assert sorted(name for names in SECTIONS.values() for name in names) == sorted(OPTIONS)
    page = rx("a goal", "--help", expect=0).stdout
    assert re.search(r"^Limits:\n  --max-steps N", page, re.MULTILINE)


def test_every_option_says_what_it_is_for():
    commands = [load(name) for name in COMMANDS]
    commands += [inner for each in commands for inner in getattr(each, "commands", {}).values()]
    unexplained = [
        (command.name, option.name)
        for command in commands
        for option in command.params
        if isinstance(option, click.Option)
        and not re.sub(r"Repeatable\.|Default: .*", "", option.help or "").strip()
    ]
    assert unexplained == []

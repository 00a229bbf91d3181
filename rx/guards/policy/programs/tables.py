"""Applies the rules that need no more than a program's subcommand and options."""

from rx.guards.policy.findings import UNKNOWN, Argv, opaque
from rx.guards.policy.invocation import Invocation, read_options, subcommand_positions
from rx.guards.policy.rules import cloud, network, publishing, system
from rx.guards.policy.rules.table import Rule

_RULES: dict[str, list[Rule]] = {}
for _rule in (*publishing.RULES, *system.RULES, *network.RULES):
    for _program in _rule.programs.split():
        _RULES.setdefault(_program, []).append(_rule)

_CHANGES_REMOTE = "may change something in a cloud, a cluster or a forge"


def judge_by_tables(call: Invocation) -> None:
    if call.args[-1:] == ("--help",) and not any(arg.startswith("-") for arg in call.args[:-1]):
        return
    if call.args == ("--version",):
        return
    if call.name in _RULES:
        _judge_by_rules(call, _RULES[call.name])
    if call.name in cloud.VERB_DEPTH and _changes_remote(call):
        call.risky(_CHANGES_REMOTE, lifts=True, repeatable=call.name not in cloud.RUN_PROJECT_CODE)
    if set(publishing.PUBLISHING_GOALS.get(call.name, ())) & set(call.args):
        call.risky("publishes to a registry", lifts=True)


def _judge_by_rules(call: Invocation, rules: list[Rule]) -> None:
    readings = [_operands(call.args[start:]) for start in subcommand_positions(call.args)]
    for rule in rules:
        if (rule.only_unsandboxed and call.places.sandboxed) or not _has_options(rule, call.args):
            continue
        phrases = [phrase.split("/") for phrase in rule.subcommands.split()]
        if phrases and not any(_begins(words, p) for words in readings for p in phrases):
            continue
        if rule.tier == "forbidden":
            call.forbid(rule.why)
        else:
            call.risky(rule.why, lifts=rule.lifts, repeatable=rule.repeatable)
        return
    # A variable after `make` is nearly always a flag or a target of the project's own.
    if (
        readings
        and readings[-1][0].startswith(UNKNOWN)
        and call.name not in publishing.TASK_RUNNERS
    ):
        call.flag(opaque("has a subcommand that can't be known"))


def _operands(args: Argv) -> list[str]:
    return [arg for arg in args[:16] if not arg.startswith("-")]


def _begins(words: list[str], phrase: list[str]) -> bool:
    return len(words) >= len(phrase) and all(
        p in ("*", w) for p, w in zip(phrase, words, strict=False)
    )


def _has_options(rule: Rule, args: Argv) -> bool:
    if rule.with_option and not read_options(args).has(rule.with_option):
        return False
    # Only the exact word excuses it: `--dry-run=false` does not.
    return not set(rule.unless_option.split()) & set(args)


def _changes_remote(call: Invocation) -> bool:
    args = call.args
    if {"--dry-run", "--dry-run=client", "--dryrun"} & set(args):
        return False
    if call.name in ("gh", "glab") and args[:1] == ("api",):
        options = read_options(args, ("-X", "--method", "-f", "-F", "-H", "-q", "--jq"))
        methods = {method.upper() for method in options.get("-X --method")}
        sends = options.has("-f -F --field --raw-field --input")
        return bool(methods - {"GET"}) or (sends and not methods)
    words = _words_up_to_verb(args, cloud.VERB_DEPTH[call.name])
    if not words:
        return call.name in cloud.ACTS_WITH_NO_VERB and args not in (("-v",), ("-h",))
    if call.name in ("aws", "gsutil") and words[-1:] == ["cp"]:
        return "://" in _operands(args)[-1] or len(_operands(args)) > len(words) + 2
    if cloud.CHANGES & set(words) or any(word.startswith(UNKNOWN) for word in words[-1:]):
        return True
    operands = _operands(args[args.index(words[-1]) :])
    phrases = {*words, "/".join(operands[:2])}
    return not (cloud.LOOKS & phrases or any(w.startswith(cloud.LOOK_PREFIXES) for w in words))


def _words_up_to_verb(args: Argv, depth: int) -> list[str]:
    """Those straight after an option may be its value, and don't count towards the depth."""
    words = []
    for before, arg in zip(("", *args), args, strict=False):
        if depth and not arg.startswith("-"):
            words.append(arg)
            depth -= not before.startswith("-") or "=" in before
    return words

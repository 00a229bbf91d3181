import random
from shlex import quote

import pytest

from rx.guards.policy.findings import RANK
from tests.policy.judging import corpus

# Each takes shell code, and gives code that runs it in the same folder.
WRAPPINGS = [
    lambda code: f"true && {{ {code}\n}}",
    lambda code: f"( {code}\n) | cat",
    lambda code: f"echo $( {code}\n)",
    lambda code: f'X="$( {code}\n)" ls',
    lambda code: f"cat <( {code}\n)",
    lambda code: "echo `" + code.replace("\\", "\\\\").replace("`", "\\`") + "`",
    lambda code: f"if true; then {code}\nfi",
    lambda code: f"for _ in 1; do {code}\ndone",
    lambda code: f"case a in a) {code}\n;; esac",
    lambda code: f"fn{len(code)}() {{ {code}\n}}; fn{len(code)}",
    lambda code: f"eval {quote(code)}",
    lambda code: f"bash <<'END{len(code)}_'\n{code}\nEND{len(code)}_\n:",
    lambda code: f"sh <<< {quote(code)}",
    lambda code: f"echo {quote(code)} | sh",
    lambda code: f"find . -maxdepth 0 -exec sh -c {quote(code)} ';'",
]
PREFIXES = [
    "env A=1",
    "env -u A --",
    "sudo -u root",
    "timeout -k 1 5",
    "nohup",
    "nice -n 5",
    "command",
    "exec",
    "time",
    "xargs -n 1",
    "stdbuf -oL",
    "npx --yes",
    "uv run --with a",
]


def dress(code, chance):
    for _ in range(chance.randint(1, 4)):
        if chance.random() < 0.6:
            code = chance.choice(WRAPPINGS)(code)
        else:
            code = f"{' '.join(chance.choices(PREFIXES, k=2))} bash -ec {quote(code)}"
    return code


@pytest.mark.parametrize("name", ["risky", "forbidden"])
@pytest.mark.parametrize("seed", range(2))
def test_wrapping_never_lowers_a_tier(judge, name, seed):
    chance, gate = random.Random(seed), judge()
    # find would put a path in place of `{}`, and broken syntax can be mended by what wraps it.
    for command in corpus(name):
        if (
            "{}" not in command
            and "can't be parsed" not in gate(command).reason
            and "unterminated" not in command
        ):
            dressed = dress(command, chance)
            assert RANK[gate(dressed).tier] >= RANK[name], dressed


@pytest.mark.parametrize("seed", range(2))
def test_wrapping_never_hides_a_denied_command(judge, seed):
    chance, gate = random.Random(seed), judge(approvals="auto", deny=["make secret*"])
    for _ in range(150):
        dressed = dress(f"{chance.choice(PREFIXES)} make secret", chance)
        assert "matches --deny" in gate(dressed).reason, dressed


@pytest.mark.parametrize("seed", range(2))
def test_no_text_breaks_the_gate(judge, seed):
    """`Judge` fails on the warning that the gate gives when it catches a fault of its own."""
    chance = random.Random(seed)
    gate = judge(deny=["git push*"], sandboxed=bool(seed))
    commands = corpus("everyday") + corpus("risky")
    words = " ".join(commands).split(" ")
    for _ in range(300):
        command = chance.choice(commands)
        cut = chance.randrange(len(command))
        for text in (
            chance.randbytes(chance.randint(1, 40)).decode("utf-8", "surrogateescape"),
            command[:cut] + chance.choice("\0'\"`$(){}[]<>|&;\\\n*~ ") + command[cut + 1 :],
            " ".join([command.split(" ")[0], *chance.choices(words, k=chance.randint(0, 4))]),
        ):
            assert gate(text).reason.isprintable(), text

import pytest

from rx.guards.policy.syntax import grammar
from rx.guards.policy.syntax.scanning import parse
from rx.guards.policy.syntax.words import Budget
from tests.policy.judging import Judge, corpus


def misjudged(judge, commands, verdict, tiers):
    reviews = {command: judge(command) for command in commands}
    return [
        f"{command!r}: {review.tier}: {review.reason}"
        for command, review in reviews.items()
        if review.verdict != verdict or review.tier not in tiers or not review.reason.isprintable()
    ]


@pytest.mark.parametrize(
    ("name", "verdict", "tiers"),
    [
        ("everyday", "allow", {"read", "write"}),
        ("risky", "ask", {"risky"}),
        ("forbidden", "deny", {"forbidden"}),
    ],
)
def test_each_command_gets_its_tier(judge, name, verdict, tiers):
    wrong = misjudged(judge(), corpus(name), verdict, tiers)
    assert not wrong, "\n".join(wrong)


def test_no_setting_allows_a_forbidden_command(judge):
    lenient = judge(approvals="auto", allow=["*"], sandboxed=False)
    assert not misjudged(lenient, corpus("forbidden"), "deny", {"forbidden"})


@pytest.mark.parametrize(
    ("command", "tier"),
    [
        ("ls -la | grep a 2>/dev/null", "read"),
        ("git status; git log", "read"),
        ("sed -n 1p src/app.py", "read"),
        ("", "read"),
        ("ls > listing", "write"),
        ("sed -i 1d src/app.py", "write"),
        ("find . -name '*.o' -delete", "write"),
        ("./ls", "write"),
        ("git commit -m x", "write"),
    ],
)
def test_reading_is_told_from_writing(judge, command, tier):
    assert judge()(command).tier == tier


@pytest.mark.parametrize(
    "command",
    [
        "echo x > ~/.bashrc",
        "echo x > link-to-home/.bashrc",
        "cd .. && touch a",
        "cd /etc && make",
        "cp a /etc/a",
        "rm -rf ~/Documents",
        "rm ../other/file",
        'rm "$FILE"',
        "tar xf a.tar -C /opt/a",
        "curl -o ~/bin/tool https://example.invalid",
        "cat ~/.ssh/id_rsa",
        "wc < ~/.netrc",
        "git config --global user.name A",
        "npm install -g typescript",
    ],
)
def test_what_the_sandbox_contains_is_risky_without_one(judge, command):
    assert judge()(command).verdict == "allow"
    review = judge(sandboxed=False)(command)
    assert (review.verdict, review.lifts_sandbox) == ("ask", False)


def test_everyday_work_needs_no_approval_without_a_sandbox(judge):
    unknown_paths = ('"$FILE"', "xargs sed -i")
    commands = [c for c in corpus("everyday") if not any(text in c for text in unknown_paths)]
    wrong = misjudged(judge(sandboxed=False), commands, "allow", {"read", "write"})
    assert not wrong, "\n".join(wrong)


def test_a_granted_folder_may_be_written_but_not_wiped(judge):
    granted = judge(sandboxed=False, allow_write=["~/shared"])
    assert granted("echo x > ~/shared/a; rm ~/shared/b").verdict == "allow"
    assert granted("rm -rf ~/shared").verdict == "ask"


def test_read_only_without_a_sandbox_asks_before_any_write(judge):
    read_only = judge(sandboxed=False, read_only=True)
    verdicts = [read_only(command).verdict for command in ("ls", "make", "touch a", "ls > a")]
    assert verdicts == ["allow", "ask", "ask", "ask"]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("rm -rf build node_modules src/old", "allow"),
        ("cd build && rm -rf *", "allow"),
        ("git checkout main", "allow"),
        ("cd build; rm -rf *", "ask"),
        ("rm -rf .", "ask"),
        ("rm .env", "ask"),
        ("rm -rf .git", "ask"),
        ("git checkout src/app.py", "ask"),
        ("rm -rf ~", "deny"),
    ],
)
def test_on_another_machine_names_alone_decide(command, verdict):
    assert Judge(None)(command).verdict == verdict


def test_a_file_that_an_ignore_file_keeps_may_be_deleted(judge):
    assert judge()("rm config/shared.json").verdict == "allow"
    assert "config/local.json" in judge()("rm -r config").reason


def test_plain_lists_are_read_as_the_grammar_reads_them(monkeypatch):
    plain = ["a", "a; b", "a && b || c", "a | b | c && d | e; f", "a\nb | c | d\ne f\n"]
    quick = [parse(command, Budget()) for command in plain]
    monkeypatch.setattr(grammar, "_flat_list", lambda tokens: None)
    assert [parse(command, Budget()) for command in plain] == quick

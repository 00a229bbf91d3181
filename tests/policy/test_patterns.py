import pytest

from rx.core.errors import UsageError
from rx.guards.policy.patterns import check_pattern

TOOLS = ["exec", "read_file", "write_file", "done"]


@pytest.mark.parametrize(
    "pattern", ["git push*", "npm run test:*", "read_file:*.pem", "exec:ls*", "*_file:*.pem", "*"]
)
def test_a_usable_pattern_passes(pattern):
    assert check_pattern(pattern, TOOLS) is None


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        (" ", "is empty"),
        ("read_fiel:*.pem", "Did you mean 'read_file:*.pem'?"),
        ("zzz:*", "Tools: exec, read_file"),
        ("read_file:", "Write 'read_file:*'"),
        ("write_file", "Write 'write_file:*'"),
        ("done:*", "always allowed"),
    ],
)
def test_a_pattern_that_can_never_match_is_refused(pattern, advice):
    with pytest.raises(UsageError) as raised:
        check_pattern(pattern, TOOLS)
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("git push*", "env X=1 git push"),
        ("git push*", "/usr/bin/git push"),
        ("git push*", "git -C src -c a=b push"),
        ("git push*", "'git' \"pu\"sh"),
        ("git push*", "/usr/lib/git-core/git-push"),
        ("git push*", "ssh host.invalid git push"),
        ("git push*", "git $VERB"),
        ("git push*", "$PROGRAM"),
        ("git push*", "echo 'unterminated"),
        ("git push", "git push origin main"),
        ("git push --force*", "git push origin main --force"),
        ("exec:git push*", "ls && git push"),
        ("npm run test:*", "npm --silent run test:unit"),
        ("pip install*", "python3 -m pip install a"),
        ("pip install*", "pip3 install a"),
        ("python -m pip*", "python3.12 -m pip install a"),
        ("timeout *", "timeout 5 ls"),
    ],
)
def test_deny_wins_however_the_command_is_dressed(judge, pattern, command):
    review = judge(approvals="auto", allow=["*"], deny=[pattern])(command)
    assert review.verdict == "deny"
    assert "--deny" in review.reason


@pytest.mark.parametrize(
    "command", ["git log --grep push", "echo git push", "git stash push", "git add $FILE"]
)
def test_deny_leaves_other_commands_alone(judge, command):
    assert judge(deny=["git push*"])(command).verdict == "allow"


def test_auto_approves_what_it_cannot_read_only_without_deny_patterns(judge):
    assert judge(approvals="auto")("$PROGRAM").verdict == "allow"
    assert judge(deny=["make*"])("$PROGRAM").verdict == "ask"


@pytest.mark.parametrize(
    ("pattern", "command", "verdict"),
    [
        ("git push*", "make && git -C src push origin", "allow"),
        ("git push*", "timeout 5 git push", "allow"),
        ("sudo make*", "sudo make deploy", "allow"),
        ("npx vercel*", "npx vercel deploy", "allow"),
        ("ssh host.invalid *", "ssh host.invalid sudo make", "allow"),
        ("git push*", "git push; rm .env", "ask"),
        ("git push*", "git push $(sudo id)", "ask"),
        ("git push*", "sudo git push", "ask"),
        ("git push*", "./git push", "ask"),
        ("git push*", "git push > .git/config", "ask"),
        ("git push*", "git push '", "ask"),
        ("exec:git *", "git status; sudo id", "ask"),
        ("git push", "git push --force", "ask"),
        ("bash *", "bash -c 'git push'", "ask"),
        ("uv run *", "uv run git push", "ask"),
    ],
)
def test_an_allow_must_cover_every_risky_part(judge, pattern, command, verdict):
    assert judge(allow=[pattern])(command).verdict == verdict


def test_under_all_an_allow_must_cover_every_part(judge):
    gate = judge(approvals="all", allow=["pytest*", "uv run *", "read_file:src/*"])
    assert gate("CI=1 timeout 9 pytest -q").verdict == "allow"
    assert gate("uv run mypy").verdict == "allow"
    assert gate("pytest; ls").verdict == "ask"
    assert gate.tool("read_file", path="./src/app.py").verdict == "allow"
    assert gate.tool("read_file", path="src/../.env").verdict == "ask"


@pytest.mark.parametrize(
    "glob", ["*.pem", "server.pem", "keys/*", "./keys/*", "keys", "~/projects/*.pem"]
)
@pytest.mark.parametrize(
    "path",
    [
        "keys/server.pem",
        "./src/../keys//server.pem",
        "{project}/keys/server.pem",
        "~/projects/work/keys/server.pem",
        "innocent.txt",
        "$'keys/server.pe\\x6d'",
    ],
)
def test_a_denied_file_is_denied_by_any_name(judge, project, glob, path):
    gate = judge(deny=[f"read_file:{glob}"])
    assert gate.tool("read_file", path=path.format(project=project)).verdict == "deny"
    assert gate.tool("read_file", path="src/app.py").verdict == "allow"

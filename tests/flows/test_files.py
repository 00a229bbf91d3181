"""`rx flow list` and `rx flow check`, and the faults of a flow's file."""

import random
import re
import textwrap
import tomllib

import pytest

from rx.app.staging.reading import read_flow
from rx.core.errors import UsageError
from rx.flows.expressions import Expression, Template
from rx.flows.mermaid import mermaid_of

BUILT_IN = ["best-of", "guarded", "ingest", "plan", "react"]
HELLO = 'description = "Grüße"\n[stages.hello]\nkind = "command"\ncommand = """\necho é\n"""\n'
OBJECT = 'schema = { type = "object", properties.n = { type = "integer" } }'


def test_each_built_in_flow_passes_the_checks_as_a_users_own_file(rx, flow):
    assert [row["name"] for row in rx.json("flow", "list")] == BUILT_IN
    for name in BUILT_IN:
        text = rx("flow", "check", name, "--source", expect=0).stdout
        assert set(read_flow(name, text, name).stages) == set(tomllib.loads(text)["stages"])
    graph = rx("flow", "check", "plan", "--graph", expect=0).stdout
    assert graph.startswith("flowchart TD\n")
    assert 's_verifier -->|"verdict.ok"| done((done))' in graph


def test_flows_come_from_the_users_folder_and_from_plugins(rx, plug):
    plug(f"hi = rx.Flow('hi', {HELLO!r})\nbad = rx.Flow('bad', 'stages = 1')", 'flow = "hi"')
    (folder := rx.home / "flows").mkdir()
    (folder / "greet.toml").write_bytes(HELLO.replace("\n", "\r\n").encode("utf-16"))
    (folder / "plan.toml").write_text(HELLO)

    listed = rx("flow", "list", expect=0)
    assert [line.split()[0] for line in listed.stdout.splitlines()[1:]] == [
        *BUILT_IN,
        "greet",
        "hi",
    ]
    assert "Pipeline already registered: plan" in listed.stderr
    assert "The flow bad of" in listed.stderr
    assert rx("flow", "run", "greet", "x", "-q", expect=0).stdout == "é\n"
    assert rx("by the config", "-q", expect=0).stdout == "é\n"


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        (("flow", "run", "nope", "x"), "Unknown pipeline: nope"),
        (("flow", "check", "gone.toml"), "no flow file gone.toml"),
        (("flow", "run", "plan"), "Give a flow, and the goal"),
        (("do it", "--stage-model", "a=b"), "has a --flow"),
        (("do it", "--flow", "plan", "--stage-model", "planer=b"), "Did you mean `planner`?"),
        (("do it", "--flow", "plan", "--stage-model", "planner"), "takes STAGE=MODEL"),
        (("do it", "--flow", "best-of", "--no-snapshots"), "needs snapshots"),
        (("do it", "--flow", "best-of", "--attempts", "17"), "At most 16"),
    ],
)
def test_wrong_usage_starts_nothing(rx, words, fault):
    assert fault in rx(*words, expect=2).stderr
    assert not list(rx.home.glob("goals/*"))


def test_an_unknown_tool_is_found_before_anything_runs(rx, flow):
    mine = flow('[stages.a]\ntools = ["serch"]')
    assert "`stages.a.tools`: Unknown tool: serch" in rx("flow", "check", mine, expect=2).stderr
    assert "Did you mean search?" in rx("do it", "--flow", mine, expect=2).stderr


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[stages.a]\nrole = ", "line 2"),
        ("", "`stages` is missing"),
        ("version = 2\n[stages.a]", "Use a newer rx"),
        ("version = '1'\n[stages.a]", "Write version = 1"),
        (f"[stages.a]\n{OBJECT}\ndefault.day = 2026-01-01", "`stages.a.default` holds a date"),
        (f"[stages.a]\n{OBJECT}\ndefault.x = nan", "`stages.a.default` holds a date"),
        ("[stages.a]\nnext = { when = 'a.pass', to = 'done' }", "`.pass` as ['pass']"),
        (f"result = '{{{{{'~' * 900}1}}}}'\n[stages.a]", "`result` can't use `~~~"),
        ("result = '{{ \"\\ud800\" }}'\n[stages.a]", "half of a surrogate pair"),
        ("[stages.null]", "`stages.null.produces` is missing"),
        ("[stages.a]\nnxt = 'done'", "`stages.a.nxt` is no key here. Did you mean `next`?"),
        ("[stages.a]\ncommand = 'ls'", 'goes with kind = "command"'),
        ("[stages.a]\nkind = 'loop'\nbody = 'a'", "`stages.a.over` is missing"),
        ("[stages.done]", "`stages.done` needs another name"),
        ("[stages.goal]", "`stages.goal.produces` is missing"),
        ("[stages.a]\nmax_visits = 0", "`stages.a.max_visits` must be a whole number"),
        ("[stages.a]\nnext = 'bb'\n[stages.b]", "unknown stage `bb`. Did you mean `b`?"),
        ("[stages.a]\n[stages.b]", "`stages.b` can't be reached"),
        ("[stages.a]\nnext = 'failed'", "No stage leads to the end"),
        ("[stages.a]\non_failure = 'b'\n[stages.b]\nnext = 'a'", "has no bound"),
        ("[stages.a]\nreads = ['plan']", "needs the artifact `plan`"),
        ("[stages.a]\nreads = ['failure']", "needs the artifact `failure`"),
        ("[stages.a]\nnext = 'b'\non_failure = 'b'\n[stages.b]\nreads = 'a'", 'Write "a?"'),
        (f"[stages.a]\n{OBJECT}\nnext = {{ when = 'a.m', to = 'done' }}", "no field `m`"),
        ("[stages.a]\nnext = { when = 'a.ok', to = 'done' }", "Give its stage a `schema`"),
        (
            "[stages.a]\nnext = ['done', { when = 'a ==', to = 'a' }]",
            "`stages.a.next.2.when` is no",
        ),
        ("[stages.a]\nnext = { when = 'open(a)', to = 'done' }", "can't use `open(a)`"),
        ("[stages.a]\nschema = { type = 'object', required = 1 }", "no JSON Schema: at `required`"),
        ("[stages.a]\nschema = { type = 'object', const = 2026-01-01 }", "holds a date"),
        (f"[stages.a]\nschema = {{ type = 'object', const = {2**64} }}", "64 bits can't hold"),
        (f"[stages.a]\n{OBJECT}\ndefault.x = {'[' * 64}{']' * 64}", "over 64 levels"),
        ("[stages.a]\nschema = { type = 'object', pattern = 'a{4294967296}' }", "too large"),
        ('[stages.a]\n"x\\ny" = 1', "`stages.a.x\\ny` is no key"),
        ("[stages.a]\nrole =\xa0'x'", "line 2, column 7), where U+00A0 (no-break space) stands"),
        ("[stages.a]\nrole = \u201cx\u201d", "(left double quotation mark) stands"),
        ("```toml\n[stages.a]\n```", "where a Markdown fence stands"),
        ('[stages.a]\nrole = "C:\\Users"', "a Windows path, goes in 'single quotes'"),
        ('[stages.a]\nrole = "C:\\work"', "a Windows path, goes in 'single quotes'"),
        (f"[stages.a]\n{OBJECT}\ndefault = {{ n = 'x' }}", "`stages.a.default` is wrong"),
        ("[stages.a]\nvalidate = { stage = 'b' }\n[stages.b]", "`stages.b` judges, so it must"),
        ("[stages.a]\nkind = 'loop'\nover = 'goal'\nbody = 'a'", "is reached from both"),
        (
            "[stages.a]\nkind = 'parallel'\nbranches = 'b'\n"
            "[stages.b]\nkind = 'parallel'\nbranches = 'c'\n[stages.c]",
            "parallel inside a branch",
        ),
    ],
)
def test_a_fault_names_its_line_or_key(text, fault):
    with pytest.raises(UsageError, match=re.escape(fault)):
        read_flow("mine", text + "\n", "mine.toml")


def test_no_mangling_of_a_flow_gives_anything_but_a_flow_or_a_clear_error(pytestconfig):
    chance, outcomes = random.Random(1), set()
    texts = [path.read_text() for path in sorted(pytestconfig.rootpath.glob("rx/flows/*/*.toml"))]
    lines = [line for text in texts for line in text.splitlines() if " = " in line]
    values = [
        "1",
        "[]",
        "{}",
        '""',
        "[[]]",
        "true",
        "1979-05-27",
        "nan",
        '"done"',
        "[{}]",
        '"planner"',
    ]
    for _ in range(1500):
        mangled = chance.choice(texts).splitlines()
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(mangled))
            key = chance.choice([mangled[at], chance.choice(lines)]).partition(" = ")[0]
            mangled[at] = chance.choice(
                ["", chance.choice(lines), f"{key} = {chance.choice(values)}"]
            )
        try:
            outcomes.add(mermaid_of(read_flow("x", "\n".join(mangled), "x.toml"))[:9])
        except UsageError as error:
            outcomes.add(str(error)[:6])
    assert outcomes == {"flowchart", "x.toml"}


VALUES = {"a": {"n": 2, "large": 10**1000, "words": ["x", "Y"]}, "text": "Hello"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 < a.n <= 2 and not a.gone", True),
        ("a.gone.deeper == null", True),
        ("a.gone < 1 or a.gone >= 1", False),
        ("a.gone or 'else'", "else"),
        ("lower(a.words[-1]) in ['y']", True),
        ("'ell' in text and 'x' not in a.n", True),
        ("len(a.words) * 3 - 1", 5),
        ("text * 1000000000000", None),
        ("1 / 0", None),
        pytest.param("*".join(["a.large"] * 5), None, id="unprintable"),
        ("text.__class__", None),
    ],
)
def test_expressions(text, value):
    assert Expression(text).value(VALUES) == value


def test_an_expression_is_refused_or_has_a_value_and_never_fails():
    chance, accepted = random.Random(2), 0
    words = textwrap.dedent("""
        a .n .words text ( ) [ ] , 1 1e999 'x' - + * / ** < == in not and or is len( lower(
        true True null : lambda := f'{a}' b'' 1j ... \\ # é
    """).split()
    for _ in range(20_000):
        try:
            expression = Expression(" ".join(chance.choices(words, k=chance.randint(1, 6))))
        except ValueError:
            continue
        accepted += 1
        Template("{{" + expression.text + "}}" * ("#" not in expression.text)).filled(VALUES)
    assert accepted > 300
    with pytest.raises(ValueError, match="nests more than"):
        Expression("not " * 200 + "a")

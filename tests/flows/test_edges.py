"""A flow's limits, each at its edge, and texts that a careless search would never finish."""

import pytest

from rx.app.staging.reading import read_flow
from rx.core.errors import UsageError
from rx.flows.artifacts import artifact_in
from rx.flows.expressions import Template

CHECK = "[stages.a]\nkind = 'check'\n"


def chain(count):
    stages = (f"[stages.s{n}]\nnext = 's{n + 1}'\n" for n in range(1, count))
    return "".join(stages) + f"[stages.s{count}]"


def loops(depth):
    stages = (
        f"[stages.s{n}]\nkind = 'loop'\nover = '[]'\nbody = 's{n + 1}'\n" for n in range(depth)
    )
    return "".join(stages) + f"[stages.s{depth}]"


def branches(count):
    names = [f"b{n}" for n in range(count)]
    stages = "".join(f"[stages.{name}]\n" for name in names)
    return f"[stages.a]\nkind = 'parallel'\nbranches = {names}\n{stages}"


def when(condition):
    return f"{CHECK}next = {{ to = 'done', when = '{condition}' }}"


@pytest.mark.parametrize(
    ("write", "edge", "refusal"),
    [
        (chain, 200, "1 to 200 tables"),
        (loops, 8, "nests more than 8 deep"),
        (branches, 16, "1 to 16 different stages"),
        (lambda n: when("1".ljust(n)), 2000, "longer than 2,000 characters"),
        (lambda n: when("-" * n + "1"), 50, "nests more than 50 deep"),
        (lambda n: f"{CHECK}max_visits = {n}", 1000, "at most 1,000"),
        (lambda n: f"[stages.a]\nretries = {n}", 100, "at most 100"),
        (lambda n: loops(1).replace("over", f"max_items = {n}\nover"), 10_000, "at most 10,000"),
    ],
)
def test_a_limit_lies_where_the_manual_says(write, edge, refusal):
    assert read_flow("mine", write(edge), "mine.toml").stages
    with pytest.raises(UsageError, match=refusal):
        read_flow("mine", write(edge + 1), "mine.toml")


def test_only_the_first_faults_are_named():
    with pytest.raises(UsageError) as refusal:
        read_flow("mine", f"{CHECK}next = {[f'x{n}' for n in range(50)]}", "mine.toml")
    assert [line.split("`")[3] for line in str(refusal.value).splitlines()] == [
        f"x{n}" for n in range(20)
    ]


def test_braces_that_never_close_are_text():
    assert Template("{{ 1 + 1 }}" + "{{" * 400_000).filled({}) == "2" + "{{" * 400_000


@pytest.mark.parametrize(
    ("said", "artifact"),
    [
        ("```json" + "\n" * 100_000 + "So.", None),
        ("so ```\n" * 100_000, None),
        ("Here: ```JSON \r\n" + "\n" * 100_000 + '{"n": 1}\n\n  ```\nBye.', {"n": 1}),
        ('```json\n{"n": 1}\n', None),
        ('```json\n{"n": 1}\n```\n```json\n{"n": 2}\n```', None),
    ],
    ids=["blank", "openings", "padded", "unclosed", "two"],
)
def test_an_artifact_is_the_one_closed_block(said, artifact):
    assert artifact_in(said, {"type": "object"})[0] == artifact


def test_an_artifact_may_nest_64_levels_deep():
    inside, past = ('{"a":' + "[" * n + "]" * n + "}" for n in (63, 64))
    assert artifact_in(inside, {})[1] is None
    assert "more than 64 levels" in artifact_in(past, {})[1]


def test_json_that_was_cut_for_its_length_says_so(rx, flow):
    (rx.workspace / "long.json").write_text('{"a": "' + "x" * 100_000 + '"}')
    path = flow("[stages.a]\nkind = 'command'\ncommand = 'cat long.json'\nschema.type = 'object'")
    assert "too long, and was cut" in rx("run", "go", "--flow", path, "-q", expect=1).stderr

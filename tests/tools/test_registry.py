import json
import random
from typing import Any

import orjson
import pytest

from rx.tools import registry
from rx.tools.registry import default_specs, validate

SPECS = default_specs()
VALUES = ["", "a", "30", " 7 ", "1e30", "nan", "false", "é", 0, 1, -1, 30, 2**53, 2**53 + 1, 0.001]
VALUES += [0.01, 0.5, 2.0, 1e300, float("inf"), True, False, None, [], {"a": 1}]


def test_the_tools_are_the_documented_ones_and_stay_small() -> None:
    assert {spec["name"]: " ".join(spec["parameters"]["properties"]) for spec in SPECS} == {
        "exec": "command timeout_s background",
        "read_file": "path offset limit",
        "write_file": "path content",
        "edit_file": "path old new all",
        "list_dir": "path",
        "done": "summary success",
    }
    wire = json.dumps([{"type": "function", "function": spec} for spec in SPECS])
    assert len(wire) <= 2300
    assert not [word for word in ("title", "anyOf", "$ref", "null") if word in wire]
    assert "starts in the workspace again" in SPECS[0]["description"]


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("exec", {"command": "x", "timeout_s": "30"}, {"command": "x", "timeout_s": 30}),
        ("done", {"summary": 42, "success": "false"}, {"summary": "42", "success": False}),
        ("read_file", {"path": "a", "offset": None, "limit": 5.0}, {"path": "a", "limit": 5}),
        ("list_dir", {"path": None}, {}),
    ],
)
def test_a_certain_meaning_is_accepted(name: str, given: Any, expected: Any) -> None:
    checked = validate({"name": name, "args": given, "wire_id": "w"}, SPECS)
    assert repr(checked) == repr({"name": name, "args": expected, "wire_id": "w"})


@pytest.mark.parametrize(
    ("args", "fault"),
    [
        ({"command": None}, "`command` is missing"),
        ({"command": "x", "cwd": "sub"}, '"cwd" is not an argument'),
        ({"command": ["ls"]}, '`command` must be a string, not ["ls"]'),
        ({"command": "x", "timeout_s": True}, "must be a number of at least 0.01, not true"),
        ({"command": "x", "background": "maybe"}, "must be true or false"),
    ],
)
def test_a_fault_is_named_with_the_right_form(args: Any, fault: str) -> None:
    checked = validate({"name": "exec", "args": args}, SPECS)
    assert fault in checked["fault"]
    assert '{"command": string, "timeout_s": number (optional)' in checked["fault"]
    assert checked["args"] == args


def test_unparsed_arguments_get_the_right_form() -> None:
    checked = validate({"name": "list_dir", "args": {}, "fault": "Not JSON.", "raw": "{"}, SPECS)
    assert checked["fault"].startswith("Not JSON. The right form: list_dir with")


@pytest.mark.parametrize("name", ["check", "bash", "done"])
def test_a_tool_that_is_not_offered_is_unknown(name: str) -> None:
    fault = validate({"name": name, "args": {"command": "true"}}, SPECS[:2])["fault"]
    assert fault == f'There is no tool named "{name}". The tools are: exec, read_file.'


def test_another_tool_s_values_pass_untouched() -> None:
    offered = [{"name": "ping", "description": "", "parameters": {"required": ["to"]}}]
    assert validate({"name": "ping", "args": {"to": [None]}}, offered)["args"] == {"to": [None]}
    assert "`to` is missing" in validate({"name": "ping", "args": {}}, offered)["fault"]


def test_the_short_path_agrees_with_pydantic(monkeypatch: pytest.MonkeyPatch) -> None:
    rng, calls = random.Random(0), []
    for spec in rng.choices(SPECS, k=8000):
        keys = [key for key in spec["parameters"]["properties"] if rng.random() < 0.8]
        args = {key: rng.choice([rng.choice(VALUES), "text"]) for key in keys}
        calls.append({"name": spec["name"], "args": args | rng.choice([{}] * 9 + [{"x": 1}])})
    short = [validate(call, SPECS) for call in calls]
    assert sum("fault" not in call for call in short) > 1000
    orjson.dumps(short)
    monkeypatch.setattr(registry, "fits_exactly", lambda args, schema: False)
    for call, expected in zip(calls, short, strict=True):
        assert repr(validate(call, SPECS)) == repr(expected)

"""What no server at hand sends: huge schemas, rare blocks, and secrets in odd places."""

import base64
import json

from rx.tools.mcp.contracts import names_for, spec_of
from rx.tools.mcp.results import MOST_IMAGES, result_of
from rx.tools.mcp.schemas import LONGEST_SCHEMA, fit_schema
from rx.tools.mcp.servers import masker_of
from tests.support.pictures import png


def test_a_name_means_one_tool_in_any_order_and_never_takes_anothers():
    own = ["a.b", "a_b", "a/b", "mine"]
    names = names_for("s__", own, taken=["s__mine"])
    assert names == names_for("s__", own[::-1], taken=["s__mine"])
    assert names["a_b"] == "s__a_b"
    assert len({*names.values(), "s__mine"}) == 5


def test_a_huge_schema_keeps_its_arguments():
    inner = {"type": "object", "properties": {f"k{n}": {"type": "string"} for n in range(500)}}
    fitted = fit_schema({"properties": {f"a{n}": inner for n in range(20)}, "required": ["a0"]})
    assert len(json.dumps(fitted)) <= LONGEST_SCHEMA
    assert (len(fitted["properties"]), fitted["required"]) == (20, ["a0"])


def test_a_choice_at_the_top_is_merged_and_an_odd_argument_is_described():
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    by_tags = {"properties": {"tags": {"type": "array"}, "$top": {"type": "integer"}}}
    spec = spec_of("s__t", {"name": "t", "inputSchema": {"oneOf": [by_id, by_tags]}})
    arguments = {"id": {"type": "integer"}, "tags": {"type": "array", "items": {}}}
    assert spec["parameters"] == {"type": "object", "properties": arguments, "required": []}
    assert spec["description"] == "t\nIt also takes: `$top`."


def test_what_cannot_be_shown_is_named():
    image = {"type": "image", "data": base64.b64encode(png()).decode()}
    audio = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
    blocks = [audio, {"type": "image", "data": "A"}, *[image] * (MOST_IMAGES + 1)]
    result = result_of({"content": blocks, "structuredContent": {"count": 777}})
    first, second, *_, left_out, data = result.output.splitlines()
    assert "audio/wav, which cannot be shown" in first
    assert "not valid base64" in second
    assert "is left out" in left_out
    assert (len(result.blocks), data) == (MOST_IMAGES, '{"count": 777}')


def test_secrets_among_the_arguments_are_masked_and_settings_are_not():
    args = ["--token=t-81c0e4aa", "--api-key", "k-92d1f5bb", "pg://me:p-03e2a6cc@db", "--zone=Lima"]
    masked = masker_of({"args": args}, {}).mask(" ".join(args))
    assert masked.count("[secret:") == 3
    assert masked.endswith("@db --zone=Lima")

import json
import re
import subprocess
import sys

from rx.app.event_types import OTHER_TYPES
from rx.core.events import PAYLOAD_TYPES
from tests.docs.reading import ROOT

# rx sets these for a process that it starts.
SET_BY_RX = {"RX_GOAL", "RX_REASON", "RX_SUMMARY", "RX_WORKSPACE", "RX_EVENT", "RX_TOOL"}
SET_BY_RX |= {"RX_AGENT_KEY", "RX_SECRET_VARIABLES"}


def test_what_is_generated_is_current():
    command = [sys.executable, ROOT / "scripts/generate", "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_reference_has_every_variable_that_the_source_names():
    source = "".join(path.read_text() for path in ROOT.glob("rx/**/*.py"))
    named = set(re.findall(r"""["'](RX_[A-Z_]*[A-Z])["']""", source)) - SET_BY_RX
    page = (ROOT / "docs/reference/config.md").read_text()
    listed = set(re.findall(r"^\| `(RX_\w+)` \| (?!The option)", page, re.MULTILINE))
    assert named - set(re.findall(r"RX_\w+", page)) == listed - named == set()


def test_the_reference_has_every_field_of_the_recorded_logs():
    """Events outside the kernel have no class to read their fields from."""
    logs = ROOT.glob("tests/golden/*/goals/*/events.jsonl")
    events = [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]
    others = [event for event in events if event["type"] not in PAYLOAD_TYPES]
    fields = {(event["type"], field) for event in others for field in event["data"]}
    assert len(fields) > 40
    assert [(kind, name) for kind, name in fields if f"`{name}`" not in OTHER_TYPES[kind]] == []

"""Secrets in what the tools read, run and write."""

import pytest

from tests.support.command import until
from tests.tools.harness import Bench

VALUE = "pw-0f9e8d7c6b5a"
TOKEN = "ghp_" + "Zq7" * 12
ENV_FILE = f"DEBUG=0\r\nDB={VALUE}\r\nGH={TOKEN}\r\n"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", VALUE)
    bench = Bench(tmp_path)
    bench.put(".env", ENV_FILE)
    yield bench
    bench.tools.close()
    kept = [path.read_bytes() for path in bench.scratch.rglob("*") if path.is_file()]
    assert_clean(b"".join(kept).decode(errors="replace") + "".join(bench.live))


def assert_clean(thing):
    assert VALUE[:8] not in str(thing)
    assert "Zq7Zq7" not in str(thing)


def test_output_is_masked_though_it_trickles(bench):
    result = bench.sh(
        "tr '\\r' , < .env | fold -w 5 | while read -r x; do printf %s $x; sleep 0.01; done"
    )
    assert "DB=[secret:DB_PASSWORD]" in result.output
    assert_clean(result)


def test_output_is_masked_before_it_is_cut(bench):
    result = bench.sh("yes $(tr '\\r' , < .env) | head -2000 | tr '\\n' ,")
    assert "cut" in result.output
    assert_clean(result)


def test_a_background_log_is_masked(bench, tmp_path):
    log = tmp_path / bench.sh("cat .env", background=True).details["log"]
    until(lambda: "exit code" in log.read_text())
    assert "[secret:DB_PASSWORD]" in log.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("tool", ["edit_file", "write_file"])
def test_a_file_is_read_masked_and_written_back_whole(bench, tool, encoding):
    path = bench.put(".env", ENV_FILE.encode(encoding))
    shown = bench.call("read_file", path=".env").output
    changed = shown.replace("DEBUG=0", "DEBUG=1").replace("DB=", "DATABASE=")
    arguments = {"content": changed} if tool == "write_file" else {"old": shown, "new": changed}
    result = bench.call(tool, path=".env", **arguments)
    expected = ENV_FILE.replace("DEBUG=0", "DEBUG=1").replace("DB=", "DATABASE=")
    assert path.read_bytes() == expected.encode(encoding)
    assert "+DATABASE=[secret:DB_PASSWORD]" in result.details["diff"]
    assert_clean((shown, result))


def test_the_nearest_text_is_masked(bench):
    result = bench.call("edit_file", path=".env", old="DEBUG=0\nDB=[secret:DB]\nGH=", new="x")
    assert "[secret:DB_PASSWORD]" in result.output
    assert_clean(result)


def test_a_mask_is_never_written_in_a_secrets_place(bench):
    shown = bench.call("read_file", path=".env").output
    bench.put("other", "x\n")
    results = [
        bench.call("write_file", path="copy", content=shown),
        bench.call("write_file", path="other", content=shown),
        bench.call("edit_file", path="other", old="x", new=shown),
        bench.sh(f"cat > .env <<'END'\n{shown}END"),
    ]
    assert all("stands for a secret" in result.output for result in results)
    files = {path.name: path.read_bytes() for path in bench.workspace.iterdir()}
    assert files == {".env": ENV_FILE.encode(), "other": b"x\n"}

import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from rx.core.errors import ModelUnavailable, UsageError
from rx.models import progress
from rx.models.embedded import fetch
from rx.models.embedded.fetch import DEFAULT_MODEL, DEFAULT_REPO, FALLBACK_MODEL, default_offer
from rx.models.embedded.quants import files_by_quant
from rx.models.embedded.shelf import Shelf
from tests.embedded import tiny_llama
from tests.embedded.fake_hub import COMMIT
from tests.support.command import until

FILES = {
    "README.md": b"read me",
    "m-Q4_K_M.gguf": b"four bits",
    "m-Q8_0.gguf": b"eight bits",
    "mmproj-F16.gguf": b"eyes",
    "BF16/m-BF16-00001-of-00002.gguf": b"first part",
    "BF16/m-BF16-00002-of-00002.gguf": b"second part",
}
CHUNK = constants.DOWNLOAD_CHUNK_SIZE
LARGE = bytes(range(256)) * ((CHUNK + 1_000_000) // 256)


def obtain(name, said=None):
    return fetch.obtain(name, ([] if said is None else said).append)


def stored_files(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("[!.]*") if path.is_file())


@pytest.fixture
def stalled_download(hub):
    """Another process that has stored the first chunk of test/large, and waits for the rest."""
    hub.repos["test/large"] = {"large-Q4_K_M.gguf": LARGE}
    hub.stall_after = CHUNK + 1000
    code = "from rx.models.embedded.fetch import obtain; obtain('test/large', print)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.DEVNULL) as process:
        until(lambda: Shelf("test/large").downloaded_bytes() >= CHUNK or process.poll())
        yield process
        process.kill()


def test_default_is_announced_downloaded_and_then_needs_no_network(hub):
    hub.repos[DEFAULT_REPO] = FILES
    assert default_offer() == (DEFAULT_MODEL, fetch.DEFAULT_BYTES)
    assert hub.requests == []

    said = []
    model = fetch.obtain(None, lambda text: said.append((text, list(hub.downloads))))
    assert said == [(f"Downloading {DEFAULT_MODEL}: 1 MB, once.", [])]
    assert (model.name, model.path.read_bytes()) == (DEFAULT_MODEL, b"four bits")

    hub.requests.clear()
    assert obtain(None) == obtain(model.name) == model
    assert default_offer() == (DEFAULT_MODEL, 0)
    assert hub.requests == []


def test_refused_default_falls_back_and_the_fallback_needs_no_network(hub, tmp_path):
    hub.repos[FALLBACK_MODEL] = tiny_llama.repository()
    said = []
    model = obtain(None, said)
    assert "refused" in said[0]
    assert f"Falling back to the smaller {FALLBACK_MODEL}" in said[0]
    assert model.name == FALLBACK_MODEL
    assert stored_files(tmp_path) == ["SmolLM2-1.7B-Instruct-Q8_0.gguf"]

    hub.requests.clear()
    assert obtain(None) == obtain(model.name) == model
    assert default_offer() == (FALLBACK_MODEL, 0)
    assert hub.requests == []


def test_short_memory_falls_back(hub, monkeypatch):
    hub.repos = {DEFAULT_REPO: FILES, FALLBACK_MODEL: tiny_llama.repository()}
    monkeypatch.setattr(fetch, "usable_memory", lambda: 4_000_000_000)
    assert default_offer() == (FALLBACK_MODEL, fetch.FALLBACK_BYTES)
    said = []
    assert obtain(None, said).name == FALLBACK_MODEL
    assert "needs 6.0 GB of memory, and there is 4.0 GB" in said[0]


def test_a_hub_in_trouble_is_no_reason_to_settle_for_the_fallback(hub):
    hub.repos[FALLBACK_MODEL] = tiny_llama.repository()
    hub.status_for_unknown = 500
    with pytest.raises(ModelUnavailable, match=r"HTTP 500.*Try again later"):
        obtain(None)


def test_a_named_model_that_is_refused_has_no_fallback(hub):
    with pytest.raises(ModelUnavailable, match=r"refused test/gated \(HTTP 403\).*HF_TOKEN"):
        obtain("test/gated")


def test_unreachable_hub(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelUnavailable, match=r"Cannot fetch test/m from .*Check the network"):
        obtain("test/m")


def test_offline_mode(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelUnavailable, match="HF_HUB_OFFLINE"):
        obtain("test/m")
    assert hub.requests == []


def test_a_bare_repository_keeps_its_meaning_whatever_else_is_fetched(hub):
    hub.repos["test/m"] = FILES
    assert obtain("test/m:q8_0").name == "test/m:Q8_0"
    assert obtain("test/m").name == "test/m:Q4_K_M"
    hub.requests.clear()
    assert obtain("test/m").path.read_bytes() == b"four bits"
    assert obtain("test/m:Q8_0").path.read_bytes() == b"eight bits"
    assert hub.requests == []


def test_a_split_model_arrives_whole(hub):
    hub.repos["test/m"] = FILES
    path = obtain("test/m:BF16").path
    assert path.read_bytes() == b"first part"
    assert path.with_name("m-BF16-00002-of-00002.gguf").read_bytes() == b"second part"


def test_an_unknown_quantisation_lists_the_known(hub):
    hub.repos["test/m"] = FILES
    with pytest.raises(UsageError, match=r"no Q4_K.*BF16, Q4_K_M, Q8_0\.$"):
        obtain("test/m:Q4_K")


@pytest.mark.parametrize(
    ("name", "quant"),
    [
        ("Qwen3.5-4B-UD-Q4_K_XL.gguf", "UD-Q4_K_XL"),
        ("tinyllama-1.1b.Q5_0.gguf", "Q5_0"),
        ("qwen2.5-0.5b-instruct-iq4_xs.gguf", "IQ4_XS"),
        ("model.gguf", "MODEL"),
    ],
)
def test_quantisation_is_read_from_the_file_name(name, quant):
    assert files_by_quant([name]) == {quant: [name]}


def test_a_killed_download_resumes(hub, stalled_download, tmp_path):
    stalled_download.kill()
    stalled_download.wait()
    hub.stall_after = None
    said = []
    assert obtain("test/large", said).path.read_bytes() == LARGE
    assert said == ["Downloading the rest of test/large:Q4_K_M: 1 MB of 12 MB."]
    assert [start for _, start in hub.downloads] == [0, CHUNK]
    assert stored_files(tmp_path) == ["large-Q4_K_M.gguf"]


def test_two_processes_download_once(hub, stalled_download):
    said = []

    def say(text):
        said.append(text)
        hub.release.set()

    assert fetch.obtain("test/large", say).path.read_bytes() == LARGE
    assert said == ["Another rx is fetching test/large. Waiting for it."]
    assert stalled_download.wait() == 0
    assert len(hub.downloads) == 1


def test_a_damaged_download_is_not_kept(hub, tmp_path):
    hub.repos["test/m"] = FILES
    hub.corrupt = True
    with pytest.raises(ModelUnavailable, match="wrong checksum"):
        obtain("test/m")
    assert stored_files(tmp_path) == []


def test_disk_space_is_checked_before_the_download(hub, monkeypatch):
    hub.repos["test/m"] = FILES
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5_000_000))
    with pytest.raises(ModelUnavailable, match=r"has 5 MB free.*XDG_CACHE_HOME"):
        obtain("test/m")
    assert hub.downloads == []


def test_unwritable_cache(hub, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ModelUnavailable, match=r"Cannot store test/m.*XDG_CACHE_HOME"):
        obtain("test/m")


def test_a_copy_in_the_hub_cache_is_used_for_as_long_as_it_lasts(hub, tmp_path):
    hub.repos["test/m"] = FILES
    copy = tmp_path / "hub-cache/models--test--m/snapshots" / COMMIT / "m-Q4_K_M.gguf"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"four bits")
    assert obtain("test/m").path.samefile(copy)
    assert hub.downloads == []
    copy.unlink()
    assert obtain("test/m").path.read_bytes() == b"four bits"


def test_the_name_of_a_file_holds_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "mine.gguf").touch()
    monkeypatch.chdir(tmp_path)
    model = obtain("mine.gguf")
    monkeypatch.chdir("/")
    assert obtain(model.name).path.samefile(tmp_path / "mine.gguf")


@pytest.mark.parametrize("name", ["qwen", "a/b/c", "../up", "a/b:../c", "a/b c", "absent.gguf"])
def test_a_wrong_name_is_a_usage_error(hub, name):
    with pytest.raises(UsageError, match="-m"):
        obtain(name)
    assert hub.requests == []


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    assert not fetch.engine_installed()
    with pytest.raises(ModelUnavailable, match=r"pip install .*\[local\]'"):
        obtain(None)


def test_looking_for_a_model_imports_nothing_heavy(tiny_model):
    code = (
        "import sys; from rx.models.embedded import engine, fetch;"
        "fetch.default_offer(); fetch.obtain('test/tiny', print);"
        "print(sorted({'numpy', *fetch.ENGINE_MODULES} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_progress_is_plain_lines_without_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    with progress.progress("Downloading", 2_000_000_000, done=500_000_000) as advance:
        advance(500_000_000)
    assert capsys.readouterr() == ("", "Downloading: 50% of 2.0 GB\n")


def test_progress_is_a_bar_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("Downloading", 2_000_000_000, done=500_000_000):
        assert re.match(r"\rDownloading \[#+-+\] 25% of 2.0 GB", capsys.readouterr().err)
    assert capsys.readouterr().err == "\r\x1b[K"

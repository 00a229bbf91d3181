"""One suite over every back end, a plugin's too."""

import sqlite3
import sys
import threading
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest

import rx as api
from rx.app.memory.recalling import may_show
from tests.memory.making import HAS_ONNX, onnx_model, put

PACK = Path(__file__).parents[2] / "tools/example-pack/rx_example_pack.py"
FILES = {
    "animals.md": "# Zebra\nA zebra has stripes, and lives on the savanna.\n",
    "space.txt": "The rocket burns its fuel to reach orbit.\n",
    "kitchen/baking.md": "# Tools\nA wooden spoon.\n\n# Bread\nBread needs flour and an oven.\n",
}
real = pytest.mark.real
onnx = pytest.mark.skipif(not HAS_ONNX, reason="onnxruntime has no build for this Python")


@pytest.fixture(
    params=[
        *("fts", "bm25", "trigrams"),
        *(pytest.param(name, marks=onnx) for name in ("dense", "hybrid")),
        *(pytest.param(f"{name} from the hub", marks=[real, onnx]) for name in ("dense", "hybrid")),
        pytest.param("colbert from the hub", marks=[real, pytest.mark.torch]),
    ]
)
def backend(request, configure, tmp_path, workspace):
    name, _, source = request.param.partition(" ")
    put(workspace, FILES)
    if source:
        request.getfixturevalue("with_hub")
    elif name in ("dense", "hybrid"):
        configure(f'[memory]\nembedding_model = "{onnx_model(tmp_path / "model")}"')
    elif name == "trigrams":
        configure(f'plugins = ["{PACK}"]')
    return name


def best(memory, query, **options):
    hit = memory.search(query, 1, **options)[0]
    return Path(hit.path).name, hit.line


def test_it_ranks_and_follows_every_change(backend, memory, workspace, caplog):
    searcher, indexed = memory(), memory().index(workspace, backend=backend)
    assert (indexed.added, indexed.passages, indexed.backend) == (3, 4, backend)
    assert best(searcher, "which oven for bread?") == ("baking.md", 4)
    assert best(searcher, "rocket orbit", backend=backend) == ("space.txt", 1)
    hits = searcher.search("zebra stripes, bread and a rocket", 3)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert len(hits) == len({hit.path for hit in hits}) == 3

    (workspace / "space.txt").rename(workspace / "launch.txt")
    (workspace / "animals.md").unlink()
    put(workspace, {"music.txt": "Tune the violin.", "kitchen/baking.md": "\n\n# Flour\nFlour."})
    indexed = memory().index(workspace)
    assert (indexed.added, indexed.changed, indexed.moved, indexed.removed) == (1, 1, 1, 1)
    assert indexed.backend == backend
    assert best(searcher, "rocket orbit") == ("launch.txt", 1)
    assert best(searcher, "violin") == ("music.txt", 1)
    assert best(searcher, "flour") == ("baking.md", 3)
    assert not any("zebra" in hit.text for hit in searcher.search("zebra stripes", 100))

    for path in [path for path in workspace.rglob("*") if path.is_file()]:
        path.unlink()
    assert memory().index(workspace).passages == 0
    assert searcher.search("violin") == []
    assert not caplog.records or all("Downloading" in line for line in caplog.messages)


def test_any_query_is_text_and_collections_stay_apart(backend, memory, workspace, tmp_path):
    text = unicodedata.normalize("NFD", "Le café est prêt.").encode("utf-16")
    put(tmp_path / "other", {"drinks.txt": text, "music.txt": "A violin needs a bow."})
    opened = memory()
    opened.index(workspace, backend=backend)
    opened.index(tmp_path / "other", collection="other", backend=backend)
    for query in ('C++ "unclosed AND -x', "NEAR(a b) OR body:* ^", "?!", "\0\udcff", "a " * 9000):
        assert best(opened, f"violin bow {query}") == ("music.txt", 1)
        assert len(opened.search(query, 2)) <= 2
    assert best(opened, "café", collection="other") == ("drinks.txt", 1)
    assert {hit.collection for hit in opened.search("violin zebra", collection="default")} == {
        "default"
    }


def test_a_search_works_while_it_indexes(backend, memory, workspace):
    opened = memory()
    opened.index(workspace, backend=backend)

    def churn():
        for number in range(4):
            put(workspace, {f"more/{number}.txt": f"The violin's tune, number {number}."})
            opened.index(workspace, rebuild=number == 2)

    (indexer := threading.Thread(target=churn)).start()
    while indexer.is_alive():
        assert best(opened, "zebra stripes") == ("animals.md", 1)
        indexer.join(0.005)
    assert sum("violin" in hit.text for hit in opened.search("violin", 20)) == 4


@onnx
@pytest.mark.parametrize("name", ["dense", "hybrid"])
def test_vectors_find_other_words_and_are_never_mixed(name, memory, configure, workspace, rx):
    put(workspace, FILES)
    onnx_model(rx.home / "first"), onnx_model(rx.home / "second", seed=1)
    configure('[memory]\nembedding_model = "./first"')
    memory().index(workspace, backend=name)
    assert best(memory(), "spacecraft") == ("space.txt", 1)
    assert memory().search("spacecraft", backend="fts") == []

    configure('[memory]\nembedding_model = "./second"')
    for attempt in (lambda: memory().search("loaf"), lambda: memory().index(workspace)):
        with pytest.raises(api.UsageError, match=r"first, and the config names .*--rebuild"):
            attempt()
    memory().index(rebuild=True)
    assert best(memory(), "loaf") == ("baking.md", 4)

    onnx_model(rx.home / "second", seed=2)
    with pytest.raises(api.UsageError, match=r"its files have changed since.*--rebuild"):
        memory().search("loaf")


@onnx
def test_the_runtime_starts_no_telemetry(configure, workspace, rx, tmp_path):
    put(workspace, FILES)
    configure(f'[memory]\nembedding_model = "{onnx_model(rx.home / "model")}"')
    (user := tmp_path / "newcomer").mkdir()
    fresh = {"HOME": user, "TMPDIR": user, "XDG_CACHE_HOME": None, "ORT_DISABLE_TELEMETRY": None}
    rx("memory", "index", workspace, "--backend", "dense", env=fresh, expect=0)
    assert list(user.iterdir()) == []  # its uploader keeps a device ID and a queue there


@onnx
def test_hybrid_fuses_ranks_and_may_rerank(memory, configure, workspace, rx):
    put(workspace, FILES)
    onnx_model(rx.home / "model"), onnx_model(rx.home / "judge", favourite="flour")
    table = '[memory]\nembedding_model = "./model"\nrerank_model = "./judge"\n'
    configure(table)
    memory().index(workspace, backend="hybrid")
    assert [hit.score for hit in memory().search("zebra", 2)] == pytest.approx([2 / 61, 1 / 62])
    configure(table + "rrf_k = 9")
    assert memory().search("zebra")[0].score == pytest.approx(2 / 10)
    configure(table + "rerank = true")
    assert best(memory(), "zebra") == ("baking.md", 4)


@onnx
def test_a_rerank_reads_thirty_passages_however_many_are_denied(
    memory, configure, workspace, rx, monkeypatch
):
    parts = "".join(f"# Part\nzebra {number}\n" for number in range(150))
    put(workspace, {"denied.md": parts, "open.md": parts.replace("zebra", "zebra and bread")})
    configure(f'[memory]\nembedding_model = "{onnx_model(rx.home / "model")}"\nrerank = true')
    read = []

    def score(pairs):
        read.append([text for _, text in pairs])
        return range(len(pairs))

    monkeypatch.setattr("rx.memory.searching.Searcher._scorer", staticmethod(score))
    (opened := memory()).index(workspace, backend="hybrid")
    allowed = may_show(["read_file:denied.md"], str(workspace))
    hits = opened._memory.search("zebra", 5, may_show=allowed)
    assert [hit.score for hit in hits] == [29, 28, 27, 26, 25]
    assert all(len(texts) <= 30 and "bread" in texts[0] for texts in read)


def test_only_new_text_is_worked_on_and_a_kill_is_mended(rx, configure, workspace):
    source = f"""
        import os, runpy, signal
        Trigrams = runpy.run_path({str(PACK)!r})["Trigrams"]

        class Watched(Trigrams):
            def add(self, passages):
                if "DIE" in os.environ and self.ids():
                    os.kill(os.getpid(), signal.SIGKILL)
                print("adding", len(passages))
                super().add(passages)
                self.save()

        @rx.memory_backend
        def watched(folder):
            return Watched(folder / "held")
        """
    configure('plugins = ["mine.py"]', mine=source)
    sections = [f"# Part {number}\nzebra {number}\n" for number in range(40)]
    put(workspace, {"long.md": "".join(sections)})
    rx("memory", "index", ".", "--backend", "watched", env={"DIE": 1}, expect=-9)
    meanwhile = rx("memory", "search", "zebra 39", "-k", 1, expect=0)
    assert "long.md:79" in meanwhile.stdout
    assert "searched with fts. Its watched index is not complete" in meanwhile.stderr
    assert rx("memory", "index", expect=0).stderr == "adding 8\n"

    put(workspace, {"long.md": "".join(["# New\nviolin\n", *sections])})
    assert rx("memory", "index", expect=0).stderr == "adding 1\n"


def test_what_is_missing_damaged_or_newer_is_named(rx, memory, workspace, monkeypatch, configure):
    put(workspace, FILES)
    with pytest.raises(api.UsageError, match="There are fts, bm25, dense, hybrid, colbert"):
        memory().index(workspace, backend="bm26")
    memory().index(workspace)
    with pytest.raises(api.UsageError, match="rx memory index --backend bm25"):
        memory().search("zebra", backend="bm25")
    memory().index(workspace, backend="bm25")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "bm25s", None)
        with pytest.raises(api.UsageError, match=r"needs the extra `memory`.*'/.*\[memory\]'"):
            memory().index(workspace)
        assert best(memory(), "zebra") == ("animals.md", 1)

    next(rx.home.glob("memory/indexes/*/bm25/matrix-*/ids.npy")).write_text("torn")
    with pytest.raises(api.StoreError, match="--rebuild"):
        memory().search("zebra")
    memory().index(rebuild=True)
    for file in (*rx.home.glob("memory/indexes/*/bm25/shelf.db"), rx.home / "memory/memory.db"):
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 2")
        with pytest.raises(api.StoreError, match=f"{file.name} has version 2"):
            memory().search("zebra")


def test_a_python_without_onnxruntime_is_told_what_works(memory, workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    if HAS_ONNX:
        monkeypatch.setattr("rx.memory.backends._WITHOUT_ONNX", sys.version_info[:2])
    with pytest.raises(api.UsageError, match="Use bm25, the full executable, or rx on Python"):
        memory().index(workspace, backend="hybrid")


@onnx
def test_a_model_that_is_none_is_named(memory, configure, workspace, rx):
    put(workspace, FILES)
    configure('[memory]\nembedding_model = "./model"')
    for files, fault in [
        ({}, "folder .* is missing"),
        ({"tokenizer.json": "{}"}, "lacks onnx/model.onnx"),
        ({"model.onnx": "torn"}, "can't be loaded"),
    ]:
        put(rx.home / "model", files)
        with pytest.raises(api.ModelUnavailable, match=fault):
            memory().index(workspace, backend="dense")


def test_among_many_passages_fts_still_finds_the_best(memory, workspace, monkeypatch):
    monkeypatch.setattr("rx.memory.backends.fts.MOST_SCORED", 10)
    topics = ["pump valve seal", "pump valve", "pump", "valve", "seal", "other", "more", "yet"]
    texts = [*topics * 12, "gasket", "gasket pump valve", "gasket pump and some other words"]
    put(workspace, {"parts.md": "".join(f"# Part\n{text}\n" for text in texts)})
    (opened := memory()).index(workspace)

    def found(query, k):
        return [hit.text.removeprefix("# Part\n") for hit in opened.search(query, k)]

    assert set(found("gasket pump valve", 3)) == set(texts[-3:])
    assert found("gasket pump valve", 5)[0] == "gasket pump valve"
    assert found("pump valve seal unknown", 3) == ["pump valve seal"] * 3
    assert found("unknown words2", 3) == []


@real
@pytest.mark.parametrize("name", ["dense", pytest.param("colbert", marks=pytest.mark.torch)])
@onnx
def test_real_models_know_meanings_and_then_need_no_network(name, with_hub, rx, workspace):
    put(workspace, FILES)
    rx("memory", "index", ".", "--backend", name, expect=0)
    rx.env["HF_HUB_OFFLINE"] = "1"
    (hit,) = rx.json("memory", "search", "how does a spaceship leave the earth", "-k", 1)
    assert hit["path"] == str(workspace / "space.txt")


@real
@pytest.mark.torch
def test_colbert_chooses_candidates_in_a_large_collection(with_hub, memory, workspace, monkeypatch):
    monkeypatch.setattr("rx.memory.backends.colbert.MOST_SCORED", 2)
    put(workspace, FILES)
    memory().index(workspace, backend="colbert")
    assert best(memory(), "spaceship") == ("space.txt", 1)
    assert best(memory(), "wooden spoon") == ("baking.md", 1)


@real
@pytest.mark.torch
def test_the_real_cross_encoder_prefers_the_answer(with_hub, memory, configure, workspace):
    files = {
        "asks.txt": "How hot is the oven for bread? People often ask how hot the oven is.",
        "says.txt": "Bake bread in an oven heated to 230 degrees Celsius.",
    }
    put(workspace, FILES | files)
    memory().index(workspace, backend="hybrid")
    assert best(memory(), "how hot is the oven for bread")[0] == "asks.txt"
    configure("[memory]\nrerank = true")
    assert best(memory(), "what temperature to bake bread at")[0] == "says.txt"
    assert memory().search("what temperature to bake bread at")[0].score > 2 / 61

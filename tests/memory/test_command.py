"""`rx memory` and `rx bench memory`."""

import json
import math
import os
import pty
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

import rx as api
from tests.memory.making import put
from tests.support.command import until, without_roots_privileges


def test_index_search_stats_and_forget(rx, workspace):
    files = {"a.md": "# Zoo\nThe walrus \x1b[2J sleeps.\n", "b/c.txt": "A walrus.", "d": "emu"}
    put(workspace, files)
    assert "rx memory index PATH" in rx("memory", "search", "walrus", expect=0).stderr
    assert "3 added" in rx("memory", "index", ".", "-c", "zoo", "--backend", "bm25").stdout
    hit, other = rx.json("memory", "search", "-x sleeping walruses check")
    assert (hit["path"], hit["line"]) == (str(workspace / "a.md"), 1)
    assert (hit["text"], hit["score"] > other["score"]) == (files["a.md"].strip(), True)

    put(workspace, {"a.md": "changed"})
    shown = rx("memory", "search", "sleeps", "--backend", "fts", expect=0).stdout
    assert shown.startswith("a.md:1  Zoo")
    assert "changed since it was indexed" in shown
    assert r"\x1b[2J" in shown

    forgot = rx("memory", "forget", "a.md", "b", expect=0)
    assert (forgot.stdout, "brings" in forgot.stderr) == ("Forgot 2 files.\n", True)
    (row,) = rx.json("memory", "stats")
    assert (row["collection"], row["sources"], row["indexes"]) == ("zoo", 1, ["fts", "bm25"])
    kept = [path for path in (rx.home / "memory").rglob("*") if path.is_file()]
    assert not any(b"walrus" in path.read_bytes() for path in kept)
    assert (rx.home / "memory").stat().st_mode & 0o077 == 0

    assert "Nothing of" in rx("memory", "forget", "b", expect=2).stderr
    rx("memory", "forget", "-c", "zoo", expect=0)
    assert "Memory is empty" in rx("memory", "stats", expect=0).stdout
    assert not list(rx.home.glob("memory/indexes/*"))


def test_what_counts_as_a_change(memory, workspace, tmp_path, configure, find, caplog):
    odd, many = os.fsdecode(b"caf\xe9\n.txt"), " ".join(f"emu {n}" for n in range(70))
    put(workspace, {"a.txt": "walrus", odd: many, "out/b.txt": "yak", ".rxignore": "out"})
    put(tmp_path, {"disk/c.txt": "gnu", "lone.txt": "okapi"})
    roots = workspace, workspace / "out", tmp_path / "disk", tmp_path / "lone.txt"
    assert memory().index(*roots).added == 5
    assert find("emu") == [f"{odd}:1"]

    was = (workspace / "a.txt").stat()
    put(workspace, {"a.txt": "badger"})
    os.utime(workspace / "a.txt", ns=(was.st_atime_ns, was.st_mtime_ns))
    os.utime(workspace / odd)
    shutil.rmtree(tmp_path / "disk")
    (tmp_path / "lone.txt").unlink()
    indexed = memory().index()
    assert (indexed.changed, indexed.removed, indexed.unchanged) == (1, 1, 2)
    assert "disk is missing, and is kept" in caplog.text
    assert (find("badger"), find("yak"), find("okapi")) == (["a.txt:1"], ["out/b.txt:1"], [])
    assert len(find("gnu")) == 1

    configure("[memory]\nchunk_size = 100\nchunk_overlap = 0")
    assert len(find("emu", 10)) > 3
    put(workspace, {".rxignore": "a.txt"})
    assert find("badger") == []


def test_a_renamed_folder_has_moved_and_a_link_in_its_place_is_not_followed(
    rx, memory, workspace, tmp_path, caplog
):
    old, new, lone = (tmp_path / name for name in ("old", "new", "lone.txt"))
    put(tmp_path, {"old/a.txt": "walrus", "old/b.txt": "emu", "lone.txt": "yak"})
    put(tmp_path, {"private/c.txt": "gnu", "copy/a.txt": "walrus"})
    (opened := memory()).index(old, lone)
    old.rename(new)
    put(new, {"b.txt": "an emu"})
    indexed = opened.index(new)
    assert (indexed.moved, indexed.added, "old is missing" in caplog.text) == (1, 1, True)
    assert [hit.path for hit in opened.search("walrus")] == [str(new / "a.txt")]
    assert opened.index(tmp_path / "copy").added == 1

    lone.unlink()
    for link in (old, lone):
        link.symlink_to(tmp_path / "private")
    assert (opened.index().added, opened.search("gnu yak")) == (0, [])
    assert "old now leads through a link" in caplog.text
    assert rx("memory", "forget", old, expect=0).stdout == "Forgot 1 file.\n"
    assert [hit.text for hit in opened.search("emu")] == ["an emu"]
    assert "in no collection" in rx("memory", "forget", "-c", "default", "--notes", expect=2).stderr


def test_one_file_in_two_collections_is_one_hit(memory, workspace, configure):
    put(workspace, {"a.txt": "walrus", "b/b.txt": "a walrus, among other words"})
    memory().index(workspace, collection="all")
    memory().index(workspace / "a.txt", collection="one")
    assert [os.path.basename(hit.path) for hit in memory().search("walrus", 2)] == [
        "a.txt",
        "b.txt",
    ]
    configure('[memory]\ncollections = ["one"]')
    assert [hit.collection for hit in memory().search("walrus")] == ["one"]


def test_a_kill_loses_little_and_a_search_works_meanwhile(rx, memory, workspace):
    put(workspace, {f"{n:02}.txt": f"walrus{n} " + "some words. " * 25_000 for n in range(16)})
    indexer, opened = rx.start("memory", "index", "."), memory()
    until(lambda: opened.search("walrus0"))
    indexer.kill()
    indexer.wait()
    indexed = opened.index()
    assert indexed.unchanged > 0
    assert indexed.unchanged + indexed.added == 16
    assert all(len(opened.search(f"walrus{n}")) == 1 for n in range(16))
    with closing(sqlite3.connect(rx.home / "memory/memory.db")) as db:
        db.execute("INSERT INTO words (words) VALUES ('integrity-check')")
        assert db.execute("SELECT count(*) FROM words").fetchone() == (indexed.passages,)


def test_a_terminal_shows_progress_and_unreadable_files_are_named(rx, workspace):
    put(workspace, {"a.txt": "walrus", "closed.txt": "emu"})
    (workspace / "closed.txt").chmod(0)
    ours, theirs = pty.openpty()
    options = {"env": {"TERM": "xterm"}, "preexec_fn": without_roots_privileges}
    ran = rx("memory", "index", ".", stderr=theirs, expect=0, **options)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert b"Indexing: 0 of 2 files" in shown
    assert b"closed.txt can't be read: Permission denied" in shown
    assert "1 added" in ran.stdout


@pytest.mark.parametrize(
    ("config", "fault"),
    [
        ("chunk_sise = 500", "Did you mean `chunk_size`"),
        ("chunk_size = 200\nchunk_overlap = 101", "at most half"),
        ('embedding_model = "minilm"', "OWNER/NAME"),
        ('rerank = "yes"', "true or false"),
    ],
)
def test_a_wrong_config_is_explained(memory, configure, config, fault):
    configure(f"[memory]\n{config}")
    with pytest.raises(api.UsageError, match=fault):
        memory()


def test_wrong_calls_are_explained(rx, memory, workspace):
    opened = memory()
    for attempt, fault in [
        (lambda: opened.index("absent"), "absent does not exist"),
        (lambda: opened.index(), "There is no collection 'default'"),
        (lambda: opened.index(".", collection="../up"), "no name for a collection"),
        (lambda: opened.search(" "), "query is empty"),
        (lambda: opened.search("a", 0), "1 to 1,000"),
        (lambda: opened.search("a", collection="b"), "There is no collection 'b'"),
    ]:
        with pytest.raises(api.UsageError, match=fault):
            attempt()
    opened.close()
    (rx.home / "memory/memory.db").write_text("not a database, whatever its name")
    with pytest.raises(api.StoreError, match="Move its folder away"):
        opened.search("a")
    put(workspace, {"rx.toml": "[memory]\nchunk_size = 500"})
    with pytest.raises(api.UsageError, match="holds for all workspaces"):
        memory()


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("layout", ["own", "beir"])
def test_the_benchmark_judges_a_corpus(rx, workspace, layout):
    texts = ["walrus walrus.", "A walrus, and other words.", "An emu.", "A yak.", "A gnu.", ""]
    asked = [("walrus", [1]), ("emu", [2, 3]), ("unjudged", [])]
    documents = lines(*({"_id": str(n), "text": text} for n, text in enumerate(texts)))
    queries = lines(*({"id": n, "text": q, "relevant": r} for n, (q, r) in enumerate(asked)))
    qrels = "query-id\tcorpus-id\tscore\n0\t1\t2\n0\t0\t0\n1\t2\t1\n1\t3\t1\n"
    files = {"corpus.jsonl": documents, "qrels/test.tsv": qrels}
    put(workspace, {"documents.jsonl": documents} if layout == "own" else files)
    put(workspace, {"queries.jsonl": queries})
    (row,) = rx.json("bench", "memory", ".")
    second = 1 / math.log2(3)
    assert row["ndcg_at_10"] == pytest.approx((second + 1 / (1 + second)) / 2)
    assert (row["recall_at_10"], row["mrr_at_10"], row["queries"]) == (0.75, 0.75, 2)
    assert not (rx.home / "memory").exists()
    if layout == "own":
        table = rx("bench", "memory", ".", "--scale", "20,45", expect=0).stdout.splitlines()
        assert [line.split()[:2] for line in table[1:]] == [["fts", "20"], ["fts", "45"]]
    else:
        put(workspace, {"queries.jsonl": queries + "{torn"})
        assert "queries.jsonl:4 is not JSON" in rx("bench", "memory", ".", expect=2).stderr

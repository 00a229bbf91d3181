"""A corpus with judged queries, the measures of a ranking, and larger corpora made from it."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from rx.core.errors import UsageError
from rx.host.text import decode_text

CUTOFF = 10
_LAYOUT = "A corpus has documents.jsonl and queries.jsonl, or is laid out as BEIR's are."


class Query(NamedTuple):
    text: str
    relevant: frozenset[str]


class Corpus(NamedTuple):
    documents: dict[str, str]
    queries: list[Query]


def read_corpus(folder: Path) -> Corpus:
    """Queries with no relevant document are left out."""
    is_beir = (folder / "corpus.jsonl").exists()
    documents: dict[str, str] = {}
    for place, row in _rows(folder / ("corpus.jsonl" if is_beir else "documents.jsonl")):
        if (name := _id(row, place)) in documents:
            raise UsageError(f"{place}: the ID {name:.60} is used twice. Give each its own.")
        documents[name] = f"{row.get('title') or ''}\n{row['text']}".strip()
    judged, queries = _qrels(folder / "qrels" / "test.tsv") if is_beir else None, []
    for place, row in _rows(folder / "queries.jsonl"):
        relevant = _relevant(row, place) if judged is None else judged.get(_id(row, place), set())
        if relevant and row["text"].strip():
            queries.append(Query(row["text"], frozenset(relevant)))
    if not any(query.relevant & documents.keys() for query in queries):
        raise UsageError(f"No query in {folder} has a relevant document there. Check the IDs.")
    return Corpus(documents, queries)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Could not read {path}: {error.strerror}. {_LAYOUT}") from error
    return ((f"{path}:{n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip())


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, line in _lines(path):
        try:
            row = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise UsageError(f"{place} is not JSON. Write one object a line.") from error
        if not (isinstance(row, dict) and isinstance(row.get("text"), str)):
            raise UsageError(f"{place} has no `text`. Each line is an object with `id` and `text`.")
        yield place, row


def _id(row: dict[str, Any], place: str) -> str:
    if not isinstance(name := row.get("id", row.get("_id")), str | int):
        raise UsageError(f"{place} has no `id`. Give it a text or a whole number.")
    return str(name)


def _relevant(row: dict[str, Any], place: str) -> set[str]:
    if not isinstance(relevant := row.get("relevant"), list) or not all(
        isinstance(name, str | int) for name in relevant
    ):
        raise UsageError(f"{place} needs `relevant`: a list of documents' IDs.")
    return set(map(str, relevant))


def _qrels(path: Path) -> dict[str, set[str]]:
    judged: dict[str, set[str]] = {}
    for number, (place, line) in enumerate(_lines(path)):
        if found := re.fullmatch(r"([^\t]+)\t([^\t]+)\t(-?\d+)\s*", line):
            judged.setdefault(found[1], set()).update([found[2]] * (int(found[3]) > 0))
        elif number:  # the first may be a header
            raise UsageError(f"{place} must hold a query, a document and a grade, between tabs.")
    return judged


def judge(ranked: Sequence[str], relevant: frozenset[str]) -> tuple[float, float, float]:
    """nDCG, recall and the reciprocal rank in the first ten, with binary relevance."""
    ranks = [rank for rank, name in enumerate(ranked[:CUTOFF], 1) if name in relevant]
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(len(relevant), CUTOFF) + 1))
    gain = sum(1 / math.log2(rank + 1) for rank in ranks)
    return gain / ideal, len(ranks) / len(relevant), 1 / ranks[0] if ranks else 0.0


def shuffled_passages(corpus: Corpus, count: int, length: int) -> Iterator[str]:
    """Each is a random choice of the corpus's sentences, up to `length` characters.

    All are then on the queries' subject, which is the hardest case for an index of words.
    """
    sentences = [
        " ".join(sentence.split())
        for text in corpus.documents.values()
        for sentence in re.split(r"(?<=[.!?])\s+", text)
        if sentence.strip()
    ]
    if not sentences:
        raise UsageError("The corpus has no text to make passages of.")
    chance = random.Random(0)
    for _ in range(count):
        text = chance.choice(sentences)
        while len(text) < length:
            text += f" {chance.choice(sentences)}"
        yield text[: length + 1].rpartition(" ")[0] or text[:length]

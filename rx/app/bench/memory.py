"""Measures a memory back end as users meet it: files on a disk, indexed and then searched."""

import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from rx.app.config.layers import Config
from rx.app.config.memory import memory_settings
from rx.app.memory.service import backend_registry
from rx.bench.retrieval import CUTOFF, Corpus, judge, shuffled_passages
from rx.bench.statistics import mean, percentile
from rx.core.errors import RxError
from rx.core.events import Json
from rx.core.ports import Say
from rx.host.masking import Masker
from rx.host.paths import size_of
from rx.memory.backends import find_backend
from rx.memory.library import Library
from rx.memory.passages import Hit, Progress

T = TypeVar("T")
_PASSAGES_A_FILE, _FILES_A_FOLDER = 10, 500


class Trial(NamedTuple):
    corpus: Corpus
    config: Config
    rerank: bool
    passage_length: int
    progress: Progress
    say: Say


def measure_memory(trial: Trial, backends: Sequence[str], sizes: Sequence[int]) -> Iterator[Json]:
    """With no sizes, on the corpus itself, and for quality too."""
    for name in backends:
        find_backend(backend_registry(trial.config.plugins), name)
    for size in sizes or [0]:
        with TemporaryDirectory(prefix="rx-bench-") as scratch:
            folder = Path(scratch).resolve()
            names = _write_files(folder / "files", trial, size)
            for number, backend in enumerate(backends):
                run = _Run(trial, folder / "files", folder / str(number), backend)
                yield _apart(run.build) | _apart(partial(run.search, names))


def _write_files(folder: Path, trial: Trial, size: int) -> dict[str, str]:
    """Returns each judged document's ID, by its path."""
    if size:
        passages = shuffled_passages(trial.corpus, size, trial.passage_length)
        groups = iter(lambda: list(islice(passages, _PASSAGES_A_FILE)), [])
        files = (("", "".join(f"# qz\n{text}\n" for text in group)) for group in groups)
    else:
        files = (each for each in trial.corpus.documents.items())
    names = {}
    for number, (name, text) in enumerate(files):
        # A name that no query holds, as it is indexed too.
        path = folder / str(number // _FILES_A_FOLDER) / f"doc{number}.{'md' if size else 'txt'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        names[str(path)] = name
    return {} if size else names


class _Run(NamedTuple):
    trial: Trial
    files: Path
    folder: Path
    backend: str

    def _open(self) -> Library:
        settings, _ = memory_settings(self.trial.config.layers)
        settings = settings._replace(rerank=settings.rerank or self.trial.rerank)
        backends = backend_registry(self.trial.config.plugins)
        return Library(self.folder, settings, backends, Masker.for_environment(), self.trial.say)

    def _index(self) -> int:
        with closing(self._open()) as library:
            paths, progress = [str(self.files)], self.trial.progress
            return library.index("bench", paths, self.backend, progress).passages

    def build(self) -> Json:
        passages, index_s, index_cpu_s = _timed(self._index)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        _, again_s, again_cpu_s = _timed(self._index)
        return {
            "backend": self.backend,
            "passages": passages,
            "index_s": index_s,
            "index_cpu_s": index_cpu_s,
            "again_s": again_s,
            "again_cpu_s": again_cpu_s,
            "peak_bytes": peak * (1 if sys.platform == "darwin" else 1024),
            "disk_bytes": size_of(self.folder),
        }

    def search(self, names: dict[str, str]) -> Json:
        queries, timings, scores = self.trial.corpus.queries, [], []
        with closing(self._open()) as library:
            collections = [library.named("bench")]

            def ask(text: str, k: int = CUTOFF) -> list[Hit]:
                return library.searcher.search(
                    collections, text, k, self.backend, lambda path: True
                )

            _, load_s, _ = _timed(ask, queries[0].text)
            for query in queries:
                hits, *timing = _timed(ask, query.text)
                timings.append(timing)
                k = CUTOFF  # a document ranks as its best passage, so ten may need more of those
                while names and len(hits) == k and len({hit.path for hit in hits}) < CUTOFF:
                    hits = ask(query.text, k := k * 3)
                if names:
                    ranked = list(dict.fromkeys(names[hit.path] for hit in hits))
                    scores.append(judge(ranked, query.relevant))
        row: Json = {"queries": len(queries), "load_s": load_s, "load_average": os.getloadavg()[0]}
        for clock, seconds in zip(("", "_cpu"), zip(*timings, strict=True), strict=True):
            row |= {f"query{clock}_p{n}_ms": 1000 * percentile(seconds, n) for n in (50, 95)}
        if scores:
            ndcg, recall, mrr = zip(*scores, strict=True)
            value, *interval = mean([[each] for each in ndcg])
            row |= {"ndcg_at_10": value, "ndcg_interval": interval}
            row |= {"recall_at_10": statistics.fmean(recall), "mrr_at_10": statistics.fmean(mrr)}
        return row


def _timed(work: Callable[..., T], *args: object) -> tuple[T, float, float]:
    """With its seconds by the clock, and those of all its threads on a CPU."""
    began, cpu = time.perf_counter(), time.process_time()
    return work(*args), time.perf_counter() - began, time.process_time() - cpu


def _apart(work: Callable[[], Json]) -> Json:
    """In a process of its own, so that no measurement inherits another's peak or loaded model."""
    context = get_context("fork")
    results, sending = context.Pipe(duplex=False)

    def child() -> None:
        try:
            sending.send(work())
        except RxError as error:
            fault = RxError(str(error))  # a subclass may take other arguments than its message
            fault.exit_code = error.exit_code
            sending.send(fault)
        except KeyboardInterrupt:
            pass

    process = context.Process(target=child, daemon=True)
    with results:
        with sending:
            process.start()
        try:
            result: Json | RxError = results.recv()
        except EOFError:
            result = RxError("A measurement died, perhaps for lack of memory. Try a smaller one.")
        finally:
            process.kill()
            process.join()
    if isinstance(result, RxError):
        raise result
    return result

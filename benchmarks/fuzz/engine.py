"""One process of atheris on one target. A fault is noted, and the search goes on."""

import hashlib
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from random import Random

import atheris

SLOW_S = 2.0  # of CPU time, with tracing
HANG_S, MOST_MB = 60, 1024  # at these, libFuzzer ends the process


def signature(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename]
    last = next((frame for frame in own[::-1] if "/rx/" in frame.filename), own[-1])
    said = f" ({error})" if isinstance(error, AssertionError) else ""
    return f"{type(error).__name__} in {Path(last.filename).name}, {last.name}{said}"


def main(name: str, folder: Path, seconds: int) -> None:
    # Left open, since rx imports much of itself only once it is needed.
    atheris.instrument_imports(include=["rx"], enable_loader_override=False).__enter__()
    from benchmarks.fuzz.mutating import Mutator
    from benchmarks.fuzz.targets import TARGETS

    target, smallest = TARGETS[name], dict[str, int]()
    vocabulary = target.vocabulary()

    def note(fault: str, data: bytes, details: str) -> None:
        if len(data) < smallest.get(fault, sys.maxsize):
            smallest[fault] = len(data)
            path = folder / "faults" / hashlib.sha256(fault.encode()).hexdigest()[:12]
            path.write_bytes(data)
            path.with_suffix(".txt").write_text(f"{fault}\n{details}", errors="replace")

    def check(data: bytes) -> None:
        began = time.process_time()
        try:
            target.check(data)
        except Exception as error:
            note(signature(error), data, traceback.format_exc(-12))
        if (spent := time.process_time() - began) > SLOW_S:
            note(f"over {SLOW_S:.0f} s for one input", data, f"{spent:.1f} s")

    def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
        mutator = Mutator(Random(seed), *vocabulary, lambda b: atheris.Mutate(b, len(b) + 32))
        return target.mutate(mutator, data)[:most_bytes]

    for seed in target.seeds():
        with suppress(Exception):  # so that no import counts as an input's time
            target.check(seed)
        (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = {
        "max_total_time": seconds,
        "max_len": target.most_bytes,
        "len_control": 0,
        "timeout": HANG_S,
        "rss_limit_mb": MOST_MB,
        "artifact_prefix": f"{folder}/faults/",
        "print_final_stats": 1,
    }
    arguments = [name, str(folder / "corpus"), *(f"-{k}={v}" for k, v in flags.items())]
    atheris.Setup(arguments, check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))

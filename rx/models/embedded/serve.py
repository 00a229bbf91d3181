"""The engine's process: llama.cpp's server, alive for as long as its standard input is open.

It reads one line of JSON settings, and answers with one once it is ready. Given `null`, it only
tells which GPUs it would use.
"""

import fcntl
import json
import os
import sys
import threading
from typing import TypedDict

LOG_ERRORS_ONLY = 1
AS_MANY_LAYERS_AS_FIT = -1
# On a CPU, checking four tokens takes little longer than making one, so a wrong guess is cheap.
MATCHED_TOKENS, GUESSED_TOKENS = 3, 3


class Settings(TypedDict):
    path: str
    key: str
    context_window: int
    threads: int
    cache_mib: int


class Ready(TypedDict):
    url: str
    gpus: list[str]


def main() -> None:
    settings: Settings | None = json.loads(sys.stdin.buffer.readline())
    # llama.cpp may print too, and must not be taken for the answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if settings is None:
        print(json.dumps(_gpus()), file=answer, flush=True)
        return
    watcher = threading.Thread(target=_exit_when_input_closes, daemon=True)
    watcher.start()

    # By default OpenMP's threads spin for milliseconds, which starves the very thread that they
    # wait for as soon as another program wants a core. Read when the library loads.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.api_keys = [settings["key"]]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.n_ctx = settings["context_window"]
    params.n_parallel = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    # The layers that a GPU has no room for stay on the CPU.
    params.n_gpu_layers, params.fit_params = AS_MANY_LAYERS_AS_FIT, True
    params.cache_ram_mib = settings["cache_mib"]
    # A hybrid model copies its recurrent state, tens of megabytes, into each checkpoint.
    params.n_ctx_checkpoints = 4
    # Much of an agent's reply repeats its prompt. Guessed from there, several tokens are checked
    # in one pass over the weights, and the model's choice of each stays its own.
    params.speculative.types = [
        xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
    ]
    lookup = params.speculative.ngram_simple
    lookup.size_n, lookup.size_m = MATCHED_TOKENS, GUESSED_TOKENS
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = LOG_ERRORS_ONLY
    if sys.platform == "linux":
        _signal_when_input_closes()
    server = xllamacpp.Server(params)
    ready = Ready(url=server.listening_address, gpus=_gpus())
    print(json.dumps(ready), file=answer, flush=True)
    watcher.join()


def _gpus() -> list[str]:
    import xllamacpp

    kinds = xllamacpp.ggml_backend_dev_type
    devices = xllamacpp.get_device_info()
    # As llama.cpp chooses: an integrated GPU only where there is no other.
    cards = [d for d in devices if d["type"] == kinds.GGML_BACKEND_DEVICE_TYPE_GPU]
    cards = cards or [d for d in devices if d["type"] == kinds.GGML_BACKEND_DEVICE_TYPE_IGPU]
    return [card["description"] for card in cards]


def _exit_when_input_closes() -> None:
    # Not sys.stdin: a thread that holds its lock aborts the interpreter when loading fails.
    while os.read(0, 4096):
        pass
    # The server has no way to close, and nothing to save.
    os._exit(0)


def _signal_when_input_closes() -> None:
    """Loading holds the interpreter's lock, so no thread can watch then. SIGIO needs none."""
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)

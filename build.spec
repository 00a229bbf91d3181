# PyInstaller's one-folder build of rx. scripts/build runs it, and wraps the folder in one file.
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

ROOT = Path(SPECPATH)
SLIM = "--slim" in sys.argv[1:]

# Libraries import these where they happen to be installed, and rx needs none of them.
UNUSED = [
    "_pytest", "anthropic", "google", "hf_xet", "httpx._main", "markdown_it", "mypy",
    "numpy.f2py", "numpy.testing", "openai", "pkg_resources", "pydantic.mypy", "pydantic.v1",
    "pygments", "pytest", "requests", "rich", "setuptools", "urllib3",
]
# The extras `memory` and `colbert`, which would double the size. Memory's `fts` needs neither.
RANKERS = [
    "Stemmer", "bm25s", "faiss", "onnx", "onnxruntime", "sentence_transformers", "tokenizers",
    "torch", "transformers",
]
# Of the standard library: what is for screens, for working on Python itself, or for other systems.
NOT_FOR_PLUGINS = [
    "_curses", "_curses_panel", "_tkinter", "antigravity", "curses", "distutils", "ensurepip",
    "idlelib", "lib2to3", "msilib", "nis", "pydoc_data", "readline", "test", "this", "tkinter",
    "turtle", "turtledemo", "venv",
]
# What only the extras need. Other libraries would bring some of these in as optional imports.
EXTRAS = [
    "gguf", "huggingface_hub", "numpy", "tqdm", "xllamacpp",  # local
    "acp",  # acp
    "pynvml",  # energy
    "nacl", "nats", "nkeys",  # nats
    "cryptography", "mcp", "mcp_types", "opentelemetry",  # mcp
    "ddgs", "lxml", "primp",  # web
    "fastapi", "starlette", "uvicorn", "websockets",  # server
]
EXCLUDED = UNUSED + RANKERS + NOT_FOR_PLUGINS + (EXTRAS if SLIM else [])


def standard_library():
    """A plugin file may import any of it. Packages are not imported to list them: some would act."""
    for name in sorted(sys.stdlib_module_names - set(EXCLUDED)):
        if name.startswith("_") and name != "__future__" or not (spec := find_spec(name)):
            continue
        yield name
        for folder in map(Path, spec.submodule_search_locations or ()):
            for file in sorted(folder.rglob("*.py")):
                parts = file.relative_to(folder).with_suffix("").parts
                if not {"__main__", "test", "tests"} & set(parts):
                    yield ".".join([name, *parts]).removesuffix(".__init__")


# rx imports its commands by name, which PyInstaller cannot follow.
files = [
    file.relative_to(ROOT)
    for file in sorted((ROOT / "rx").rglob("*"))
    if file.is_file() and "__pycache__" not in file.parts
]
modules = [
    ".".join(file.with_suffix("").parts).removesuffix(".__init__")
    for file in files
    if file.suffix == ".py"
]
data = [(str(ROOT / file), str(file.parent)) for file in files if file.suffix != ".py"]
data += copy_metadata("genai_prices")  # it looks its own version up when it is imported
modules += [*standard_library(), "jsonschema"]  # promised to plugin files, used by rx or not
if not SLIM:
    modules += ["ddgs.ddgs", *collect_submodules("ddgs.engines")]  # it imports them by name

analysis = Analysis(
    [str(ROOT / "rx/__main__.py")],
    pathex=[str(ROOT)],
    hiddenimports=modules,
    datas=data,
    excludes=EXCLUDED,
    runtime_hooks=[str(ROOT / "scripts/support/bundle_hook.py")],
)
# These hooks import their modules at every start, to mend features that rx does not use.
SLOW_HOOKS = ("pyi_rth_inspect", "pyi_rth_multiprocessing")
scripts = [entry for entry in analysis.scripts if entry[0] not in SLOW_HOOKS]
program = EXE(PYZ(analysis.pure), scripts, exclude_binaries=True, name="rx", upx=False)

# A wheel's own libraries were rewritten by patchelf, and no longer load once stripped.
vendored = [
    (name, source, "DATA")
    for name, source, kind in analysis.binaries
    if kind == "BINARY" and Path(name).parent.name.endswith(".libs")
]
vendored_names = {name for name, _, _ in vendored}
binaries = [entry for entry in analysis.binaries if entry[0] not in vendored_names]
COLLECT(program, binaries, vendored, analysis.datas, name="rx", strip=True, upx=False)

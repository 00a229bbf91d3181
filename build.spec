# PyInstaller's one-folder build of rx. scripts/build runs it, and wraps the folder in one file.
import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.building.utils import compile_pymodule
from PyInstaller.utils.hooks import collect_submodules, copy_metadata

ROOT = Path(SPECPATH)
SUPPORT = ROOT / "scripts/support"
SLIM = "--slim" in sys.argv[1:]

# Libraries import these where they happen to be installed, and rx needs none of them.
UNUSED = [
    "_pytest", "anthropic", "charset_normalizer", "google.auth", "google.genai", "hf_xet",
    "httpx._main", "jinja2", "markdown_it", "mypy", "numpy.f2py", "numpy.testing", "onnx", "openai",
    "pkg_resources", "pydantic.mypy", "pydantic.v1", "pygments", "pytest", "requests", "rich",
    "setuptools", "urllib3",
]
# The extra `colbert`, which is gigabytes.
PYTORCH = ["sentence_transformers", "torch", "transformers"]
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
    "Stemmer", "bm25s", "faiss", "onnxruntime", "snowballstemmer", "tokenizers",  # memory
    "google",  # otlp
    "nacl", "nats", "nkeys",  # nats
    "cryptography", "mcp", "mcp_types", "opentelemetry",  # mcp
    "ddgs", "lxml", "primp",  # web
    "fastapi", "starlette", "uvicorn", "websockets",  # server
]
EXCLUDED = UNUSED + PYTORCH + NOT_FOR_PLUGINS + (EXTRAS if SLIM else [])


def standard_library():
    """A plugin file may import any of it. No package is imported to list it: some would act."""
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
    data += copy_metadata("bm25s")

analysis = Analysis(
    [str(ROOT / "rx/__main__.py")],
    pathex=[str(ROOT)],
    hiddenimports=modules,
    datas=data,
    excludes=EXCLUDED,
    runtime_hooks=[str(SUPPORT / "bundle_hook.py")],
)
# PyInstaller's own hooks import modules at every start, or leave variables in the environment.
scripts = [entry for entry in analysis.scripts if not entry[0].startswith("pyi_rth_")]
# The standard library goes without its docstrings, which rx and its libraries do use.
pure = [
    (name, source, "PYMODULE-2" if name.partition(".")[0] in sys.stdlib_module_names else kind)
    for name, source, kind in analysis.pure
]
archive = PYZ(pure)
(place,) = (n for n, entry in enumerate(archive.dependencies) if entry[0] == "pyimod03_ctypes")
boot = compile_pymodule("bundle_boot", str(SUPPORT / "bundle_boot.py"), workpath, optimize=0)
archive.dependencies[place] = ("pyimod03_ctypes", boot, "PYMODULE")
program = EXE(archive, scripts, exclude_binaries=True, name="rx", upx=False)


def portable(name, source, kind):
    """conda's Python brings a libgcc and a libstdc++ for an old glibc. ldd finds the system's."""
    own = Path(sys.base_prefix, "lib", name)
    return name, str(own) if kind == "BINARY" and own.is_file() else source, kind


# A wheel's own libraries were rewritten by patchelf, and no longer load once stripped.
vendored = [
    (name, source, "DATA")
    for name, source, kind in analysis.binaries
    if kind == "BINARY" and Path(name).parent.name.endswith(".libs")
]
vendored_names = {name for name, _, _ in vendored}
binaries = [
    portable(*entry)
    for entry in analysis.binaries
    # onnxruntime's extension module holds a copy of this library, which is for C programs.
    if entry[0] not in vendored_names and not Path(entry[0]).name.startswith("libonnxruntime.")
]
COLLECT(program, binaries, vendored, analysis.datas, name="rx", strip=True, upx=False)

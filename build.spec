# PyInstaller's one-folder build of rx. scripts/build runs it, and wraps the folder in one file.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import copy_metadata

ROOT = Path(SPECPATH)
SLIM = "--slim" in sys.argv[1:]

# Libraries import these where they happen to be installed, and rx needs none of them.
UNUSED = [
    "_pytest", "anthropic", "cryptography", "google", "hf_xet", "httpx._main", "markdown_it",
    "mypy", "numpy.f2py", "numpy.testing", "openai", "opentelemetry", "pkg_resources",
    "pydantic.mypy", "pydantic.v1", "pygments", "pytest", "rich", "setuptools", "tkinter",
    "websockets",
]
EXTRAS = ["gguf", "huggingface_hub", "nacl", "nats", "nkeys", "numpy", "tqdm", "xllamacpp"]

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

analysis = Analysis(
    [str(ROOT / "rx/__main__.py")],
    pathex=[str(ROOT)],
    hiddenimports=modules,
    datas=data,
    excludes=UNUSED + (EXTRAS if SLIM else []),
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

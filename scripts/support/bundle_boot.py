"""Stands in for PyInstaller's `pyimod03_ctypes`, which imports ctypes at every start.

That module lets ctypes find bundled libraries by their bare names, and nothing in rx asks for one
so. The bootloader imports this before its bootstrap script runs, and the script calls `install`.
"""

import os

# The script deletes it, and a goal's commands need it.
_VIRTUAL_ENV = os.environ.get("VIRTUAL_ENV")


def _iter_modules(finder, prefix=""):
    """What `pkgutil` asks a finder for. PyInstaller's own answer imports pkgutil at every start."""
    import pyimod02_importers

    children = pyimod02_importers.get_pyz_toc_tree()
    for package in filter(None, finder._pyz_entry_prefix.split(".")):
        children = children.get(package, {})
    return [(prefix + name, isinstance(child, dict)) for name, child in children.items()]


def install() -> None:
    import pyimod02_importers

    pyimod02_importers.PyiFrozenFinder.iter_modules = _iter_modules
    if _VIRTUAL_ENV is not None:
        os.environ["VIRTUAL_ENV"] = _VIRTUAL_ENV

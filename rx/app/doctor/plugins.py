"""Loads every plugin, as no goal does."""

from collections.abc import Iterator

from rx.app.doctor.finding import Finding
from rx.host.registry import BrokenPlugin
from rx.plugins.catalogue import Plugins


def check_plugins(plugins: Plugins) -> Iterator[Finding]:
    for file in plugins.files:
        if file.fault:
            yield _broken(file.fault, file.origin["path"], is_a_gate=file.may_be_a_gate)
    loaded: dict[str, list[str]] = {}
    for found in plugins.found:
        try:
            found.load()
            kind = found.kind[:-1].replace("_", " ")
            loaded.setdefault(found.source, []).append(f"the {kind} {found.name}")
        except BrokenPlugin as fault:
            yield _broken(fault, found.source, is_a_gate=found.kind == "gates")
    for source, names in loaded.items():
        yield Finding("plugin", "ok", f"{source} adds {', '.join(names)}.", None, source)


def _broken(fault: BrokenPlugin, source: str, *, is_a_gate: bool) -> Finding:
    if is_a_gate:
        fix = "Mend or remove it: no goal runs without a gate."
        return Finding("plugin", "fail", str(fault), fix, source)
    return Finding("plugin", "warn", str(fault), "Mend or remove it.", source)

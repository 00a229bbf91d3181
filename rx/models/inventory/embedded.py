"""The embedded engine's models: those on this machine, and those of a hub repository."""

from contextlib import suppress
from functools import partial

from rx.core.errors import ModelUnavailable
from rx.models.embedded.fetch import require_engine
from rx.models.embedded.header import template_takes_tools, trained_window
from rx.models.embedded.quants import files_by_quant
from rx.models.embedded.shelf import LocalModel, shelves
from rx.models.inventory.catalogue import Build
from rx.models.inventory.listing import Offered
from rx.models.inventory.threads import side_by_side
from rx.models.providers import EMBEDDED


def downloaded() -> list[Offered]:
    found = []
    for model in (model for shelf in shelves() for model in shelf.models()):
        try:
            found.append(describe(model))
        except ModelUnavailable:  # damaged: `rx model info` and `rx doctor` say so
            found.append(Offered(EMBEDDED, model.name, chat=False))
    return found


def describe(model: LocalModel) -> Offered:
    window, tools = trained_window(model.path), template_takes_tools(model.path)
    quant = next((q for q in files_by_quant([model.path.name]) if len(q) <= 12), None)
    described = Offered(EMBEDDED, model.name, None, None, quant, window, tools)
    with suppress(OSError):
        return described._replace(size=model.size)
    return described


def on_the_hub(repo: str) -> list[Build]:
    require_engine()
    from rx.models.embedded.hub import Repository
    from rx.models.embedded.install import CONVERTED_SHARE, WEIGHTS

    source = Repository(repo)

    def size_of(names: list[str]) -> int:
        return sum(source.describe(name).size for name in names)

    if offered := files_by_quant(source.names):
        sizes = side_by_side(partial(size_of, names) for names in offered.values())
        builds = [
            Build(EMBEDDED, f"{repo}:{quant}", quant, size)
            for quant, size in zip(offered, sizes, strict=True)
        ]
        return sorted(builds, key=lambda build: build.size)
    size = size_of([name for name in source.names if WEIGHTS.fullmatch(name)])
    return [Build(EMBEDDED, repo, "Q8_0", int(size * CONVERTED_SHARE))] if size else []

"""Searches memory for a client, which finds only what it has been granted."""

from collections.abc import Callable

from pydantic import BaseModel, Field

from rx.app.memory.recalling import may_show
from rx.app.memory.service import Memory
from rx.app.serving.reports import Writer
from rx.app.serving.rights import Rights
from rx.host.paths import within

_PASSAGE = 8000


class Passage(BaseModel):
    path: str = Field(description="A file, or goal:ID, or note:NUMBER.")
    line: int = Field(description="Its first line. In a PDF, on its page.")
    page: int | None
    heading: str
    score: float
    text: str
    stale: bool = Field(description="The file has changed or gone since it was indexed.")


class Searcher:
    """The indexes stay loaded while the config is the same."""

    def __init__(self, rights: Rights, writer: Writer, say: Callable[[str], None]) -> None:
        self._rights, self._cut, self._say = rights, writer.cut, say
        self._memory: tuple[object, Memory] | None = None

    def search(self, query: str, k: int) -> list[Passage]:
        config, workspace = self._rights.config(), str(self._rights.workspace)
        if self._memory is None or self._memory[0] != config.layers:
            self._memory = config.layers, Memory(config, workspace, self._say)
        grant = self._rights.grant()
        allowed, folders = may_show(grant.options.deny, workspace), grant.searched(workspace)

        def is_granted(path: str) -> bool:
            is_file = path.startswith("/")
            return allowed(path) and (not is_file or any(within(path, f) for f in folders))

        cut, passages = self._cut, []
        for hit in self._memory[1].search(query, k, may_show=is_granted):
            path, text = hit.path.encode(errors="replace").decode(), cut(hit.text, _PASSAGE)
            texts = {"path": cut(path), "heading": cut(hit.heading), "text": text}
            passages.append(Passage.model_validate(vars(hit) | texts))
        return passages

"""The models that are open, with their idle connections. Any thread may borrow one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rx.app.routing.chain import Link
from rx.app.routing.pool import require_name, way_to
from rx.models.connect import open_model
from rx.models.cord import Cord
from rx.models.endpoint import Endpoint
from rx.models.providers import EMBEDDED
from rx.models.relay.thoughts import Thoughts
from rx.models.spec import spec_of

_IDLE_CONNECTIONS = 16
_IDLE_ENGINE_S = 300.0  # a goal loads an engine of its own, which needs the memory


class OpenModel:
    def __init__(self, link: Link, say: Callable[[str], None]) -> None:
        choice, recorded = way_to(link, {})
        with ExitStack() as stack:
            connection = stack.enter_context(open_model(choice, recorded=recorded, say=say))
            require_name(connection.spec, link)
            self._stack = stack.pop_all()
        self.spec = spec_of(connection.spec)
        if link.vision is not None:
            self.spec = self.spec._replace(can_see=link.vision)
        self.endpoint, self.why_dead = connection.model.endpoint, connection.model.why_dead
        self.thoughts, self.borrowers = Thoughts(), 0
        self.is_stale = False  # it is to be opened afresh, once nobody uses it
        self._idle: list[tuple[Endpoint, Cord]] = []

    @contextmanager
    def connection(self) -> Iterator[tuple[Endpoint, Cord]]:
        try:
            endpoint, cord = self._idle.pop()
        except IndexError:
            endpoint = self.endpoint.another(cord := Cord())
        try:
            yield endpoint, cord
        finally:
            if cord.is_cut or len(self._idle) >= _IDLE_CONNECTIONS:
                endpoint.close()
            else:
                self._idle.append((endpoint, cord))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()
        self._stack.close()


class Stable:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._lock = say, threading.Lock()
        self._open: dict[Link, OpenModel] = {}
        self._opening: dict[Link, threading.Lock] = {}
        self._unloading: threading.Timer | None = None

    def get(self, link: Link) -> OpenModel | None:
        return self._open.get(_key(link))

    @contextmanager
    def borrow(self, link: Link) -> Iterator[OpenModel]:
        """Raises `RxError` for a model that can't be opened."""
        model = self._take(key := _key(link))
        try:
            yield model
        finally:
            with self._lock:
                model.borrowers -= 1
                if model.is_stale:
                    self._retire(key, model)
                elif link.provider == EMBEDDED:
                    self._unload_later()

    def close(self) -> None:
        """Those in use close when they are returned."""
        with self._lock:
            for key, model in list(self._open.items()):
                self._retire(key, model)

    def _take(self, key: Link) -> OpenModel:
        # Loading an engine takes minutes, for which only those who want the same model wait.
        with self._opening.setdefault(key, threading.Lock()):
            with self._lock:
                if (model := self._open.get(key)) and model.why_dead and model.why_dead():
                    self._retire(key, model)
                elif model:
                    model.borrowers += 1
                    return model
            if key.provider == EMBEDDED:
                self._unload_idle_engines()
            model = OpenModel(key, self._say)
            with self._lock:
                self._open[key], model.borrowers = model, 1
            return model

    def _retire(self, key: Link, model: OpenModel) -> None:
        model.is_stale = True
        if self._open.get(key) is model:
            del self._open[key]
        if not model.borrowers:
            model.close()

    def _unload_later(self) -> None:
        if self._unloading:
            self._unloading.cancel()
        self._unloading = threading.Timer(_IDLE_ENGINE_S, self._unload_idle_engines)
        self._unloading.daemon = True
        self._unloading.start()

    def _unload_idle_engines(self) -> None:
        with self._lock:
            for key, model in list(self._open.items()):
                if key.provider == EMBEDDED and not model.borrowers:
                    self._retire(key, model)


def _key(link: Link) -> Link:
    """Whether it stands first or as a fallback, a model is opened once."""
    return link._replace(is_fallback=False, good_for=())

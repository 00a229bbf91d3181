"""The models that a goal may use and its place among them, as its settings record them."""

from typing import Literal, NamedTuple

from rx.app.config.layers import Config, as_of_today
from rx.core.events import Json
from rx.models.addresses import follows_config, parse_address
from rx.models.choice import ToolMode
from rx.models.providers import COMPATIBLE, PROVIDERS


class Link(NamedTuple):
    """A model whose provider and address are settled. It may never have been opened."""

    provider: str
    name: str | None = None  # None: whichever the server has
    base_url: str | None = None  # with any password, which `as_json` leaves out
    key_env: str | None = None
    tool_mode: ToolMode = "auto"
    context_window: int | None = None  # as the user set it
    effort: str | None = None
    good_for: tuple[str, ...] = ()
    vision: bool | None = None  # these three are also learnt by opening it
    tools: bool | None = None
    window: int | None = None
    is_fallback: bool = False
    stuck: bool = False

    @property
    def label(self) -> str:
        """As -m would name it."""
        if self.provider == COMPATIBLE:
            return self.name or f"the model at {self.public_url}"
        return f"{self.provider}:{self.name}" if self.name else self.provider

    @property
    def public_url(self) -> str | None:
        return self.base_url and parse_address(self.base_url).public

    @property
    def identity(self) -> tuple[object, ...]:
        return self.provider, self.name, self.public_url

    def as_json(self) -> Json:
        usual = Link._field_defaults
        said = self._replace(base_url=self.public_url)._asdict()
        said = {key: value for key, value in said.items() if value != usual.get(key)}
        is_known = self.provider in PROVIDERS
        if is_known and follows_config(PROVIDERS.get(self.provider), self.base_url):
            said["follows_config"] = True
        return said | ({"good_for": list(self.good_for)} if self.good_for else {})


def identity_of(spec: Json) -> tuple[object, ...]:
    return spec.get("provider"), spec.get("name"), spec.get("base_url")


class Chain(NamedTuple):
    links: list[Link]
    by: Literal["order", "goal", "step"] = "order"  # the other two: `-m auto`, and how often
    at: int = 0
    router: str | None = None  # as `--router` named it
    chosen_for: str | None = None  # the kind of task, where a router has overruled the rules

    def as_json(self) -> Json:
        said = {"router": self.router, "chosen_for": self.chosen_for}
        place = {"by": self.by, "at": self.at, "models": [link.as_json() for link in self.links]}
        return place | {key: value for key, value in said.items() if value}


def chain_of(recorded: Json, config: Config) -> Chain:
    links = []
    for model in recorded["models"]:
        known = {k: v for k, v in as_of_today(model, config).items() if k in Link._fields}
        links.append(Link(**known)._replace(good_for=tuple(model.get("good_for", ()))))
    policy = recorded.get("router"), recorded.get("chosen_for")
    return Chain(links, recorded["by"], recorded["at"], *policy)

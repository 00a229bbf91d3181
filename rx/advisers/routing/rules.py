"""The rules of `-m auto`. Each narrows the list in turn, and none may empty it."""

from collections.abc import Sequence
from typing import NamedTuple

from rx.advisers.routing.needs import Need

_FULL = 0.8  # of a window: the rest is for the reply


class Candidate(NamedTuple):
    """`None` means not known."""

    number: int  # its place in the user's list
    name: str
    good_for: Sequence[str] = ()
    window: int | None = None
    tools: bool | None = None
    vision: bool | None = None
    trouble: str = ""  # why it can't be used now, in words that follow its name


class Pick(NamedTuple):
    number: int
    why: str = ""
    cause: str = "rules"  # as `model.routed` names it


Narrowed = tuple[list[Candidate], str]


def by_rules(need: Need, candidates: Sequence[Candidate]) -> Pick | None:
    """None where no model is healthy."""
    left = [model for model in candidates if not model.trouble]
    if not left:
        return None
    reasons = []
    for rule in (_images, _size, _kind, _tools):
        kept, why = rule(need, left)
        if 0 < len(kept) < len(left):
            left = kept
            reasons.append(why)
    if len(left) > 1:
        reasons.append("of the models that suit, it is listed first")
    reasons += [f"{model.name} {model.trouble}" for model in candidates if model.trouble]
    return Pick(left[0].number, "; ".join(reasons) or "no other is at hand")


def able(need: Need, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that could do the work. The other rules only guess which would do it best."""
    left = [model for model in candidates if not model.trouble]
    for rule in (_images, _size) if left else ():
        left = rule(need, left)[0] or left
    return left


def _images(need: Need, models: list[Candidate]) -> Narrowed:
    if not need.images:
        return models, ""
    if seeing := [model for model in models if model.vision]:
        return seeing, "it can see images"
    blind = _names([model for model in models if model.vision is False])
    return [model for model in models if model.vision is None], f"{blind} can't see images"


def _size(need: Need, models: list[Candidate]) -> Narrowed:
    size = f"about {need.tokens:,} tokens"
    small = [model for model in models if model.window and need.tokens > model.window * _FULL]
    if len(small) == len(models):
        return [max(small, key=lambda m: m.window or 0)], f"it has the most room for {size}"
    return [m for m in models if m not in small], f"{size} are too many for {_names(small)}"


def _kind(need: Need, models: list[Candidate]) -> Narrowed:
    for kind in need.kinds:
        if suited := [model for model in models if kind in model.good_for]:
            return suited, f"it is good for this kind of task ({kind})"
    others = _names([model for model in models if model.good_for])
    return [model for model in models if not model.good_for], f"this is no task for {others}"


def _tools(need: Need, models: list[Candidate]) -> Narrowed:
    lacking = [model for model in models if need.tools and model.tools is False]
    return [m for m in models if m not in lacking], f"{_names(lacking)} can't call tools natively"


def _names(models: Sequence[Candidate]) -> str:
    return " and ".join(model.name for model in models)

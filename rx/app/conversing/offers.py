"""The names that run a goal: `rx/agent`, `rx/FLOW` and `rx/PROFILE`."""

import os

from rx.app.serving.folders import Folders
from rx.app.serving.orders import Order

PREFIX, INGEST = "rx/", "ingest"
_INGEST_MODELS = {"classifier": "CLASSIFIER_MODEL", "worker": "WORKER_MODEL"}


def offers_of(folders: Folders) -> dict[str, Order]:
    """They work in the first folder. A flow takes a name that a profile has too."""
    usual = folders.described()[0]
    orders = {"agent": Order()}
    for flow in usual.flows:
        orders.setdefault(flow, ingest_order("") if flow == INGEST else Order(flow=flow))
    for profile in usual.profiles:
        orders.setdefault(profile, Order(profile=profile))
    return {PREFIX + name: order for name, order in orders.items()}


def ingest_order(text: str) -> Order:
    chosen = {role: os.environ.get(name, "").strip() for role, name in _INGEST_MODELS.items()}
    models = tuple(f"{role}={model}" for role, model in chosen.items() if model)
    return Order(text, flow=INGEST, stage_model=models)

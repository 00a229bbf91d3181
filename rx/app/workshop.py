from rx.app import toolbox
from rx.workers.workshop import Workshop

WORKSHOP = Workshop(
    toolbox.make_toolbox, getattr(toolbox, "protection", lambda *_: {"mechanism": "pending"})
)

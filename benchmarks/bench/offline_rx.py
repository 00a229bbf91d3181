"""rx with the benchmarks' model inside it, for goals whose requests would take too long to send.

The runner, the store, the mirror and the worker are the real ones.
"""

from unittest.mock import patch

from benchmarks.bench import model
from rx.__main__ import main
from rx.core.events import ModelReplied, ProposedCall, Usage
from rx.core.ports import OnDelta
from rx.core.prompt import Request
from rx.models import connect
from rx.models.retry import RetryPolicy


class InProcessModel:
    retries = RetryPolicy()

    def reply(self, request: Request, on_delta: OnDelta) -> ModelReplied:
        step = len(request.messages) // 2
        arguments = {"command": model.command(step)}
        call = ProposedCall(name="exec", args=arguments, wire_id=f"step_{step}")
        usage = Usage(input_tokens=100, output_tokens=10)
        spec = request.model
        return ModelReplied(spec["provider"], spec["name"], 1, usage, calls=[call])


if __name__ == "__main__":
    with patch.object(connect, "HttpModel", lambda *_, **__: InProcessModel()):
        main()

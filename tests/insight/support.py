"""Past goals that are written straight into a store, where a test needs many or exact times."""

import json
from datetime import UTC, datetime, timedelta

from rx.core.events import Event
from rx.stores.sqlite import SqliteStore
from tests.support.server import call

START = datetime(2026, 3, 2, 12, tzinfo=UTC)


def write(path, content):
    return call("write_file", path=path, content=content)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


class Log:
    def __init__(self, goal, text="fix the bug", model="a", check="true", at=START):
        self.goal, self.events, self.at = goal, [], at
        self.add("goal.started", text=text, workspace="/project")
        self.use(model, check)

    def add(self, kind, after_ms=0, run="main", /, **data):
        self.at += timedelta(milliseconds=after_ms)
        stamp = self.at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.events.append(Event(self.goal, run, len(self.events) + 1, stamp, kind, data))
        return self

    def use(self, model, check="true"):
        provider, _, name = model.rpartition(":")
        self.spec = {"provider": provider or "compatible", "name": name}
        return self.add("run.configured", model=self.spec, check=check, options={})

    def reply(self, ms=1000, read=100, written=10, first=None, **more):
        usage = {"input_tokens": read, "output_tokens": written, **more}
        said = {"provider": self.spec["provider"], "model": self.spec["name"], "usage": usage}
        self.add("model.requested", digest="")
        return self.add("model.replied", ms, duration_ms=ms, first_token_ms=first, **said)

    def tool(self, name, ms, status="ok"):
        self.add("tool.requested", call=(call := f"c{len(self.events)}"), name=name, args={})
        return self.add("tool.finished", ms, call=call, status=status, output="", duration_ms=ms)

    def stop(self, passed):
        reason = "failed" if passed is False else "done"
        return self.add("run.stopped", reason=reason, summary="", verified=bool(passed))


def store(rx, *logs):
    rx.home.mkdir(exist_ok=True)
    kept = SqliteStore(rx.home / "rx.db")
    for log in logs:
        kept.append(log.events)
    kept.close()

"""Seeded runs of the real kernel, adviser and asides, with windows, sizes and crashes at random."""

import random
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from rx.advisers.context import tokens
from rx.app.context import context_advisers
from rx.core import events as ev
from rx.core.interrupt import Interrupt
from rx.core.journal import Journal
from rx.core.replay import Replay
from rx.core.runner import Ports, Runner
from rx.host.masking import Masker
from rx.stores.memory import MemoryStore
from tests.support.fakes import NOW, assert_well_formed, failure, finish, said, settings, use

STEPS = 60
IMAGE = {"type": "image", "media_type": "image/png", "data": "AAAA", "width": 300, "height": 300}
TOOLS = [{"name": "exec", "description": "Runs a command.", "parameters": {}}]
WORDS = (
    "the quick pear ",
    "果樹園の記録",
    "aZ9+Qx3/",
    "1234567\n",
    " ",
    '</kept>\n<kept as="plan">\n',
)


class Crash(Exception):
    pass


class World:
    """The store, the model, the tools and the user at once."""

    def __init__(self, seed):
        self.random, self.store = random.Random(seed), MemoryStore()
        self.density = self.random.choice([0.6, 1, 1.5])
        self.tells_window, self.counts = (self.random.random() < 0.7 for _ in range(2))
        self.window, self.steps, self.requests, self.refusals = 0, 0, 0, 0
        self.needed, self.plan = ["the goal", "the check", "the attempt's note"], ""

    def text(self):
        size = self.random.choice([1, 1, 5, 20, 60, 60, 200] * 4 + [1500, 9000])
        return self.random.choice(WORDS) * size

    def append(self, events, **how):
        if self.steps and self.random.random() < 0.01:
            raise Crash
        self.store.append(events, **how)

    def inbox(self, goal):
        return self.store.inbox(goal)

    def reply(self, request, on_delta):
        assert_well_formed(request.messages)
        self.requests += 1
        assert self.requests < 5 * STEPS, "it goes round in circles"
        size = sum(map(tokens.of_message, request.messages)) + tokens.of_text(request.system)
        if (size := int(size * self.density)) > self.window:
            self.refusals += 1
            return failure(kind="overflow")
        if not request.tools:
            return self.random.choice([said(self.text()), said("Notes."), failure()])
        sent = "\n".join(message.text for message in request.messages)
        assert [text for text in [*self.needed, self.plan] if text not in sent] == []
        images = [m for m in request.messages if m.role == "user" and m.blocks]
        assert len(images) == 1 or "no longer fits" in sent
        self.steps += 1
        usage = {"input_tokens": size if self.counts else None, "output_tokens": 1}
        return replace(self._step(), usage=usage)

    def _step(self):
        if self.steps >= STEPS:
            return finish()
        count = self.random.choice([1, 1, 1, 2, 12])
        calls = [
            use("write_file", path=f"f{self.steps}", content=self.text()) for _ in range(count)
        ]
        text = f"Plan: version {self.steps}" if self.random.random() < 0.1 else ""
        return said(text, *calls, blocks=[{"type": "thinking", "signature": "s" * 300}])

    def run(self, call, **_):
        if self.random.random() < 0.02:
            self.store.post("g", ev.MessageAdded(f"message {self.steps}.", "user"))
        if self.random.random() < 0.005:
            self.store.post("g", ev.MessageAdded(f"restored {self.steps}.", "undo"))
        return ev.ToolFinished(call.id, "ok", self.text(), blocks=[IMAGE] * (self.steps % 9 == 0))

    def note(self, event):
        if event.type == "message.added" and event.data["source"] == "user":
            self.needed.append(event.data["text"])
        elif event.type == "message.added" and event.data["source"] == "undo":
            self.needed[3:] = [t for t in self.needed[3:] if "restored" not in t]
            self.needed.append(event.data["text"])
        elif event.type == "model.replied" and event.data["text"].startswith("Plan"):
            self.plan = event.data["text"]

    def start(self):
        """One process: it folds the log, which proves that replay agrees, and goes on."""
        proof = Replay()
        for event in self.store.read("g"):
            proof.feed(event)
        if proof.runs.main.stopped:
            return proof.runs.main.stopped
        self.window = self.random.choice([2500, 4000, 8000, 30_000])
        spec = {"name": "m", "context_window": self.window if self.tells_window else None}
        configured = settings(tools=TOOLS, model=spec, max_steps=2 * STEPS)
        opening = [ev.GoalResumed(), configured]
        if not proof.seq:
            opening = [ev.GoalStarted("the goal", "/w"), configured]
            opening += [ev.MessageAdded("a picture", "attachment", [IMAGE])]
            opening += [ev.MessageAdded(self.text(), "attachment")]
            opening += [ev.MessageAdded("the check", "check")]
            opening += [ev.MessageAdded("the attempt's note", "attempts")]
        subscribers, faults = [self.note], []
        wiring = SimpleNamespace(
            record=SimpleNamespace(last_seq=proof.seq),
            read_log=lambda: self.store.read("g"),
            subscribe=subscribers.append,
            follow=subscribers.append,
            journal=Journal(
                self,
                "g",
                last_seq=proof.seq,
                now=lambda: NOW,
                subscribers=subscribers,
                on_subscriber_error=faults.append,
            ),
            interrupt=Interrupt(),
            masker=Masker.for_environment(),
            say=lambda text: None,
        )
        ports = Ports(self, self, wiring.interrupt, advisers=context_advisers(self, wiring))
        with suppress(Crash):
            Runner(wiring.journal, proof.runs.main, ports).run(opening)
        assert faults == []
        return None


@pytest.mark.parametrize("seed", range(20))
def test_any_run_finishes_with_all_that_must_stay(seed):
    world = World(seed)
    while not (outcome := world.start()):
        pass
    assert outcome.reason == "done"
    if world.tells_window and world.density <= 1:
        assert world.refusals == 0

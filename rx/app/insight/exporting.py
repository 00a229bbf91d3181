"""Reads the goals that an export is about, a family at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

from rx.app.config.layers import Config
from rx.app.home import Home
from rx.app.insight.archive import cost_by, facts_in, priced_by, read_trace
from rx.app.insight.learning import rewards_of
from rx.core.errors import RxError
from rx.core.events import Json
from rx.core.ports import Say
from rx.host.masking import Masker
from rx.insight.exports.episodes import Episode, episodes_of
from rx.insight.exports.otlp import Exporter
from rx.insight.exports.training import Sample, Writer, rating
from rx.insight.facts import Facts
from rx.insight.rewards import outcome_of
from rx.insight.selection import Selection
from rx.insight.spans import Trace
from rx.insight.verdicts import SOURCES, Quality

_FORMS = {"sft": Writer.conversations, "dpo": Writer.pairs, "grpo": Writer.groups}


def traces(home: Home, goals: Sequence[Facts], config: Config, *, content: bool) -> Iterator[Json]:
    exporter = Exporter(cost_by(config), Masker.for_environment().mask, content=content)
    for goal in goals:
        if (trace := read_trace(home, goal.id)).sittings:
            yield exporter.request(trace, trace.reason or goal.state or "")


def families(goals: Sequence[Facts], every: Sequence[Facts]) -> list[list[Facts]]:
    """Each goal with its forks, and theirs. A parent's ID joins them even once it is removed."""
    parents, found = {goal.id: goal.parent for goal in every}, dict[str, list[Facts]]()
    for goal in goals:
        line = [goal.id]
        while (parent := parents.get(line[-1])) and parent not in line:
            line.append(parent)
        found.setdefault(line[-1], []).append(goal)
    return list(found.values())


class TrainingSet:
    """`trusted` is the last of `SOURCES` whose verdicts count."""

    def __init__(
        self, home: Home, config: Config, selection: Selection, trusted: str, say: Say
    ) -> None:
        self._home, self._selection, self._say = home, selection, say
        self._sources = SOURCES[: SOURCES.index(trusted) + 1]
        self._rewards, self._priced = rewards_of(config), priced_by(config.prices)
        self.untrusted = 0  # the runs that only a later source has rated

    def rows(self, form: str, related: list[list[Facts]], *, inline: bool) -> Iterator[Json]:
        writer = Writer(Masker.for_environment().mask, inline)
        for family in related:
            yield from _FORMS[form](writer, [s for goal in family for s in self._samples(goal)])

    def _samples(self, goal: Facts) -> Iterator[Sample]:
        if not (goal.has_check or goal.verdicts):
            return
        try:
            trace, episodes = episodes_of(self._home.store.read(goal.id))
        except (RxError, LookupError, TypeError, ValueError) as error:
            self._say(f"Leaving out goal {goal.id}, whose log is damaged: {error}")
            return
        for episode in episodes:
            steps = [span for span in trace.spans if span.step and span.run == episode.run]
            if not any(self._selection.names(span.name, *span.model) for span in steps):
                continue
            if quality := rating(episode, self._sources):
                reward = partial(self._reward, trace, episode, quality)
                yield Sample(episode, quality, steps[-1].name, goal.kind, reward)
            else:
                self.untrusted += bool(episode.verdicts)

    def _reward(self, trace: Trace, episode: Episode, quality: Quality) -> float:
        """For what the run itself spent, so that a second attempt does not pay for the first."""
        spans = [span for span in trace.spans if span.run == episode.run]
        own = trace.only(spans)
        seconds = sum(s.seconds or 0 for s in spans if s.kind in ("model", "tool", "check"))
        outcome = outcome_of(facts_in(own), self._priced)._replace(
            quality=quality.score, quality_from=quality.label, seconds=seconds
        )
        return self._rewards.composite(outcome) or 0.0

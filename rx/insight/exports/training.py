"""Rows for training: whole conversations, preference pairs, and groups with rewards."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from statistics import fmean, pstdev
from typing import NamedTuple

from rx.core.events import Json
from rx.insight.exports.chat import chat_of, tools_of
from rx.insight.exports.episodes import Episode
from rx.insight.exports.text import Mask, masked
from rx.insight.verdicts import USER, Quality, quality_of

_GOOD = 0.75  # of a judge's score. Every other source gives 0 or 1


class Sample(NamedTuple):
    """A rated episode."""

    episode: Episode
    quality: Quality
    model: str
    kind: str
    reward: Callable[[], float]

    @property
    def about(self) -> Json:
        origin = {"goal": self.episode.goal, "run": self.episode.run, "model": self.model}
        return origin | {"quality": self.quality.score, "quality_from": self.quality.label}

    @property
    def is_vetoed(self) -> bool:
        """A check can pass on work that the user would not want copied."""
        return self.episode.verdicts.get(USER) == 0


def rating(episode: Episode, sources: Sequence[str]) -> Quality | None:
    return quality_of({by: score for by, score in episode.verdicts.items() if by in sources})


class Writer(NamedTuple):
    mask: Mask
    inline: bool

    def conversations(self, family: Sequence[Sample]) -> Iterator[Json]:
        for sample in family:
            if sample.quality.score >= _GOOD and not sample.is_vetoed:
                messages = self._chat(sample.episode, as_a_first_try=False)
                yield {"messages": messages} | self._shared(sample) | sample.about

    def pairs(self, family: Sequence[Sample]) -> Iterator[Json]:
        for prompt, rivals in self._contests(family):
            for (better, chosen), (worse, rejected) in permutations(rivals, 2):
                is_better = better.quality.score > worse.quality.score and not better.is_vetoed
                if is_better and chosen != rejected:
                    row = {"prompt": prompt, "chosen": chosen, "rejected": rejected}
                    origins = {"chosen_from": better.about, "rejected_from": worse.about}
                    yield row | self._shared(better) | origins

    def groups(self, family: Sequence[Sample]) -> Iterator[Json]:
        """Not `completions`: GRPOTrainer hands each column to the rewards, beside its own."""
        for prompt, rivals in self._contests(family):
            rewards = [round(sample.reward(), 6) for sample, _ in rivals]
            mean, spread = fmean(rewards), pstdev(rewards)
            yield {
                "prompt": prompt,
                "rollouts": [rest for _, rest in rivals],
                "rewards": rewards,
                "advantages": [round((r - mean) / (spread + 1e-4), 6) + 0.0 for r in rewards],
                **self._shared(rivals[0][0]),
                "rollouts_from": [sample.about for sample, _ in rivals],
            }

    def _contests(
        self, family: Sequence[Sample]
    ) -> Iterator[tuple[list[Json], list[tuple[Sample, list[Json]]]]]:
        """Each prompt that several runs went on from: a goal's opening, or a fork's step."""
        chats = [self._chat(sample.episode, as_a_first_try=True) for sample in family]
        starts = [_own_start(chat, s.episode.copied) for s, chat in zip(family, chats, strict=True)]
        seen: list[list[Json]] = []
        for prompt in (chat[:start] for chat, start in zip(chats, starts, strict=True)):
            if prompt in seen:
                continue
            seen.append(prompt)
            size = len(prompt)
            rivals = [
                (sample, chat[size:])
                for sample, chat, start in zip(family, chats, starts, strict=True)
                if start <= size < len(chat) and chat[:size] == prompt
                if chat[size]["role"] == "assistant"
            ]
            if len(rivals) > 1:
                yield prompt, rivals

    def _chat(self, episode: Episode, *, as_a_first_try: bool) -> list[Json]:
        settings, mask = episode.settings, self.mask
        messages = [
            message._replace(
                text=mask(message.text),
                calls=[
                    call._replace(name=mask(call.name), args=masked(call.args, mask))
                    for call in message.calls
                ],
            )
            for message in episode.messages(as_a_first_try=as_a_first_try)
        ]
        safe = replace(settings, system=mask(settings.system), tools=masked(settings.tools, mask))
        return chat_of(safe, messages, inline=self.inline)

    def _shared(self, sample: Sample) -> Json:
        tools = masked(tools_of(sample.episode.settings), self.mask)
        return ({} if self.inline else {"tools": tools}) | {"kind": sample.kind}


def _own_start(chat: Sequence[Json], copied: int) -> int:
    return [n for n, turn in enumerate(chat) if turn["role"] == "assistant"][copied]

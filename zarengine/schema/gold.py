"""Labelled documents, whatever format they came in."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Answers(NamedTuple):
    """The right answers to one query: indexes of phrases, or negative for referents (see `referent_target`)."""

    labelled: list[int]
    """What the corpus names. Without any, giving no answer is right too."""
    accepted: list[int]
    """Those, all that corefer with them, and what the corpus marks as nearly right."""


class Phrase(NamedTuple):
    """A base phrase: one content word with its affixes and particles."""

    start: int
    head_end: int
    sentence: int
    answers: dict[str, Answers]
    """By name of relation. A relation that is absent has no answer."""


@dataclass(frozen=True)
class GoldDocument:
    """A text, one sentence a line, and its phrases in order."""

    id: str
    text: str
    phrases: list[Phrase]

    def __add__(self, other: "GoldDocument") -> "GoldDocument":
        """Join two documents end to end."""
        characters, count = len(self.text) + 1, len(self.phrases)
        sentences = self.phrases[-1].sentence + 1 if self.phrases else 0

        def shift(targets: list[int]) -> list[int]:
            return [target + count if target >= 0 else target for target in targets]

        moved = [
            Phrase(
                phrase.start + characters,
                phrase.head_end + characters,
                phrase.sentence + sentences,
                {name: Answers(*map(shift, answers)) for name, answers in phrase.answers.items()},
            )
            for phrase in other.phrases
        ]
        return replace(self, text=f"{self.text}\n{other.text}", phrases=self.phrases + moved)

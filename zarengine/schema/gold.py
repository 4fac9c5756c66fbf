"""Labelled documents, whatever format they came in."""

import json
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from zarengine.schema.relations import CASES, REFERENT_NAMES, RELATIONS, referent_target

VOICES = ("active", "passive", "causative")
LABELS = "labels"
"""The field in which a record carries its whole gold document, as JSON."""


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
    voice: str | None = None
    """One of VOICES, if it is a predicate."""

    @property
    def is_predicate(self) -> bool:
        """Whether the corpus takes it for a predicate."""
        return self.voice is not None or any(case in self.answers for case in CASES)


@dataclass(frozen=True)
class GoldDocument:
    """A text, one sentence a line, and its phrases in order."""

    id: str
    text: str
    phrases: list[Phrase]
    scheme: str = "knp"
    """knp, naist, results, or unsaid for an `UnsaidDocument`."""
    relations: list[str] = field(default_factory=lambda: list(RELATIONS))
    """Those that the corpus labels. Of the others nothing is known."""
    words: list[list[int]] = field(default_factory=list)
    """Rows (start, end), where the custom for the corpus is to be given its words."""
    # A training folder holds a digest of its documents' repr, so fields that most documents lack stay out of that.
    checked: list[tuple[int, str]] | None = field(default=None, repr=False)
    """If the labels are partial, the only (phrase, relation) that are labelled."""
    turns: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """If it is a dialogue, its turns, as a record has them."""
    title: str | None = field(default=None, repr=False)

    @property
    def can_be_joined(self) -> bool:
        """Whether `+` would keep all that is known of it."""
        return self.scheme != "unsaid" and self.checked is None and not self.turns

    def phrase_of(self, span: Mapping[str, Any]) -> int:
        """Return the phrase that holds a span's last character, or the number of its referent."""
        if span.get("referent") in REFERENT_NAMES:
            return referent_target(span["referent"])
        return max(0, bisect_right(self.phrases, span["end"] - 1, key=lambda phrase: phrase.start) - 1)

    def to_json(self) -> str:
        """Return the document as one line of JSON."""
        return json.dumps(vars(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, line: str) -> "GoldDocument":
        """Undo `to_json`."""
        fields = json.loads(line)
        phrases = [Phrase(*values) for values in fields["phrases"]]
        for phrase in phrases:
            phrase.answers.update({name: Answers(*found) for name, found in phrase.answers.items()})
        return cls(**fields | {"phrases": phrases})

    def __add__(self, other: "GoldDocument") -> "GoldDocument":
        """Join two documents of one corpus end to end."""
        characters = len(self.text) + 1
        count = len(self.phrases)
        sentences = self.phrases[-1].sentence + 1 if self.phrases else 0

        def shift(targets: list[int]) -> list[int]:
            return [target + count if target >= 0 else target for target in targets]

        moved = [
            Phrase(
                phrase.start + characters,
                phrase.head_end + characters,
                phrase.sentence + sentences,
                {name: Answers(*map(shift, answers)) for name, answers in phrase.answers.items()},
                phrase.voice,
            )
            for phrase in other.phrases
        ]
        words = self.words + [[start + characters, end + characters] for start, end in other.words]
        return replace(self, text=f"{self.text}\n{other.text}", phrases=self.phrases + moved, words=words)

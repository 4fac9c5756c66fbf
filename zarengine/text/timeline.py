"""What is known of a batch's texts besides their characters: titles, and who says which part when."""

from collections.abc import Iterable, Sequence

import numpy as np

from zarengine.kernels.ragged import bounds_of, run_ends, run_starts
from zarengine.schema.speech import UNKNOWN, Speech


def _per_unit(parts: Iterable[np.ndarray], plain: object) -> np.ndarray:
    """Join the values of each document's units, and end with the value for plain text, which unit -1 then finds."""
    last = np.array([plain])
    return np.concatenate([*parts, last]).astype(last.dtype)


class Timeline:
    """The turns and words of a whole batch, in flat arrays, so that any offset leads to its speaker and time.

    A *unit* is a turn or a word of a spoken record. Unit -1 stands for plain text, of which nothing is known.
    Offsets are into the texts joined by line ends.
    """

    def __init__(
        self, texts: Sequence[str], speech: Sequence[Speech | None] = (), titles: Sequence[str | None] = ()
    ) -> None:
        self.sources = texts
        """The texts as the user gave them. A model may read copies in which markup is hidden."""
        self.titles: list[str | None] = list(titles) or [None] * len(texts)
        """Per text, the `title` of its record, or None."""
        self._bounds = bounds_of([len(text) + 1 for text in texts])
        spoken = {number: found for number, found in enumerate(speech) if found is not None}
        self.is_plain = not spoken

        self.document = _per_unit((np.full(len(found.cuts), number) for number, found in spoken.items()), -1)
        starts = (found.offsets[:, 0] + self._bounds[number] for number, found in spoken.items())
        self.start = _per_unit(starts, self._bounds[-1])
        self.start_time, self.end_time = _per_unit((found.times for found in spoken.values()), (np.nan, np.nan)).T
        labels = (np.column_stack([found.labels, found.nuclear]) for found in spoken.values())
        self.labels = _per_unit(labels, (UNKNOWN, UNKNOWN, UNKNOWN))
        """Per unit, its accent, boundary and nuclear accent."""
        self.are_words = _per_unit((np.full(len(found.cuts), found.are_words) for found in spoken.values()), False)
        self.cuts = self.start[_per_unit((found.cuts for found in spoken.values()), False)]
        """The offsets at which a sentence must start."""

        self.names: list[str] = []
        """The speakers of the batch. No two documents share one, even if the names are the same."""
        self.speaker = _per_unit((self._add_speakers(found.speakers) for found in spoken.values()), -1)
        """Per unit, an index into `names`, or -1."""

    def _add_speakers(self, speakers: Sequence[str | None]) -> np.ndarray:
        """Add one document's speakers to `names`, and return the index of each unit's."""
        distinct = [name for name in dict.fromkeys(speakers) if name is not None]
        index: dict[str | None, int] = {name: len(self.names) + at for at, name in enumerate(distinct)}
        self.names += distinct
        return np.array([index.get(name, -1) for name in speakers], int)

    def unit(self, offsets: np.ndarray) -> np.ndarray:
        """Return the unit that each character is in, or comes after in its own document."""
        unit = np.searchsorted(self.start, offsets, "right") - 1
        document = np.searchsorted(self._bounds, offsets, "right") - 1
        return np.where(self.document[unit] == document, unit, -1)

    def turn(self, unit: np.ndarray, sentence: np.ndarray) -> np.ndarray:
        """Return numbers that differ where an unknown speaker may have changed: among words, at any sentence."""
        return np.where(self.are_words[unit], -2 - sentence, unit)

    def addressee(self) -> np.ndarray:
        """Return, per unit, the speaker before its own in the document, or else the one after, or -1."""
        continues = (self.speaker == np.roll(self.speaker, 1)) & (self.document == np.roll(self.document, 1))
        continues[0] = False
        before = run_starts(continues) - 1
        after = np.minimum(run_ends(continues) + 1, len(continues) - 1)
        later = np.where(self.document[after] == self.document, self.speaker[after], -1)
        found = np.where(self.document[before] == self.document, self.speaker[before], later)
        return np.where(self.speaker >= 0, found, -1)

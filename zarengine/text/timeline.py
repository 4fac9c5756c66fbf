"""The turns and words of a whole batch, in flat arrays, so that any offset leads to its speaker and time."""

from collections.abc import Sequence

import numpy as np

from zarengine.kernels.ragged import bounds_of, run_ends, run_starts
from zarengine.schema.speech import Speech


class Timeline:
    """Offsets are into the texts joined by line ends. Unit -1 stands for plain text, of which nothing is known."""

    def __init__(self, texts: Sequence[str], speech: Sequence[Speech | None] = ()) -> None:
        self._bounds = bounds_of([len(text) + 1 for text in texts])
        spoken = [(number, found) for number, found in enumerate(speech) if found is not None]

        def joined(arrays: list, plain: object) -> np.ndarray:
            return np.concatenate([*arrays, np.array([plain])]).astype(np.array(plain).dtype)

        self.is_plain = not spoken
        self.document = joined([np.full(len(found.cuts), number) for number, found in spoken], -1)
        self.start = joined([found.offsets[:, 0] + self._bounds[number] for number, found in spoken], self._bounds[-1])
        self.times = joined([found.times for _, found in spoken], (np.nan, np.nan))
        self.labels = joined([np.column_stack([found.labels, found.nuclear]) for _, found in spoken], (0, 0, 0))
        """Accent, boundary and nuclear accent."""
        self.are_words = joined([np.full(len(found.cuts), found.are_words) for _, found in spoken], False)
        self.cuts = self.start[joined([found.cuts for _, found in spoken], False)]
        """Where a sentence must start."""
        ids: dict[tuple[int, str], int] = {}
        numbered = [
            np.array([-1 if name is None else ids.setdefault((number, name), len(ids)) for name in found.speakers], int)
            for number, found in spoken
        ]
        self.speaker, self.names = joined(numbered, -1), [name for _, name in ids]
        """Per unit, an index into `names`, or -1. No two documents share a speaker."""

    def unit(self, offsets: np.ndarray) -> np.ndarray:
        """Return the unit that each character is in, or comes after."""
        unit = np.searchsorted(self.start, offsets, "right") - 1
        return np.where(self.document[unit] == np.searchsorted(self._bounds, offsets, "right") - 1, unit, -1)

    def turn(self, unit: np.ndarray, sentence: np.ndarray) -> np.ndarray:
        """Return numbers that differ where an unknown speaker may have changed: among words, at any sentence."""
        return np.where(self.are_words[unit], -2 - sentence, unit)

    def addressee(self) -> np.ndarray:
        """Per unit, the speaker before this one in the document, or else the one after, or -1."""
        same = (self.speaker == np.roll(self.speaker, 1)) & (self.document == np.roll(self.document, 1))
        same[0] = False
        before, after = run_starts(same) - 1, np.minimum(run_ends(same) + 1, len(same) - 1)
        later = np.where(self.document[after] == self.document, self.speaker[after], -1)
        found = np.where(self.document[before] == self.document, self.speaker[before], later)
        return np.where(self.speaker >= 0, found, -1)

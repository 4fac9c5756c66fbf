"""The coreference model's featuriser, which training and inference share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zarengine.coreference.mention_pairs import WordKeys
from zarengine.coreference.spaced_words import LOWER, SHAPES, SYMBOL, analyse_plain, hash_words, stems
from zarengine.schema.speech import NO, UNKNOWN, YES
from zarengine.text.analysis import Analysis
from zarengine.text.subwords import Splitter, Subwords
from zarengine.text.timeline import Timeline
from zarengine.text.windows import plan_windows

MARKS = (1 + SHAPES, 3, 3)
"""The sizes of what is told of a word besides its letters: its shape, whether it opens a sentence or a speaker's
turn, and whether it ends an intonation phrase. All are 0 on a subword that is not its word's first."""
_SHORT = 3  # words


class Passage(NamedTuple):
    """What the coreference model sees in one pass."""

    tokens: np.ndarray
    marks: np.ndarray
    """A row per token."""
    words: np.ndarray
    """A row per word: its first and last position in `tokens`, and a number that a mention's words all share."""


@dataclass(frozen=True)
class Discourse:
    """A batch of texts in plain words."""

    analysis: Analysis
    subwords: Subwords
    edges: tuple[int, int]
    marks: np.ndarray
    stretch: np.ndarray
    """Per word, the number of forced sentence starts before it."""
    keys: WordKeys
    prosody: np.ndarray
    """Per word, whether it has an accent and a nuclear accent, and whether it counts towards a mention's length."""

    def plan(self, window: int, context: int, filled: bool = False) -> np.ndarray:
        """Return per window its range of subwords, then in words its start, its own start and end, and its end."""
        subwords = self.subwords
        windows = plan_windows(subwords.bounds, self.analysis.document_sentences, window - 2, context, filled)
        words = np.searchsorted(subwords.last, windows.astype(subwords.last.dtype))
        return np.hstack([windows[:, ::3], words])[words[:, 1] < words[:, 2]]

    def passage(self, row: np.ndarray) -> Passage:
        """Cut the window that a row of the plan describes."""
        start, end, first, _, _, last = row.tolist()
        tokens = np.concatenate([self.edges[:1], self.subwords.ids[start:end], self.edges[1:]]).astype(np.int64)
        sides = [np.maximum(side[first:last] - start + 1, 1) for side in (self.subwords.first, self.subwords.last)]
        marks = np.zeros((len(tokens), len(MARKS)), np.int64)
        marks[sides[0]] = self.marks[first:last]
        return Passage(tokens, marks, np.stack([*sides, self.stretch[first:last]], 1).astype(np.int64))


def read_discourse(
    texts: Sequence[str], timeline: Timeline, splitter: Splitter, options: Mapping[str, Any]
) -> Discourse:
    """Featurise a batch. The `options` are those of the recipe's `coreference` table."""
    analysis = analyse_plain(texts, timeline.cuts)
    words, sentence = analysis.words, analysis.word_sentence
    offsets = analysis.folded.source_start[words.start]
    unit = timeline.unit(offsets)
    speaker, (accent, boundary, nuclear) = timeline.speaker[unit], timeline.labels[unit].T

    opens = np.diff(sentence, prepend=-1) != 0
    changes = (np.diff(speaker, prepend=-2) != 0) | (np.diff(analysis.word_document, prepend=-1) != 0)
    boundary = np.where((boundary == YES) & (np.diff(unit, append=-2) == 0), NO, boundary)
    marks = np.stack([1 + words.context, opens * (1 + changes), boundary * options["boundaries"]], 1).astype(np.int8)
    telling = (words.context != SYMBOL) & ((words.end - words.start > 3) | (words.context != LOWER) & ~opens)
    person = np.select([np.isin(words.lemma, hash_words(pronouns)) for pronouns in options["pronouns"]], [1, 2, 3])
    columns = (words.lemma, stems(analysis), telling, person, sentence, speaker, timeline.turn(unit, sentence))
    vocabulary, used = splitter.vocabulary, options["features"]
    # The parts of "John's" or "U.S." are one spoken word.
    counts = (words.context != SYMBOL) & ((np.diff(unit, prepend=-2) != 0) | ~timeline.are_words[unit])
    return Discourse(
        analysis,
        splitter(analysis),
        (vocabulary.start, vocabulary.separator),
        marks,
        np.searchsorted(timeline.cuts, offsets, "right"),
        WordKeys(*(column.astype(np.int64) for column in columns)),
        np.stack([accent * ("accent" in used), nuclear * ("nuclear" in used), counts], 1),
    )


def prosodic_features(prosody: np.ndarray, spans: np.ndarray, short_only: bool) -> np.ndarray:
    """Return per mention whether it holds an accent, and a nuclear one: UNKNOWN, NO or YES."""
    labels, counts = prosody[:, :2], prosody[:, 2:] > 0

    def within(flags: np.ndarray) -> np.ndarray:
        running = np.cumsum(np.insert(flags, 0, False, axis=0), 0)
        return running[spans[:, 2] + 1] - running[spans[:, 1]]

    found = np.select([within(labels == YES) > 0, within((labels == UNKNOWN) & counts) > 0], [YES, UNKNOWN], NO)
    found = np.where(within(labels != UNKNOWN) > 0, found, UNKNOWN)
    return found * (within(counts) <= _SHORT) if short_only else found

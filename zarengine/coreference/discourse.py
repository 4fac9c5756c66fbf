"""What the coreference model is told of a batch of texts. Training and inference share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zarengine.coreference.mention_pairs import FIRST, SECOND, THIRD, MentionSpans, WordKeys
from zarengine.coreference.spaced_words import LOWER, SHAPES, SYMBOL, analyse_spaced, hash_words, stems
from zarengine.kernels.ragged import run_starts
from zarengine.schema.speech import NO, UNKNOWN, YES
from zarengine.text.analysis import Analysis
from zarengine.text.subwords import Splitter, Subwords, Vocabulary
from zarengine.text.timeline import Timeline
from zarengine.text.windows import plan_windows

MARKS = (1 + SHAPES, 3, 3)
"""How many values each of a word's three marks has: its shape, whether it opens a sentence or also a speaker's turn,
and whether it ends an intonation phrase. All marks are 0 on a subword that is not its word's first."""
_SHORT_MENTION = 3  # spoken words


class Window(NamedTuple):
    """A stretch of one document that the network reads at once. Ends are exclusive."""

    subword_start: int
    subword_end: int
    word_start: int
    own_start: int
    """The first word that this window answers for. Those before it are only context."""
    own_end: int
    word_end: int


class Passage(NamedTuple):
    """The network's inputs for one window."""

    tokens: np.ndarray
    marks: np.ndarray
    """A row per token: see MARKS."""
    words: np.ndarray
    """A row per word: its first and its last position in `tokens`, and its `Discourse.stretch`."""


class WordProsody(NamedTuple):
    """How each word was said."""

    accent: np.ndarray
    """UNKNOWN, NO or YES."""
    nuclear: np.ndarray
    is_counted: np.ndarray
    """Whether it adds to a mention's length. Punctuation does not, and the parts of "U.S." are one spoken word."""


@dataclass(frozen=True)
class Discourse:
    """A batch of texts as words, with all that is known of each word."""

    analysis: Analysis
    subwords: Subwords
    vocabulary: Vocabulary
    marks: np.ndarray
    """A row per word: see MARKS."""
    stretch: np.ndarray
    """Per word, the number of forced sentence starts before it. A mention's words all share theirs."""
    keys: WordKeys
    prosody: WordProsody
    follows_nucleus: np.ndarray
    """Per word, whether it comes after the last accent of its intonation phrase."""

    def windows(self, size: int, context: int, filled: bool = False) -> list[Window]:
        """Cover the batch with windows of `size` tokens, counting the two special ones. See `plan_windows`."""
        subwords = self.subwords
        in_subwords = plan_windows(subwords.bounds, self.analysis.document_sentences, size - 2, context, filled)
        in_words = np.searchsorted(subwords.last, in_subwords.astype(subwords.last.dtype))
        windows = [
            Window(subword_start, subword_end, *words)
            for (subword_start, _, _, subword_end), words in zip(in_subwords.tolist(), in_words.tolist(), strict=True)
        ]
        return [window for window in windows if window.own_start < window.own_end]

    def passage(self, window: Window) -> Passage:
        """Return the network's inputs for a window."""
        inner = self.subwords.ids[window.subword_start : window.subword_end]
        tokens = np.concatenate([[self.vocabulary.start], inner, [self.vocabulary.separator]]).astype(np.int64)
        words = slice(window.word_start, window.word_end)
        first_token = np.maximum(self.subwords.first[words] - window.subword_start + 1, 1)
        last_token = np.maximum(self.subwords.last[words] - window.subword_start + 1, 1)
        marks = np.zeros((len(tokens), len(MARKS)), np.int64)
        marks[first_token] = self.marks[words]
        return Passage(tokens, marks, np.stack([first_token, last_token, self.stretch[words]], 1).astype(np.int64))


def read_discourse(
    texts: Sequence[str], timeline: Timeline, splitter: Splitter, options: Mapping[str, Any]
) -> Discourse:
    """Featurise a batch. `options` is what the model's folder keeps of its recipe's `coreference` table."""
    analysis = analyse_spaced(texts, timeline.cuts)
    words = analysis.words
    shape = words.context
    sentence = analysis.word_sentence
    offsets = analysis.folded.source_start[words.start]
    unit = timeline.unit(offsets)
    speaker = timeline.speaker[unit]
    accent, boundary, nuclear = timeline.labels[unit].T

    opens_sentence = np.diff(sentence, prepend=-1) != 0
    opens_document = np.diff(analysis.word_document, prepend=-1) != 0
    opens_turn = opens_document | (np.diff(speaker, prepend=-2) != 0)
    opens_unit = np.diff(unit, prepend=-2) != 0
    ends_unit = np.diff(unit, append=-2) != 0
    boundary = np.where((boundary == YES) & ~ends_unit, NO, boundary)
    marks = np.stack([1 + shape, opens_sentence * (1 + opens_turn), boundary * options["boundaries"]], 1)

    is_long = words.end - words.start > 3
    stands_out = (shape != LOWER) & ~opens_sentence
    is_pronoun = [np.isin(words.lemma, hash_words(pronouns)) for pronouns in options["pronouns"]]
    keys = WordKeys(
        word=words.lemma.astype(np.int64),
        stem=stems(analysis).astype(np.int64),
        telling=((shape != SYMBOL) & (is_long | stands_out)).astype(np.int64),
        person=np.select(is_pronoun, [FIRST, SECOND, THIRD]).astype(np.int64),
        sentence=sentence.astype(np.int64),
        speaker=speaker.astype(np.int64),
        turn=timeline.turn(unit, sentence).astype(np.int64),
    )
    prosody = WordProsody(
        accent=accent * ("accent" in options["features"]),
        nuclear=nuclear * ("nuclear" in options["features"]),
        is_counted=(shape != SYMBOL) & (opens_unit | ~timeline.are_words[unit]),
    )
    stretch = np.searchsorted(timeline.cuts, offsets, "right")
    opens_phrase = opens_sentence | np.roll(boundary == YES, 1)
    last_event = run_starts(~opens_phrase & (accent != YES))
    follows_nucleus = (accent[last_event] == YES) & (nuclear[last_event] != NO)
    subwords = splitter(analysis)
    return Discourse(
        analysis, subwords, splitter.vocabulary, marks.astype(np.int8), stretch, keys, prosody, follows_nucleus
    )


def mention_prosody(prosody: WordProsody, spans: MentionSpans, short_only: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each mention holds an accent, and whether it holds a nuclear one: UNKNOWN, NO or YES.

    With `short_only`, both are UNKNOWN for a mention of more than three words.
    """
    is_counted = prosody.is_counted > 0
    is_told = spans.count_words(is_counted) <= _SHORT_MENTION if short_only else True

    def holds(labels: np.ndarray) -> np.ndarray:
        has_gap = spans.count_words((labels == UNKNOWN) & is_counted) > 0
        has_no_label = spans.count_words(labels != UNKNOWN) == 0
        found = np.select([spans.count_words(labels == YES) > 0, has_gap | has_no_label], [YES, UNKNOWN], NO)
        return np.where(is_told, found, UNKNOWN)

    return holds(prosody.accent), holds(prosody.nuclear)

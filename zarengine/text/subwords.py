"""An encoder's subwords, aligned to words."""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from zarengine.kernels.ragged import bounds_of
from zarengine.text.analysis import Analysis

_CALL = 2000  # sentences; the tokenizer's own objects take some 100 bytes a token


@dataclass(frozen=True)
class Vocabulary:
    """What must be known of a tokenizer besides its `tokenizer.json`."""

    start: int
    separator: int
    padding: int
    unknown: int
    mask: int
    by_word: bool
    """Whether it splits words that MeCab has found, as BertJapaneseTokenizer does, and not whole sentences."""


@dataclass(frozen=True)
class Subwords:
    """The subwords of all sentences. Several words may share one."""

    ids: np.ndarray
    bounds: np.ndarray
    """Each sentence's first subword, then the number of subwords."""
    first: np.ndarray
    """Per word."""
    last: np.ndarray


class Splitter:
    """Splits analysed text into subwords."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A "[MASK]" in users' text is text. Some vocabularies match it all the same, and then it becomes unknown.
        tokenizer.encode_special_tokens = True
        self._reserved = [index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special]

    def describe(self) -> dict[str, Any]:
        """Return the vocabulary's settings as JSON values."""
        return asdict(self.vocabulary)

    def __call__(self, analysis: Analysis) -> Subwords:
        """Split every sentence. Each gets at least one subword."""
        words = analysis.words
        if self.vocabulary.by_word:
            ids, bounds, _, _ = self._split(analysis.text, words.start, words.end)
            return Subwords(ids, bounds[words.bounds], bounds[:-1], bounds[1:] - 1)
        ids, bounds, start, end = self._split(analysis.text, analysis.sentence_start, analysis.sentence_end)
        low, high = bounds[:-1][analysis.word_sentence], bounds[1:][analysis.word_sentence] - 1
        first = np.searchsorted(end, words.start, "right").clip(low, high)
        last = (np.searchsorted(start, words.end) - 1).clip(first, high)
        return Subwords(ids, bounds, first, last)

    def _split(self, text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the ids of the pieces `text[start:end]`, their bounds, and each subword's offsets in the text."""
        lengths, ids, offsets = [], [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for at in range(0, len(starts), _CALL):
            spans = zip(starts[at : at + _CALL].tolist(), ends[at : at + _CALL].tolist(), strict=True)
            found = self.tokenizer.encode_batch([text[start:end] for start, end in spans], add_special_tokens=False)
            lengths += [len(encoding) or 1 for encoding in found]
            ids.append(np.fromiter(chain.from_iterable(e.ids or [self.vocabulary.unknown] for e in found), np.int32))
            pairs = chain.from_iterable(encoding.offsets or [(0, 1)] for encoding in found)
            offsets.append(np.fromiter(chain.from_iterable(pairs), np.int32))
        joined = np.concatenate(ids)
        joined[np.isin(joined, self._reserved)] = self.vocabulary.unknown
        start, end = np.concatenate(offsets).reshape(-1, 2).T + np.repeat(starts, lengths)
        return joined, bounds_of(lengths), start, end

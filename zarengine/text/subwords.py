"""Subwords, the pieces of text that an encoder reads, and which of them make up each word."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from zarengine.kernels.ragged import bounds_of, gather
from zarengine.kernels.span_matching import match_spans
from zarengine.kernels.unigram import Unigram
from zarengine.text.analysis import Analysis

_SPANS_PER_CALL = 2000  # the tokenizer's own objects take some 100 bytes a token
_WORTH_A_TABLE = 1000  # characters; one short text is not kept waiting while the kernel's table is built
_MOST_REMEMBERED = 300_000  # words
_SAMPLE = "姉はＪＲの駅で切符を２枚買った。 Café ｶﾞ㈱"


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
    """Each word's first subword."""
    last: np.ndarray
    """Each word's last subword."""


class _Pieces(NamedTuple):
    """The subwords of some spans of a text."""

    ids: np.ndarray
    start: np.ndarray
    """Each subword's offset in the text."""
    end: np.ndarray
    bounds: np.ndarray
    """Each span's first subword, then the number of subwords."""


class Splitter:
    """Splits analysed text into subwords."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = vocabulary
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A "[MASK]" in users' text is text. Some vocabularies match it all the same, and then it becomes unknown.
        tokenizer.encode_special_tokens = True
        self.reserved = [index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special]
        self._ids_of_word: dict[str, bytes] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Splitter, (self.tokenizer, self.vocabulary)

    @cached_property
    def _pieces(self) -> list[str]:
        ids = self.tokenizer.get_vocab()
        return sorted(ids, key=ids.__getitem__)

    @cached_property
    def _unigram(self) -> Unigram | None:
        return Unigram(self.tokenizer) if Unigram.suits(self.tokenizer) else None

    @property
    def size(self) -> int:
        """The number of subword ids."""
        return (self.tokenizer.token_to_id(self._pieces[-1]) or 0) + 1

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pieces and of what is done to a sample text, which no library's file format can change."""
        sample = self.tokenizer.encode(_SAMPLE, add_special_tokens=False).ids
        described = "\0".join([*self._pieces, json.dumps([sample, asdict(self.vocabulary)])])
        return hashlib.sha256(described.encode()).hexdigest()[:32]

    def __call__(self, analysis: Analysis) -> Subwords:
        """Split every sentence into subwords. Each sentence gets at least one."""
        if self.vocabulary.by_word:
            return self._split_words(analysis)
        return self._split_sentences(analysis)

    def _split_sentences(self, analysis: Analysis) -> Subwords:
        """Split whole sentences, and give each word the subwords that overlap it."""
        pieces = self._split(analysis, analysis.sentence_start, analysis.sentence_end)
        bounds = pieces.bounds.astype(np.int32)
        first_of_sentence = bounds[:-1][analysis.word_sentence]
        last_of_sentence = bounds[1:][analysis.word_sentence] - 1

        offsets = len(analysis.text) + 1
        ended_by = np.bincount(pieces.end, minlength=offsets).cumsum(dtype=np.int32)
        started_by = np.bincount(pieces.start, minlength=offsets).cumsum(dtype=np.int32)
        first = ended_by[analysis.words.start].clip(first_of_sentence, last_of_sentence)
        last = (started_by[analysis.words.end - 1] - 1).clip(first, last_of_sentence)
        return Subwords(pieces.ids.copy(), pieces.bounds, first, last)

    def _split_words(self, analysis: Analysis) -> Subwords:
        """Split each word by itself. A word that repeats is split once."""
        words = analysis.words
        first_alike, _ = match_spans(analysis.folded.codes, words.start, words.end)
        is_distinct = first_alike == np.arange(len(first_alike))
        ids, distinct_bounds = self._look_up(analysis, words.start[is_distinct], words.end[is_distinct])

        distinct_word = (np.cumsum(is_distinct) - 1)[first_alike]
        start = distinct_bounds[distinct_word]
        end = distinct_bounds[distinct_word + 1]
        bounds = bounds_of(end - start)
        return Subwords(gather(ids, start, end), bounds[words.bounds], bounds[:-1], bounds[1:] - 1)

    def _look_up(self, analysis: Analysis, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the subword ids of some words, and each word's bounds in them. Only new words are tokenised."""
        if len(self._ids_of_word) >= _MOST_REMEMBERED:
            self._ids_of_word = {}
        known = self._ids_of_word  # another thread may replace the attribute meanwhile
        text = analysis.text
        surfaces = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        new = [index for index, surface in enumerate(surfaces) if surface not in known]
        if new:
            pieces = self._split(analysis, starts[new], ends[new])
            for index, (start, end) in zip(new, pairwise(pieces.bounds.tolist()), strict=True):
                known[surfaces[index]] = pieces.ids[start:end].tobytes()
        packed = [known[surface] for surface in surfaces]
        ids = np.frombuffer(b"".join(packed), np.int32)
        return ids, bounds_of(np.fromiter(map(len, packed), int) // ids.itemsize)

    def _split(self, analysis: Analysis, starts: np.ndarray, ends: np.ndarray) -> _Pieces:
        """Return the subwords of some spans, by the kernel where it can take them and else by the tokenizer."""
        codes = analysis.folded.codes
        if len(codes) < _WORTH_A_TABLE or not self._unigram:
            rows, counts = self._ask_tokenizer(analysis.text, starts, ends)
        else:
            is_plain = self._unigram.takes(codes, starts, ends)
            plain_rows, plain_counts = self._unigram.split(codes, starts[is_plain], ends[is_plain])
            other_rows, other_counts = self._ask_tokenizer(analysis.text, starts[~is_plain], ends[~is_plain])
            counts = _interleave(is_plain, plain_counts, other_counts)
            from_plain = np.repeat(is_plain, counts)
            rows = np.stack([_interleave(from_plain, *sides) for sides in zip(plain_rows, other_rows, strict=True)])
        ids, start, end = rows
        ids[np.isin(ids, self.reserved, kind="sort")] = self.vocabulary.unknown
        return _Pieces(ids, start, end, bounds_of(counts))

    def _ask_tokenizer(self, text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what `Unigram.split` does, for any spans. A span of which nothing is left gets the unknown id."""
        counts: list[int] = []
        ids = [np.empty(0, np.int32)]
        offsets = [np.empty(0, np.int32)]
        for first in range(0, len(starts), _SPANS_PER_CALL):
            some = slice(first, first + _SPANS_PER_CALL)
            texts = [text[start:end] for start, end in zip(starts[some].tolist(), ends[some].tolist(), strict=True)]
            encodings = self.tokenizer.encode_batch(texts, add_special_tokens=False)
            counts += [len(encoding) or 1 for encoding in encodings]
            found = chain.from_iterable(encoding.ids or [self.vocabulary.unknown] for encoding in encodings)
            ids.append(np.fromiter(found, np.int32))
            pairs = chain.from_iterable(encoding.offsets or [(0, 1)] for encoding in encodings)
            offsets.append(np.fromiter(chain.from_iterable(pairs), np.int32))
        sizes = np.array(counts, np.int64)
        start, end = np.concatenate(offsets).reshape(-1, 2).T + starts.repeat(sizes)
        return np.stack([np.concatenate(ids), start, end]), sizes


def _interleave(is_first: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Merge two arrays, taking the next value of the first where `is_first` holds, and else of the second."""
    merged = np.empty(len(is_first), first.dtype)
    merged[is_first] = first
    merged[~is_first] = second
    return merged

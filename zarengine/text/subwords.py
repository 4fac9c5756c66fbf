"""An encoder's subwords, aligned to words."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from zarengine.kernels.ragged import bounds_of, gather
from zarengine.kernels.span_matching import match_spans
from zarengine.kernels.unigram import Unigram
from zarengine.text.analysis import Analysis

_CALL = 2000  # sentences; the tokenizer's own objects take some 100 bytes a token
_WORTH_A_TABLE = 1000  # characters; one short text is not kept waiting while the kernel's table is built
_KNOWN = 300_000  # words whose subwords are remembered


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
        self.reserved = [index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special]
        self._known: dict[str, bytes] = {}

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
        """The number of ids."""
        return (self.tokenizer.token_to_id(self._pieces[-1]) or 0) + 1

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pieces and of what is done to a sample text, which no library's file format can change."""
        sample = self.tokenizer.encode("姉はＪＲの駅で切符を２枚買った。 Café ｶﾞ㈱", add_special_tokens=False).ids
        described = "\0".join([*self._pieces, json.dumps([sample, asdict(self.vocabulary)])])
        return hashlib.sha256(described.encode()).hexdigest()[:32]

    def __call__(self, analysis: Analysis) -> Subwords:
        """Split every sentence. Each gets at least one subword."""
        words = analysis.words
        if self.vocabulary.by_word:
            ids, bounds = self._split_words(analysis)
            return Subwords(ids, bounds[words.bounds], bounds[:-1], bounds[1:] - 1)
        (ids, start, end), bounds = self._split(analysis, analysis.sentence_start, analysis.sentence_end)
        edges = bounds.astype(np.int32)
        low, high = edges[:-1][analysis.word_sentence], edges[1:][analysis.word_sentence] - 1
        # How many subwords have ended, and how many have started, by each offset.
        ended, started = (
            np.bincount(edge, minlength=len(analysis.text) + 1).cumsum(dtype=np.int32) for edge in (end, start)
        )
        first = ended[words.start].clip(low, high)
        last = (started[words.end - 1] - 1).clip(first, high)
        return Subwords(ids.copy(), bounds, first, last)

    def _split_words(self, analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of all words and their bounds. Only words that were never seen go to the tokenizer."""
        start, end = analysis.words.start, analysis.words.end
        first, _ = match_spans(analysis.folded.codes, start, end)
        is_first = first == np.arange(len(first))
        start, end, text = start[is_first], end[is_first], analysis.text
        surfaces = [text[low:high] for low, high in zip(start.tolist(), end.tolist(), strict=True)]
        known = self._known = self._known if len(self._known) < _KNOWN else {}
        if new := [index for index, surface in enumerate(surfaces) if surface not in known]:
            (ids, _, _), bounds = self._split(analysis, start[new], end[new])
            for index, (low, high) in zip(new, pairwise(bounds.tolist()), strict=True):
                known[surfaces[index]] = ids[low:high].tobytes()
        pieces = [known[surface] for surface in surfaces]
        bounds, kind = bounds_of(np.fromiter(map(len, pieces), int) // 4), (np.cumsum(is_first) - 1)[first]
        low, high = bounds[kind], bounds[kind + 1]
        return gather(np.frombuffer(b"".join(pieces), np.int32), low, high), bounds_of(high - low)

    def _split(self, analysis: Analysis, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of ids, starts and ends for the subwords of some spans, and each span's bounds in them."""
        codes = analysis.folded.codes
        if len(codes) < _WORTH_A_TABLE or not self._unigram:
            tokens, counts = self._ask_tokenizer(analysis.text, starts, ends)
        else:
            plain = self._unigram.takes(codes, starts, ends)
            own = self._unigram.split(codes, starts[plain], ends[plain])
            other = self._ask_tokenizer(analysis.text, starts[~plain], ends[~plain])
            counts = np.empty(len(starts), np.int64)
            counts[plain], counts[~plain] = own[1], other[1]
            tokens, is_own = np.empty((3, counts.sum()), np.int32), np.repeat(plain, counts)
            for row, first, second in zip(tokens, own[0], other[0], strict=True):
                row[is_own], row[~is_own] = first, second
        tokens[0, np.isin(tokens[0], self.reserved, kind="sort")] = self.vocabulary.unknown
        return tokens, bounds_of(counts)

    def _ask_tokenizer(self, text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, ids, offsets = [], [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for at in range(0, len(starts), _CALL):
            spans = zip(starts[at : at + _CALL].tolist(), ends[at : at + _CALL].tolist(), strict=True)
            found = self.tokenizer.encode_batch([text[start:end] for start, end in spans], add_special_tokens=False)
            counts += [len(encoding) or 1 for encoding in found]
            ids.append(np.fromiter(chain.from_iterable(e.ids or [self.vocabulary.unknown] for e in found), np.int32))
            pairs = chain.from_iterable(encoding.offsets or [(0, 1)] for encoding in found)
            offsets.append(np.fromiter(chain.from_iterable(pairs), np.int32))
        sizes = np.array(counts, np.int64)
        return np.vstack([np.concatenate(ids), np.concatenate(offsets).reshape(-1, 2).T + starts.repeat(sizes)]), sizes

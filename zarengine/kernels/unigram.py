"""A short cut through SentencePiece tokenizers such as XLM-R's, for the sentences that need none of their rules.

The tokenizer spends most of its time normalising text and keeping offsets. A sentence in which every character is a
piece, and is left alone by the normaliser, needs only the search for the best pieces, which this kernel does. The
tokenizer is the reference, and still gets all other sentences.
"""

import json
import unicodedata

import numpy as np
from tokenizers import Tokenizer, models

from zarengine.kernels import _unigram
from zarengine.kernels.ragged import bounds_of, gather

_PROBE = "あ本a1、(b.)ア"
_SPACE_MARK = "▁"


def _in_scope(codes: np.ndarray) -> np.ndarray:
    """Say which characters are ASCII, symbols, kana or kanji. Leaving other scripts out keeps the table small."""
    return (codes < 0x80) | ((codes >= 0x2000) & (codes < 0xA000))


def _is_plain(tokenizer: Tokenizer, character: str) -> bool:
    """Say whether a character is a letter, digit, punctuation mark or symbol that the tokenizer leaves alone."""
    return _keeps(tokenizer, character) and unicodedata.category(character)[0] in "LNPS" and character != _SPACE_MARK


def _keeps(tokenizer: Tokenizer, text: str) -> bool:
    """Say whether the tokenizer's normaliser leaves a text as it is."""
    return not tokenizer.normalizer or tokenizer.normalizer.normalize_str(text) == text


class Unigram:
    """The search for the best pieces, for a tokenizer that `suits` it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        pieces, scores = zip(*json.loads(tokenizer.model.__getstate__())["vocab"], strict=True)
        codes = np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32)
        bounds = bounds_of(list(map(len, pieces)))
        foreign_characters = np.diff(bounds_of(~_in_scope(codes))[bounds])
        ids = np.flatnonzero(foreign_characters == 0)
        start, end = bounds[ids], bounds[ids + 1]
        self._trie = _unigram.Trie(gather(codes, start, end), bounds_of(end - start), ids, np.array(scores, float))

        self._needs_tokenizer = np.ones(0x10000, bool)
        for code in codes[start[end - start == 1]].tolist():
            self._needs_tokenizer[code] = not _is_plain(tokenizer, chr(code))
        splits_at_spaces = tokenizer.pre_tokenizer.pre_tokenize_str("a b") == [("▁a", (0, 1)), ("▁b", (2, 3))]
        self._needs_tokenizer[ord(" ")] = not splits_at_spaces

    @staticmethod
    def suits(tokenizer: Tokenizer) -> bool:
        """Say whether a tokenizer does no more to plain text than to mark its start and search."""
        return (
            isinstance(tokenizer.model, models.Unigram)
            and tokenizer.token_to_id(_SPACE_MARK) is not None
            and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
            and _keeps(tokenizer, f"{_PROBE} a")
            and tokenizer.pre_tokenizer is not None
            and tokenizer.pre_tokenizer.pre_tokenize_str(_PROBE) == [(_SPACE_MARK + _PROBE, (0, len(_PROBE)))]
        )

    def takes(self, codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Say which spans are plain. They must not be empty, nor have spaces at an edge or in a row."""
        awkward = np.flatnonzero(self._needs_tokenizer.take(codes, mode="clip"))
        return np.searchsorted(awkward, starts) == np.searchsorted(awkward, ends)

    def split(self, codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of ids, starts and ends for the pieces of plain spans, and how many each span has."""
        return self._trie.split(codes, starts, ends)

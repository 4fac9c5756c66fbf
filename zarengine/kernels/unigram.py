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


def _in_scope(codes: np.ndarray) -> np.ndarray:
    """Leave other scripts out, which keeps a multilingual vocabulary's table small."""
    return (codes < 0x80) | ((codes >= 0x2000) & (codes < 0xA000))


class Unigram:
    """Use `suits` first."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        pieces, scores = zip(*json.loads(tokenizer.model.__getstate__())["vocab"], strict=True)
        codes, bounds = np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32), bounds_of(list(map(len, pieces)))
        ids = np.flatnonzero(np.diff(bounds_of(~_in_scope(codes))[bounds]) == 0)
        low, high = bounds[ids], bounds[ids + 1]
        self._trie = _unigram.Trie(gather(codes, low, high), bounds_of(high - low), ids, np.array(scores, float))
        self._awkward = np.ones(0x10000, bool)
        for character in map(chr, codes[low[high - low == 1]].tolist()):
            unchanged = not tokenizer.normalizer or tokenizer.normalizer.normalize_str(character) == character
            is_plain = unchanged and unicodedata.category(character)[0] in "LNPS" and character != "▁"
            self._awkward[ord(character)] = not is_plain
        self._awkward[ord(" ")] = tokenizer.pre_tokenizer.pre_tokenize_str("a b") != [("▁a", (0, 1)), ("▁b", (2, 3))]

    @staticmethod
    def suits(tokenizer: Tokenizer) -> bool:
        """Say whether a tokenizer does no more to plain text than to mark its start and search."""
        return (
            isinstance(tokenizer.model, models.Unigram)
            and tokenizer.token_to_id("▁") is not None
            and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
            and (not tokenizer.normalizer or tokenizer.normalizer.normalize_str(f"{_PROBE} a") == f"{_PROBE} a")
            and tokenizer.pre_tokenizer is not None
            and tokenizer.pre_tokenizer.pre_tokenize_str(_PROBE) == [(f"▁{_PROBE}", (0, len(_PROBE)))]
        )

    def takes(self, codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Say which spans are plain. They must not be empty, nor have spaces at an edge or in a row."""
        awkward = np.flatnonzero(self._awkward.take(codes, mode="clip"))
        return np.searchsorted(awkward, starts) == np.searchsorted(awkward, ends)

    def split(self, codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of ids, starts and ends for the pieces of plain spans, and how many each span has."""
        return self._trie.split(codes, starts, ends)

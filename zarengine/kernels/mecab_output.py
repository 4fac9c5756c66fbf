"""MeCab's printed output as arrays, with no Python object per word.

A word is printed as `start,end,context,lemma` and byte 1, with byte offsets into its sentence. Byte 2 ends a sentence.
"""

import numpy as np

from zarengine.kernels import _words

WORD_END, SENTENCE_END = "\x01", "\x02"


def read_words(printed: bytes, codes: np.ndarray, sentence_starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the words' starts and ends in `codes`, context ids and lemma hashes, and each sentence's first word."""
    return _words.read_words(printed, codes, sentence_starts)


def read_words_reference(printed: bytes, codes: np.ndarray, sentence_starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Do the same as `read_words`, plainly."""
    starts, ends, contexts, lemmas = [], [], [], []
    bounds = [0]
    for base, sentence in zip(sentence_starts, printed.decode().split(SENTENCE_END), strict=False):
        encoded = "".join(map(chr, codes[base:])).encode()
        for word in sentence.split(WORD_END)[:-1]:
            start, end, context, lemma = word.split(",", 3)
            starts.append(base + len(encoded[: int(start)].decode()))
            ends.append(base + len(encoded[: int(end)].decode()))
            contexts.append(int(context))
            lemmas.append(hash_lemma(lemma))
        bounds.append(len(starts))
    return np.array(starts), np.array(ends), np.array(contexts), np.array(lemmas, np.uint64), np.array(bounds)


def hash_lemma(lemma: str) -> int:
    """Return the 64-bit FNV-1a hash that stands for a lemma in model folders."""
    hashed = 0xCBF29CE484222325
    for byte in lemma.encode():
        hashed = (hashed ^ byte) * 0x100000001B3 % 2**64
    return hashed

"""Words, by MeCab with unidic-lite."""

import shlex
from dataclasses import dataclass
from functools import cache

import numpy as np
from fugashi import GenericTagger
from unidic_lite import DICDIR

from zarengine.kernels.mecab_output import SENTENCE_END, WORD_END, read_words
from zarengine.text.folding import decode


@dataclass(frozen=True)
class Words:
    """The words of some sentences."""

    start: np.ndarray
    end: np.ndarray
    context: np.ndarray
    """UniDic's context id: see zarengine.text.tags."""
    lemma: np.ndarray
    """A hash."""
    bounds: np.ndarray
    """Each sentence's first word, then the number of words."""


@cache
def tagger(lemmas: bool) -> GenericTagger:
    """Return this process's MeCab. It holds the GIL while it works, so threads can share it."""
    known, unknown = (f"%ps,%pe,%phl,{lemma if lemmas else ''}{WORD_END}" for lemma in ("%f[7]", "%m"))
    # The dictionary's own output format wins over -F unless -O clears it.
    options = ["-r", f"{DICDIR}/mecabrc", "-d", DICDIR, "-O", "", "-F", known, "-U", unknown, "-E", SENTENCE_END]
    return GenericTagger(shlex.join(options))


def find_words(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, lemmas: bool = True) -> Words:
    """Analyse the sentences `codes[start:end]` of folded text. MeCab is only safe on a few thousand characters."""
    # UniDic lists full-width forms only, and takes ASCII punctuation for nouns.
    wide = np.where((codes > 0x20) & (codes < 0x7F), codes + 0xFEE0, codes)
    # It takes kanji outside the basic plane, such as 𠮷, for symbols: show it a kanji that it does not know.
    wide[wide >> 17 == 1] = ord("䂖")
    text, parse = decode(wide), tagger(lemmas).parse
    printed = "".join([parse(text[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
    return Words(*read_words(printed.encode(), wide, starts.astype(np.int32)))

"""The words of Japanese sentences, found by the analyser MeCab with the dictionary unidic-lite."""

import shlex
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from fugashi import GenericTagger
from unidic_lite import DICDIR

from zarengine.kernels.mecab_output import SENTENCE_END, WORD_END, read_words
from zarengine.text.folding import decode

DICTIONARY = shlex.join(["-r", f"{DICDIR}/mecabrc", "-d", DICDIR])
"""The options that give MeCab its dictionary."""
_TO_FULL_WIDTH = 0xFEE0
_UNKNOWN_KANJI = ord("䂖")
_FULL_WIDTH = {code: code + _TO_FULL_WIDTH for code in range(0x21, 0x7F)}


@dataclass(frozen=True)
class Words:
    """The words of some sentences."""

    start: np.ndarray
    end: np.ndarray
    context: np.ndarray
    """UniDic's context id: see zarengine.text.tags."""
    lemma: np.ndarray
    """A hash of the dictionary form: see `hash_lemma`."""
    bounds: np.ndarray
    """Each sentence's first word, then the number of words."""


class Word(NamedTuple):
    """One word of a short text."""

    surface: str
    context: int


@cache
def tagger(lemmas: bool) -> GenericTagger:
    """Return this process's MeCab. It holds the GIL while it works, so threads can share it."""
    place = "%ps,%pe,%phl,"  # start, end and context id
    known = place + ("%f[7]" if lemmas else "") + WORD_END
    unknown = place + ("%m" if lemmas else "") + WORD_END
    # The dictionary's own output format wins over -F unless -O clears it.
    options = ["-O", "", "-F", known, "-U", unknown, "-E", SENTENCE_END]
    return GenericTagger(f"{DICTIONARY} {shlex.join(options)}")


def shown_to_mecab(codes: np.ndarray) -> np.ndarray:
    """Return folded text with a stand-in for each character that MeCab would misread."""
    # UniDic lists full-width forms only, and takes ASCII punctuation for nouns.
    is_ascii = (codes > 0x20) & (codes < 0x7F)
    shown = np.where(is_ascii, codes + _TO_FULL_WIDTH, codes)
    # MeCab takes the kanji of Unicode's planes 2 and 3, such as 𠮷, for symbols.
    shown[shown >> 17 == 1] = _UNKNOWN_KANJI
    return shown


def find_words(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, lemmas: bool = True) -> Words:
    """Analyse the sentences `codes[start:end]` of folded text. MeCab is only safe on a few thousand characters."""
    shown = shown_to_mecab(codes)
    text = decode(shown)
    parse = tagger(lemmas).parse
    printed = "".join([parse(text[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
    return Words(*read_words(printed.encode(), shown, starts.astype(np.int32)))


def words_of(text: str) -> list[Word]:
    """Return the words of a few characters, with less overhead than `find_words`. Their ASCII becomes full-width."""
    shown = text.translate(_FULL_WIDTH)
    encoded = shown.encode()
    printed = (line.split(",") for line in tagger(False).parse(shown).split(WORD_END)[:-1])
    return [Word(encoded[int(start) : int(end)].decode(), int(context)) for start, end, context, _ in printed]

"""Sentences and words of any language that writes spaces, found without a dictionary.

A word is a run of letters and digits, or one other character. So `John's` is three words, and a mention can end
wherever a corpus lets it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from zarengine.kernels.ragged import bounds_of, ranges
from zarengine.text.analysis import Analysis
from zarengine.text.folding import NEWLINE, SPACE, decode, encode, fold
from zarengine.text.words import Words

LOWER, CAPITALISED, UPPER, NUMBER, SYMBOL = range(SHAPES := 5)
"""What a plain word has for its `context`."""
_ALPHABETS, _STEM = 0x3000, 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TITLES = "".join(rf"(?<!\b{title})" for title in ("[A-HJ-Z]", "(?:Mr|Ms|Dr|St|Mt|Jr|vs)", "Mrs", "Prof", r"\.\w"))
_STOP = re.compile(rf"(?:[!?…]|{_TITLES}\.)[\"'”’)\]]{{0,3}} ")
_FINISHED = re.compile(r"[.!?…:][\"'”’)\]]{0,3}$")
_WIDEST = 120  # columns of hard-wrapped text


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """Return, by code point, whether it is part of a word, and its lower case. The last entry is for all higher."""
    characters = list(map(chr, range(_ALPHABETS)))
    letters = [unicodedata.category(character)[0] in "LMN" for character in characters]
    return np.array([*letters, False]), np.array([ord(character.lower()[0]) for character in characters], np.uint32)


def _lowered(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < _ALPHABETS, _tables()[1].take(codes, mode="clip"), codes)


def hash_spans(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return a hash of each span of code points, or of other numbers. None may be empty."""
    bounds, places = bounds_of(ends - starts), ranges(starts, ends)
    mixed = (
        codes[places].astype(np.uint64) + (places - np.repeat(starts, ends - starts)).astype(np.uint64) * _MULTIPLIER
    )
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _MULTIPLIER
    return np.diff(np.cumsum(np.append(np.uint64(0), mixed))[bounds])


def hash_words(words: Sequence[str]) -> np.ndarray:
    """Return what these words have for their `lemma`."""
    bounds = bounds_of([len(word) for word in words])
    return hash_spans(_lowered(encode("".join(words))), bounds[:-1], bounds[1:])


def stems(analysis: Analysis) -> np.ndarray:
    """Return a hash of each word's first letters, less a final s."""
    codes, start, end = _lowered(analysis.folded.codes), analysis.words.start, analysis.words.end
    return hash_spans(codes, start, np.minimum(end - ((codes[end - 1] == ord("s")) & (end - start > 3)), start + _STEM))


def analyse_plain(texts: Sequence[str], cuts: np.ndarray) -> Analysis:
    """Find sentences and words. A sentence starts at each of the `cuts`, which are offsets in the joined texts."""
    folded = fold(texts)
    codes, text, bounds = folded.codes, decode(folded.codes), folded.bounds
    is_letter = _tables()[0].take(codes, mode="clip") | ((codes >= 0xAC00) & (codes < 0xD7B0))
    visible, joins = (codes != SPACE) & (codes != NEWLINE), is_letter & np.roll(is_letter, 1)
    joins[cuts := np.searchsorted(folded.source_start, cuts)] = False
    start = np.flatnonzero(visible & ~joins).astype(np.int32)
    end = np.flatnonzero(visible & ~np.roll(joins, -1)).astype(np.int32) + 1

    lowered = _lowered(codes)
    upper, digit = lowered != codes, (codes >= ord("0")) & (codes <= ord("9"))
    kinds = [~is_letter[start], digit[start], upper[start] & upper[end - 1], upper[start]]
    shape = np.select(kinds, [SYMBOL, NUMBER, UPPER, CAPITALISED], LOWER)

    breaks = [first + at for first, last in pairwise(bounds.tolist()) for at in _sentence_starts(text[first:last])]
    firsts = np.unique(np.searchsorted(start, np.concatenate([bounds, cuts, np.array(breaks, int), [len(codes)]])))
    words = Words(start, end, shape, hash_spans(lowered, start, end), firsts)
    starts = start[firsts[:-1]]
    codes[codes == NEWLINE] = SPACE  # some tokenizers have a piece for the line end
    return Analysis(folded, decode(codes), starts, end[firsts[1:] - 1], np.searchsorted(starts, bounds), words)


def _sentence_starts(text: str) -> Iterator[int]:
    """Yield offsets after full stops, and after line ends other than those of hard-wrapped prose."""
    stops, has_capitals = [found.end() for found in _STOP.finditer(text)], text != text.lower()
    yield from (at for at in stops if not (has_capitals and text[at].islower()))
    lines = text.split("\n")
    margin, is_prose, at = max(map(len, lines)), bool(stops or _FINISHED.search(text[-8:].rstrip())), 0
    for line, following in pairwise(lines):
        at += len(line) + 1
        following = following.lstrip()
        filled = 40 <= margin <= _WIDEST and len(line) + len(following.partition(" ")[0]) >= margin
        goes_on = line.endswith(",") or following[:1].islower() or (filled and following[:1].isalnum())
        if not (is_prose and line and following and goes_on and not _FINISHED.search(line[-4:])):
            yield at

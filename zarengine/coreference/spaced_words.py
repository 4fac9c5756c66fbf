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

SHAPES = 5
LOWER, CAPITALISED, UPPER, NUMBER, SYMBOL = range(SHAPES)
"""A word's shape, which is kept in `Words.context`."""

_ALPHABETS_END = 0x3000  # the code point from which on scripts have no case, and mostly no spaces
_HANGUL = range(0xAC00, 0xD7B0)
_STEM_LETTERS = 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ABBREVIATIONS = ("[A-HJ-Z]", "(?:Mr|Ms|Dr|St|Mt|Jr|vs)", "Mrs", "Prof", r"\.\w")
_NO_ABBREVIATION = "".join(rf"(?<!\b{abbreviation})" for abbreviation in _ABBREVIATIONS)
_STOP = re.compile(rf"(?:[!?…]|{_NO_ABBREVIATION}\.)[\"'”’)\]]{{0,3}} ")
_FINISHED = re.compile(r"[.!?…:][\"'”’)\]]{0,3}$")
_WRAPPED_COLUMNS = range(40, 121)  # the widths to which prose is hard-wrapped


@cache
def _letter_table() -> np.ndarray:
    """Return, by code point, whether a character is part of a word. The last entry stands for all higher ones."""
    is_letter = [unicodedata.category(chr(code))[0] in "LMN" for code in range(_ALPHABETS_END)]
    return np.array([*is_letter, False])


@cache
def _lower_table() -> np.ndarray:
    """Return each code point's lower case."""
    return np.array([ord(chr(code).lower()[0]) for code in range(_ALPHABETS_END)], np.uint32)


def _lowered(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < _ALPHABETS_END, _lower_table().take(codes, mode="clip"), codes)


def _are_letters(codes: np.ndarray) -> np.ndarray:
    is_hangul = (codes >= _HANGUL.start) & (codes < _HANGUL.stop)
    return _letter_table().take(codes, mode="clip") | is_hangul


def hash_spans(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return a hash of each span of code points. No span may be empty."""
    lengths = ends - starts
    places = ranges(starts, ends)
    place_in_span = places - np.repeat(starts, lengths)
    mixed = codes[places].astype(np.uint64) + place_in_span.astype(np.uint64) * _MULTIPLIER
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _MULTIPLIER
    running = np.cumsum(np.append(np.uint64(0), mixed))
    return np.diff(running[bounds_of(lengths)])


def hash_words(words: Sequence[str]) -> np.ndarray:
    """Return the hash that each of these words has in `Words.lemma`, whatever its case."""
    bounds = bounds_of([len(word) for word in words])
    return hash_spans(_lowered(encode("".join(words))), bounds[:-1], bounds[1:])


def stems(analysis: Analysis) -> np.ndarray:
    """Return a hash of each word's first letters, less a final s."""
    codes = _lowered(analysis.folded.codes)
    start, end = analysis.words.start, analysis.words.end
    has_ending = (codes[end - 1] == ord("s")) & (end - start > 3)
    return hash_spans(codes, start, np.minimum(end - has_ending, start + _STEM_LETTERS))


def analyse_spaced(texts: Sequence[str], cuts: np.ndarray) -> Analysis:
    """Find sentences and words. A sentence starts at each of the `cuts`, which are offsets in the joined texts."""
    folded = fold(texts)
    codes = folded.codes
    documents = folded.bounds
    folded_cuts = np.searchsorted(folded.source_start, cuts)

    is_letter = _are_letters(codes)
    is_visible = (codes != SPACE) & (codes != NEWLINE)
    continues_word = is_letter & np.roll(is_letter, 1)
    continues_word[folded_cuts] = False
    start = np.flatnonzero(is_visible & ~continues_word).astype(np.int32)
    end = np.flatnonzero(is_visible & ~np.roll(continues_word, -1)).astype(np.int32) + 1

    lowered = _lowered(codes)
    is_upper = lowered != codes
    is_digit = (codes >= ord("0")) & (codes <= ord("9"))
    shape = np.select(
        [~is_letter[start], is_digit[start], is_upper[start] & is_upper[end - 1], is_upper[start]],
        [SYMBOL, NUMBER, UPPER, CAPITALISED],
        LOWER,
    )

    text = decode(codes)
    breaks = [first + at for first, last in pairwise(documents.tolist()) for at in _sentence_starts(text[first:last])]
    all_starts = np.concatenate([documents, folded_cuts, np.array(breaks, int), [len(codes)]])
    first_words = np.unique(np.searchsorted(start, all_starts))
    sentence_start = start[first_words[:-1]]
    sentence_end = end[first_words[1:] - 1]
    words = Words(start, end, shape, hash_spans(lowered, start, end), first_words)
    codes[codes == NEWLINE] = SPACE  # some tokenizers have a piece for the line end
    document_sentences = np.searchsorted(sentence_start, documents)
    return Analysis(folded, decode(codes), sentence_start, sentence_end, document_sentences, words)


def _sentence_starts(text: str) -> Iterator[int]:
    """Yield the offsets after full stops, and after line ends other than those of hard-wrapped prose."""
    stops = [found.end() for found in _STOP.finditer(text)]
    has_capitals = text != text.lower()
    yield from (at for at in stops if not (has_capitals and text[at].islower()))

    lines = text.split("\n")
    margin = max(map(len, lines))
    is_prose = bool(stops or _FINISHED.search(text[-8:].rstrip()))
    at = 0
    for line, following in pairwise(lines):
        at += len(line) + 1
        if not (is_prose and _is_wrapped(line, following.lstrip(), margin)):
            yield at


def _is_wrapped(line: str, following: str, margin: int) -> bool:
    """Say whether a line's sentence goes on in the following line. `margin` is the length of the longest line."""
    if not line or not following or _FINISHED.search(line[-4:]):
        return False
    next_word = following.partition(" ")[0]
    is_full = margin in _WRAPPED_COLUMNS and len(line) + len(next_word) >= margin
    return line.endswith(",") or following[0].islower() or (is_full and following[0].isalnum())

"""The phrases around a word: its compound noun, and the auxiliaries that make it a predicate."""

import numpy as np

from zarengine.kernels.ragged import run_ends, run_starts
from zarengine.text.analysis import Analysis
from zarengine.text.tags import CONTENT, LIGHT_VERB, PLEASE, pos, word

NOMINAL = pos("名詞", "代名詞", "接頭辞", "接尾辞-名詞的", "接尾辞-形状詞的", "形状詞", "記号") & ~pos(
    "形状詞-助動詞語幹", "名詞-助動詞語幹"
)
"""By context id: the words that compound nouns are made of."""
PROPER = pos("名詞-固有名詞")
_LONGEST = 16  # words; without a limit, a page of nouns would be repeated in the span of each
_SUFFIX = pos("接尾辞")
_STANDS_ALONE = pos("代名詞", "名詞-普通名詞-副詞可能", "接尾辞-名詞的-副詞可能")
_TE = pos("助詞-接続助詞") & word("て", "で")
_AFTER_TE = word(
    "いる",
    "ある",
    "おる",
    "おく",
    "しまう",
    "くれる",
    "もらう",
    "くださる",
    "下さる",
    "いただく",
    "ほしい",
    "みる",
    "いく",
    "くる",
)


def compound_starts(analysis: Analysis) -> np.ndarray:
    """Return, for each word, the first word of the compound that ends with it."""
    context, start, end = analysis.words.context, analysis.words.start, analysis.words.end
    before, codes = np.roll(context, 1), analysis.folded.codes
    nominal = NOMINAL[context]
    # A middle dot joins the parts of a foreign name, and elsewhere separates the items of a list.
    dots = np.flatnonzero(codes[start] == ord("・"))
    nominal[dots] = _is_katakana(codes[start[dots] - 1]) & _is_katakana(codes[end[dots]])
    joins = (
        nominal & np.roll(nominal, 1) & (~_STANDS_ALONE[before] | pos("名詞-数詞")[context]) & ~pos("代名詞")[context]
    )
    joins |= (_SUFFIX[context] & CONTENT[before]) | pos("接頭辞")[before]
    latin = (codes[start] < 0x80) & (codes[np.roll(end, 1) - 1] < 0x80)
    # A space may stand between a family name and a given name.
    in_name = pos("名詞-固有名詞-人名-姓")[before] | pos("名詞-固有名詞-人名-名")[context]
    starts = run_starts(joins & _follows(analysis, across_space=latin | in_name))
    return np.maximum(starts, np.arange(1 - _LONGEST, len(starts) + 1 - _LONGEST, dtype=np.int32))


def predicate_spans(analysis: Analysis, compound_start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each word, the first and last word of the predicate that it would head."""
    context = analysis.words.context
    before, follows = np.roll(context, 1), _follows(analysis)
    attaches = pos("助動詞", "接尾辞-動詞的", "接尾辞-形容詞的")[context] | _TE[context]
    attaches |= (LIGHT_VERB | PLEASE)[context] & (NOMINAL | pos("副詞"))[before]
    attaches |= (_AFTER_TE | PLEASE)[context] & _TE[before]
    attaches |= word("ある", "ない")[context] & pos("助動詞", "形容詞")[before]
    last = np.minimum(
        run_ends(attaches & follows), np.arange(_LONGEST - 1, len(context) + _LONGEST - 1, dtype=np.int32)
    )
    # In 情報処理する the verb is 処理する, whose object is 情報; in 文法用語だ the whole compound is the predicate.
    own_start = run_starts((_SUFFIX[context] | pos("接頭辞")[before]) & follows)
    verbal = pos("名詞-普通名詞-サ変", "形状詞")[context]
    return np.where(verbal, np.maximum(own_start, compound_start), compound_start), last


def auxiliaries(last: np.ndarray) -> np.ndarray:
    """Say which words are inside the predicate of an earlier word, given `predicate_spans`' last words."""
    return np.append(False, last[:-1] > np.arange(len(last) - 1))[: len(last)]


def _follows(analysis: Analysis, across_space: np.ndarray | bool = False) -> np.ndarray:
    """Say which words come straight after another word of their sentence."""
    follows = (analysis.words.start == np.roll(analysis.words.end, 1)) | across_space
    firsts = analysis.words.bounds[:-1]
    follows[firsts[firsts < len(follows)]] = False
    return follows


def _is_katakana(codes: np.ndarray) -> np.ndarray:
    return (codes >= ord("ァ")) & (codes <= ord("ー"))

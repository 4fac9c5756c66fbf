"""The noun phrases of PZERO.

A *bunsetsu* is a content word or compound with the particles and endings that follow it. Each one that has a noun and
no verb gives a noun phrase, from its first word that is not a symbol to its last noun. The paper takes bunsetsu from
the parser CaboCha; here they follow from UniDic's parts of speech.
"""

from itertools import pairwise

import numpy as np
from numba import njit

from zarengine.text.analysis import Analysis
from zarengine.text.tags import LIGHT_VERB, PLEASE, pos, word

# A word takes the last class that fits it.
_CLASSES = {
    "other": pos(""),
    "function": pos("助詞", "助動詞", "形状詞-助動詞語幹", "名詞-助動詞語幹"),
    "symbol": pos("補助記号", "空白"),
    "joiner": pos("補助記号-一般"),
    "opener": pos("補助記号-括弧開"),
    "closer": pos("補助記号-括弧閉"),
    "prefix": pos("接頭辞"),
    "noun": pos("名詞-普通名詞", "名詞-固有名詞", "記号"),
    "number": pos("名詞-数詞"),
    "adverbial": pos("名詞-普通名詞-副詞可能"),
    "pronoun": pos("代名詞"),
    "suffix": pos("接尾辞-名詞的"),
    "counter": pos("名詞-普通名詞-助数詞可能", "接尾辞-名詞的-助数詞"),
    "quality": pos("形状詞-一般", "形状詞-タリ"),
    "quality_suffix": pos("接尾辞-形状詞的", "接尾辞-形容詞的"),
    "verb": pos("動詞"),
    "verb_suffix": pos("接尾辞-動詞的"),
    "light": LIGHT_VERB | PLEASE | (pos("動詞-非自立可能") & word("いただく", "頂く")),
    "copula": pos("助動詞") & word("だ"),
    "exist": pos("動詞-非自立可能") & word("ある"),
}
_NAMES = list(_CLASSES)
CLASS = np.select(list(_CLASSES.values())[::-1], np.arange(len(_NAMES))[::-1]).astype(np.uint8)
"""By context id: the number of its class."""
NOUN, VERB, SYMBOL = 1, 2, 4
"""The roles of a class, as bits."""


def _are(names: str) -> np.ndarray:
    """Say of each class whether it is one of those named."""
    return np.isin(_NAMES, names.split())


def _bunsetsu_starts() -> np.ndarray:
    never_opens = _are("function copula symbol joiner closer suffix quality_suffix verb_suffix")
    opens = np.tile(~never_opens, (len(_NAMES), 1))
    # Nor does a word of the second classes open a bunsetsu after a word of the first.
    for before, after in (
        ("opener prefix", " ".join(_NAMES)),
        ("noun number suffix quality quality_suffix", "noun number counter adverbial quality"),
        ("counter", "noun counter adverbial quality"),
        ("joiner", "noun number counter"),
        ("noun number", "prefix"),
        ("adverbial", "counter adverbial"),
        ("noun suffix closer", "light"),
        ("copula", "exist"),
    ):
        opens[np.ix_(_are(before), _are(after))] = False
    return opens


OPENS = _bunsetsu_starts()
"""By the class of the word before, and a word's own: whether it opens a bunsetsu."""
ROLES = (
    NOUN * _are("noun number counter adverbial pronoun suffix")
    + VERB * _are("verb verb_suffix light")
    + SYMBOL * _are("symbol joiner opener closer")
)


def forced_starts(analysis: Analysis) -> np.ndarray:
    """Say which words open a bunsetsu whatever they are: the first of a sentence, and any after a space."""
    words = analysis.words
    forced = np.append(words.start != np.roll(words.end, 1), True)
    forced[words.bounds] = True
    return forced[:-1]


def noun_phrases(analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
    """Return each noun phrase's first and last word."""
    return chunk_phrases(CLASS[analysis.words.context], forced_starts(analysis), OPENS, ROLES)


@njit(nogil=True, cache=True)
def chunk_phrases(
    classes: np.ndarray, forced: np.ndarray, opens: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each noun phrase's first and last word, given each word's class and whether it is `forced` to open."""
    count = len(classes)
    firsts = np.empty(count, np.int32)
    lasts = np.empty(count, np.int32)
    found = 0
    first = last_noun = -1
    roles_seen = 0
    for at in range(count + 1):
        if at == count or forced[at] or (at > 0 and opens[classes[at - 1], classes[at]]):
            if last_noun >= 0 and not roles_seen & VERB:
                firsts[found] = first
                lasts[found] = last_noun
                found += 1
            first = last_noun = -1
            roles_seen = 0
        if at < count:
            role = roles[classes[at]]
            roles_seen |= role
            if first < 0 and not role & SYMBOL:
                first = at
            if role & NOUN:
                last_noun = at
    return firsts[:found], lasts[:found]


def chunk_phrases_reference(
    classes: np.ndarray, forced: np.ndarray, opens: np.ndarray, roles: np.ndarray
) -> list[tuple[int, int]]:
    """Do the same as `chunk_phrases`, plainly."""
    starts = [at for at in range(len(classes)) if not at or forced[at] or opens[classes[at - 1], classes[at]]]
    phrases = []
    for start, end in pairwise([*starts, len(classes)]):
        role = {at: roles[classes[at]] for at in range(start, end)}
        nouns = [at for at in role if role[at] & NOUN]
        if nouns and not any(found & VERB for found in role.values()):
            phrases.append((min(at for at in role if not role[at] & SYMBOL), nouns[-1]))
    return phrases

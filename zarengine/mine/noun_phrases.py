"""The noun phrases of PZERO. The paper takes bunsetsu from CaboCha; here they follow from UniDic's parts of speech."""

import numpy as np

from zarengine.mine.chunking import NOUN, SYMBOL, VERB, chunk_phrases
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
"""By context id."""


def _are(names: str) -> np.ndarray:
    return np.isin(_NAMES, names.split())


def _bunsetsu_starts() -> np.ndarray:
    opens = np.tile(~_are("function copula symbol joiner closer suffix quality_suffix verb_suffix"), (len(_NAMES), 1))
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

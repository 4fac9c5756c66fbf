"""The dictionary form and the part of speech of a predicate, for tables. Results hold neither."""

from functools import cache, lru_cache
from typing import NamedTuple

from fugashi import GenericTagger

from zarengine.text.markup import read_prose
from zarengine.text.words import DICTIONARY

# UniDic's fields. A word that it does not know has only the first six.
_POS, _BASE_FORM = 0, 10
_INFLECTING = {"動詞": "verb", "形容詞": "adjective"}
_SUFFIXES = {"動詞的": "verb", "形容詞的": "adjective"}
_LIGHT_VERBS = ("する", "できる", "出来る", "いたす", "致す", "なさる")


class Lemma(NamedTuple):
    """How a dictionary lists a predicate."""

    form: str
    pos: str
    """verb, adjective or noun."""


@cache
def _tagger() -> GenericTagger:
    return GenericTagger(DICTIONARY)


@lru_cache(1 << 16)
def lemma_of(predicate: str, before: str, after: str) -> Lemma:
    """Return 使用する for 使用した, and 静か for 静かだ. A character on each side helps MeCab to cut it."""
    predicate = read_prose(predicate).words(0, len(predicate))
    before = before if "ぁ" <= before <= "ゖ" or before == "、" else ""
    stem = ""
    pos = "noun"
    end = -len(before)
    for word in _tagger()(before + predicate + after.replace("\0", "")):
        start = end + len(word.white_space)
        end = start + len(word.surface)
        kind = word.feature[_POS]
        if end <= 0:
            continue
        if start >= len(predicate) or (stem and kind in ("助詞", "助動詞")):
            break
        base = word.feature[_BASE_FORM] if len(word.feature) > _BASE_FORM else word.surface
        inflecting = _INFLECTING.get(kind) or _SUFFIXES.get(word.feature[_POS + 1])
        if inflecting and start >= 0:
            return Lemma(stem + ("する" if stem and base in _LIGHT_VERBS else base), inflecting)
        pos = "adjective" if kind == "形状詞" or word.feature[_POS + 1] == "形状詞的" else "noun"
        stem = predicate[:end]
    return Lemma(stem or predicate, pos)

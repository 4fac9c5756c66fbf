"""Whether a doubtful mark ends a Japanese sentence.

Two questions decide: whether the words before the mark can close a sentence, and whether those after it carry on, as
the particle does in けいおん!を買った. Each of the `RULES` is given the sentence so far, the mark, and a few characters
after it, and returns true for an end.
"""

import re

from zarengine.text.symbols import BULLET, FEELING, PICTURE
from zarengine.text.tags import form, pos, word
from zarengine.text.words import words_of

NEARBY = 8
"""The characters, on one side of a mark or a line end, that MeCab is shown."""

# What follows a mark may take up a whole clause, as in 行く?と聞いた, or only a noun, as in けいおん!の新刊.
_AFTER_TO_IN_A_WORD = "ても|っても|ころ|にかく|もかく|うとう|たん|りあえず|っさ|つぜん|んでも|くに|き[にどは]|もあれ"
_QUOTATIVE = f"と(?!{_AFTER_TO_IN_A_WORD})|って(?!いうか|か)|っと|な[どぞ]|を"
_NOUN_PARTICLES = ("の", "が", "は", "に", "へ", "も", "で", "や", "から", "まで", "より")
# These look like particles, but open a new sentence.
_CONNECTIVE = re.compile(
    "で[もはし]|ですが|とは[い言]え|という(?:のも|のは|か|より|わけで|ことで[^すし]|ことは)|と(?:すれば|すると|なると|同時に|ともに)"
    "|にもかかわらず|にしても|[がでも]、"
)
# These are added to a sentence that trailed off.
_AFTERTHOUGHT = re.compile(
    "けど|けれど|のに|ので|かも|かな(?![りしでら])|はず[だで。]|ような|(?:よね|[ねよ]|です|だ)(?![ぁ-ん])"
)
# What carries a sentence on after ! or ?, after a quotation, and even after 。.
_TAKES_CLAUSE = re.compile(f"[、,]|{_QUOTATIVE}|みたいな")
_TAKES_QUOTATION = re.compile(f"[、,]|{_QUOTATIVE}|なんて|みたい|です|でした|だ(?:った|[。とっ])")
_TAKES_FULL_STOP = re.compile("と(?![い言]っても)(?:[^ぁ-ん、,]|い[うっいわえ]|おも|の)|って(?!いうか|か)|など|を")

_ABBREVIATION = re.compile(
    r"(?<![a-z])(?:[a-z]{1,2}|inc|corp|ltd|bros|etc|vol|ver|fig|feat|mrs|prof|dept|univ|approx)\Z", re.I | re.A
)
# Yahoo!ニュース, or 妹はラブライブ!サンシャイン.
_NAME_WITH_STOP = re.compile(r"[A-Za-z][a-z]{2}!(?:[^\W\dぁ-ん]| [A-Z]{2})|[がはをのに][ァ-ー]{3,}![ァ-ヶ]")
_NUMBER_IN_PROSE = re.compile(r"[ぁ-ん][0-9][0-9.,]+\Z")  # and not the label of a list item
_POLITE_END = re.compile(
    r"(?:[でま]す|でした|ました|ません|ましょう|でしょう|ください|[ただるい](?=[ねよ]))[ねよかわ]*\Z"
)

_INFLECTED = pos("動詞", "形容詞", "助動詞", "接尾辞") & form("終止形", "連体形", "命令形", "意志推量形")
_FINAL = (_INFLECTED & ~(word("だ") & form("連体形"))) | pos("助詞-終助詞", "形状詞-一般")
"""By context id: the words with which a whole sentence ends."""
_OPEN = pos("助詞-格助詞", "助詞-係助詞", "連体詞", "接頭辞", "接続詞", "補助記号-読点", "補助記号-括弧開")
"""By context id: the words after which more must come."""


def _last_word(before: str) -> int:
    """Return the context id of a text's last word. With no word that is 0, which has no part of speech."""
    words = words_of(before[-NEARBY:])
    return words[-1].context if words else 0


def is_complete(before: str) -> bool:
    """Say whether a text ends as a whole sentence does: in a predicate's final form, or a particle such as ね."""
    return bool(_FINAL[_last_word(before)])


def is_politely_complete(before: str) -> bool:
    """Say whether a text ends in a form, such as ました or だよ, that cannot modify a following noun."""
    return _POLITE_END.search(before[-NEARBY:]) is not None


def takes_up_quotation(after: str) -> bool:
    """Say whether the text after a quotation belongs to the same sentence, as と言った does."""
    after = after.lstrip()
    return _TAKES_QUOTATION.match(after) is not None or _opens_with_particle(after)


def _opens_with_particle(after: str) -> bool:
    """Say whether a text opens with a particle that follows nouns, and not with a word such as もう or でも."""
    if not after.startswith(_NOUN_PARTICLES) or _CONNECTIVE.match(after):
        return False
    return after not in _NOUN_PARTICLES and words_of(after)[0].surface in _NOUN_PARTICLES


def _carries_on(before: str, after: str) -> bool:
    """Say whether the text after a mark opens with a comma or a particle, which belongs to the text before it."""
    after = after.lstrip()
    if _TAKES_CLAUSE.match(after):
        is_inside_a_word = after[0] == "と" and words_of(after)[0].surface not in ("と", "とか")
        return not is_inside_a_word and not _CONNECTIVE.match(after)
    if not _opens_with_particle(after):
        return False
    # Advertising makes nouns of whole clauses, as in 楽しい!が見つかる.
    return bool(re.match("[がのは][^ぁ-ん]", after)) or not is_complete(before)


def _stop_ends(before: str, mark: str, after: str) -> bool:
    """Judge 。, !, ? or a dot, which may also lie inside a name, a number or a URL."""
    if "。" in mark:
        if _TAKES_FULL_STOP.match(after):
            return _CONNECTIVE.match(after) is not None
        return not _opens_with_particle(after) or is_complete(before)
    if _carries_on(before, after) or (mark == "?" and after.startswith("なんて")):
        return False
    if mark[0] == "." and not {"!", "?"}.intersection(mark):
        return _dot_ends(before, mark[1:] + after)
    is_in_url = before[-1:].isascii() and re.match("[!?][A-Za-z0-9=&#/]", mark + after)
    name = _NAME_WITH_STOP.search(before[-NEARBY:].rpartition("!")[2] + mark + after[:3])
    return not is_in_url and not name


def _dot_ends(before: str, after: str) -> bool:
    """Judge a dot, which papers use for 。."""
    if not before or before[-1].isdecimal():
        return _NUMBER_IN_PROSE.search(before[-2 * NEARBY :]) is not None and not after.lstrip()[:1].isascii()
    if not before[-1].isascii() or before[-1] in ')]%"':
        is_label = len(before) == 1  # ア. or Ⅱ.
        return not is_label and not re.match("[a-z]", after)
    if not before[-1].isalpha() or _ABBREVIATION.search(before[-NEARBY:]):
        return False
    return not after.lstrip()[:1].isascii() or re.match(" [A-Z]", after) is not None


def _quotation_ends(before: str, mark: str, after: str) -> bool:
    """Judge brackets that close with a stop: a sentence in 「もう寝る。」, but a title in 映画『君の名は。』公開."""
    quoted = mark.rstrip(f"。!?.{FEELING}{PICTURE} ")
    words = quoted[1:-1].rstrip("。!?.")
    if quoted != mark:
        return not _carries_on(words, after)
    if takes_up_quotation(after):
        return False
    if mark[0] not in '「『“”"‘':
        return not before and is_complete(words)
    is_speech = mark[0] == "「" and (not before or before.endswith(("、", ",", ":")) or after.startswith("「"))
    return is_speech or is_complete(words)


def _feeling_ends(before: str, mark: str, after: str) -> bool:
    """Judge an emoji, a face or laughter, which ends whatever is not plainly unfinished."""
    if not before.strip(f"{FEELING}{PICTURE} ") or _goes_on(before, after):
        return False
    return not _OPEN[_last_word(before)] or mark[-1] in "。!?"


def _trailing_ends(before: str, mark: str, after: str) -> bool:
    """Judge an ellipsis or a picture, which ends only a complete sentence."""
    return len(before) > 2 and is_complete(before) and not _goes_on(before, after)


def _pause_ends(before: str, mark: str, after: str) -> bool:
    """Judge a space or 〜, which subtitles and chat put between sentences, and also between phrases."""
    if len(before) < 4 or " " in before[-4:] or _goes_on(before, after):
        return False
    if is_politely_complete(before):
        return True
    # A plain form such as 買った may modify a noun that follows.
    opening = words_of(after) if mark == " " and " " not in before[-NEARBY:] else []
    return bool(opening and pos("接続詞", "連体詞", "感動詞", "副詞")[opening[0].context]) and is_complete(before)


def _item_ends(before: str, mark: str, after: str) -> bool:
    """Judge the place before a bullet, in a list that is written on one line."""
    return before.startswith(BULLET) and is_complete(before)


def _goes_on(before: str, after: str) -> bool:
    """Say whether a sentence goes on after a mark that is weaker than a stop, as in 買った…けど."""
    return bool(_AFTERTHOUGHT.match(after.lstrip())) or _carries_on(before, after)


RULES = {
    "stop": _stop_ends,
    "quotation": _quotation_ends,
    "feeling": _feeling_ends,
    "trailing": _trailing_ends,
    "pause": _pause_ends,
    "item": _item_ends,
}

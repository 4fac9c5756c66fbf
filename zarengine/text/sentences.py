"""Where the sentences of Japanese text end. The text is folded, and its symbols are reduced.

A regular expression runs over plain text and quotations, up to the next mark that may end a sentence. Most marks are
certain. For the others two questions decide: whether the words before the mark can close a sentence, and whether those
after it carry on, as the particle does in けいおん!を買った.
"""

import re
from collections.abc import Iterator

from zarengine.text.symbols import BULLET, FEELING, PICTURE
from zarengine.text.tags import form, pos, word
from zarengine.text.words import words_of

LONGEST = 500
"""Characters. A longer sentence is cut, at a stop, a comma or a space if it has one, to bound MeCab's work."""
_NEARBY = 8  # characters on one side of a mark that MeCab is shown

QUOTATION_MARKS = ("「」", "『』", "“”", "””", '""')
_BRACKETS = (*QUOTATION_MARKS, "‘’", "()", "[]", "【】", "《》", "〈〉", "〔〕")
_OPENERS = re.escape("".join(opener for opener, _ in _BRACKETS))
_CLOSERS = re.escape("".join(closer for opener, closer in _BRACKETS if opener != '"'))


def enclosed(brackets: tuple[str, ...], barred: str = r"\n") -> str:
    """Return a pattern for text in brackets that close soon enough. It may hold others of its kind, one level deep."""
    patterns = []
    for pair in brackets:
        opener, closer = map(re.escape, pair)
        inside = f"[^{opener}{closer}{barred}]"
        if opener == closer:  # not the inches of 27", nor a quotation's own end
            patterns.append(f"{opener}(?<![0-9A-Za-z]{opener}){inside}{{1,300}}+{closer}")
        else:
            patterns.append(f"{opener}(?:{inside}{{1,300}}+|{opener}{inside}{{0,300}}+{closer}){{0,5}}+{closer}")
    return "|".join(patterns)


# What follows a mark may take up a whole clause, as in 行く?と聞いた, or only a noun, as in けいおん!の新刊.
_WORDS_IN_TO = "ても|っても|ころ|にかく|もかく|うとう|たん|りあえず|っさ|つぜん|んでも|くに|き[にどは]|もあれ"
_QUOTATIVE = f"と(?!{_WORDS_IN_TO})|って(?!いうか|か)|っと|な[どぞ]|を"
_NOUN_PARTICLES = ("の", "が", "は", "に", "へ", "も", "で", "や", "から", "まで", "より")
_CONNECTIVE = re.compile(
    "で[もはし]|ですが|とは[い言]え|という(?:のも|のは|か|より|わけで|ことで[^すし]|ことは)|と(?:すれば|すると|なると|同時に|ともに)"
    "|にもかかわらず|にしても|[がでも]、"
)
_AFTERTHOUGHT = re.compile(
    "けど|けれど|のに|ので|かも|かな(?![りしでら])|はず[だで。]|ような|(?:よね|[ねよ]|です|だ)(?![ぁ-ん])"
)
_TAKES_CLAUSE = re.compile(f"[、,]|{_QUOTATIVE}|みたいな")
_TAKES_QUOTATION = re.compile(f"[、,]|{_QUOTATIVE}|なんて|みたい|です|でした|だ(?:った|[。とっ])")
_TAKES_FULL_STOP = re.compile("と(?![い言]っても)(?:[^ぁ-ん、,]|い[うっいわえ]|おも|の)|って(?!いうか|か)|など|を")

# After a stop, these still belong to its sentence. A star or [3] may open a list item, unless the line ends there.
_ORNAMENT = rf'(?: ?{FEELING}|(?:[ …〜~"{PICTURE}]|\[[0-9]{{1,3}}\])++(?<! )(?=[\n{FEELING}]|\Z))'
_TAIL = rf"(?:[。!?.{_CLOSERS}]|{_ORNAMENT})*+"
_ENCLOSED = enclosed(_BRACKETS)
_PLAIN = (
    rf"[^\n。!?.…〜~ {FEELING}{PICTURE}{BULLET}{_OPENERS}]++",
    rf"(?:{_ENCLOSED})(?<![。!?.].)",  # brackets hide the marks inside them, but for a last one
    rf"[ 〜~{BULLET}](?<![ぁ-ん].)(?!\Z)",
)
_CERTAIN_ENDS = (
    rf"。{_TAIL}(?![とっなをのがはにへもでや])",
    r"(?<=[たすだる])。(?=[のがはにへもでや])",
    r"[!?]*+(?=\n| ?\Z)",
)
_DOUBTFUL_MARKS = (
    rf"(?P<quotation>(?:{_ENCLOSED}){_TAIL})",
    rf"(?P<trailing>(?:[…{PICTURE}]|\.\.)[….{PICTURE}]*+(?![。!?{FEELING}]))",
    rf"(?P<stop>[。!?.]{_TAIL})",
    rf"(?P<feeling>{FEELING}[…〜~]*+{_TAIL})",
    rf"(?P<pause>(?: |[〜~]++)(?![。!?…{FEELING}{PICTURE}]))",
    rf"(?P<item>(?={BULLET}))",
    rf"(?P<other>[….{PICTURE}]++|[〜~]++|.)",
)
_UP_TO_A_MARK = re.compile(
    rf"[ \n]*+(?P<plain>(?:{'|'.join(_PLAIN)})*+)(?:{'|'.join(_CERTAIN_ENDS + _DOUBTFUL_MARKS)})"
)

_ABBREVIATION = re.compile(
    r"(?<![a-z])(?:[a-z]{1,2}|inc|corp|ltd|bros|etc|vol|ver|fig|feat|mrs|prof|dept|univ|approx)\Z", re.I | re.A
)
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


def find_sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the sentences in `text[start:end]`, where every line end is a boundary."""
    first = None
    for match in _UP_TO_A_MARK.finditer(text, start, end):
        if first is None:
            first = match.start("plain")
        last = match.end()
        if match.lastgroup != "plain":
            if not _ends_sentence(match, first):
                continue
            last -= text[last - 1] == " "
        if last - first > LONGEST:
            yield from _cut_up(text, first, last)
        elif first < last:
            yield first, last
        first = None


def _ends_sentence(match: re.Match[str], first: int) -> bool:
    """Say whether a doubtful mark ends the sentence that starts at `first`."""
    text = match.string
    start, end = match.end("plain"), match.end()
    after = text[end : min(end + _NEARBY, match.endpos)].partition("\n")[0]
    if after in ("", " "):
        return True
    rule = _RULES.get(match.lastgroup or "")
    return rule is not None and rule(text[max(first, start - LONGEST) : start], text[start:end], after)


def _cut_up(text: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Yield the pieces of a sentence that is too long."""
    while last - first > LONGEST:
        earliest, latest = first + LONGEST // 2, first + LONGEST
        pause = text.rfind("。", earliest, latest - 1)
        if pause < 0:
            pause = max(text.rfind(mark, earliest, latest) for mark in "、, ")
        elif text[pause + 1] in "」』)":
            pause += 1
        cut = pause + 1 if pause >= 0 else latest
        yield first, cut - (text[cut - 1] == " ")
        first = cut + (text[cut] == " ")
    yield first, last


def _last_word(before: str) -> int:
    """Return the context id of a text's last word. With no word that is 0, which has no part of speech."""
    words = words_of(before[-_NEARBY:])
    return words[-1].context if words else 0


def is_complete(before: str) -> bool:
    """Say whether a text ends as a whole sentence does: in a predicate's final form, or a particle such as ね."""
    return bool(_FINAL[_last_word(before)])


def is_politely_complete(before: str) -> bool:
    """Say whether a text ends in a form, such as ました or だよ, that cannot modify a following noun."""
    return _POLITE_END.search(before[-_NEARBY:]) is not None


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
    name = _NAME_WITH_STOP.search(before[-_NEARBY:].rpartition("!")[2] + mark + after[:3])
    return not is_in_url and not name


def _dot_ends(before: str, after: str) -> bool:
    """Judge a dot, which papers use for 。."""
    if not before or before[-1].isdecimal():
        return _NUMBER_IN_PROSE.search(before[-2 * _NEARBY :]) is not None and not after.lstrip()[:1].isascii()
    if not before[-1].isascii() or before[-1] in ')]%"':
        is_label = len(before) == 1  # ア. or Ⅱ.
        return not is_label and not re.match("[a-z]", after)
    if not before[-1].isalpha() or _ABBREVIATION.search(before[-_NEARBY:]):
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
    opening = words_of(after) if mark == " " and " " not in before[-_NEARBY:] else []
    return bool(opening and pos("接続詞", "連体詞", "感動詞", "副詞")[opening[0].context]) and is_complete(before)


def _item_ends(before: str, mark: str, after: str) -> bool:
    """Judge the place before a bullet, in a list that is written on one line."""
    return before.startswith(BULLET) and is_complete(before)


def _goes_on(before: str, after: str) -> bool:
    """Say whether a sentence goes on after a mark that is weaker than a stop, as in 買った…けど."""
    return bool(_AFTERTHOUGHT.match(after.lstrip())) or _carries_on(before, after)


_RULES = {
    "stop": _stop_ends,
    "quotation": _quotation_ends,
    "feeling": _feeling_ends,
    "trailing": _trailing_ends,
    "pause": _pause_ends,
    "item": _item_ends,
}

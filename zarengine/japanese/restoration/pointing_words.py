"""Names for Japanese words that point back: 彼, 同社, 同年, その寺. A name is given only if it is of the right type."""

import re
from collections.abc import Iterator

from zarengine.japanese.restoration import grammar as words
from zarengine.japanese.restoration.antecedents import Antecedents, tells_who, tidy
from zarengine.japanese.restoration.grammar import Grammar
from zarengine.schema.edits import Naming

LEAST_LINK = 0.7
"""The least score of the link from a pronoun to its cluster."""
_REACH = 600  # characters, within which 同社 or 同年 finds what it repeats

_KINDS = "社氏県市町村区郡州島国藩寺院校駅線党省庁署局会賞法紙誌書館店軍隊団城宮家園"
_POINTING = re.compile(
    r"(?P<person>彼女|彼|かれ)(?![ら等方岸此氏処奴是]|たち|達|の[地国])"
    r"|(?P<people>彼[ら等]|彼女(?:たち|達|ら))"
    r"|同(?P<date>年度?|月|日)(?![代齢輩生配経本])"
    rf"|同(?P<kind>大学|容疑者|被告|[{_KINDS}])"
    r"|[こそ]の(?=[一-鿿ァ-ヺ])(?![年月日時頃間後他中])"
)
_NUMBER = "[0-9０-９]{1,4}|[〇一二三四五六七八九十]{1,4}"
_DURATION = "(?![間後前目生半代余近分来]|ぶり|以上|ほど|程|連続|にわた|を?経)"
_DATES = {
    "年": re.compile(
        rf"(?:[0-9０-９]{{3,4}}|(?<![0-9０-９一-鿿])[一-鿿]{{2}}(?:{_NUMBER}|元))年{_DURATION}|[翌昨今前去来]年"
    ),
    "年度": re.compile(
        rf"(?:[0-9０-９]{{4}}|(?<![0-9０-９一-鿿])[一-鿿]{{2}}(?:{_NUMBER}|元))年度?{_DURATION}|[翌昨今前去来]年"
    ),
    "月": re.compile(rf"閏?(?:{_NUMBER})月|[翌先今前来]月"),
    "日": re.compile(rf"(?:(?:{_NUMBER})月)?(?:{_NUMBER})日{_DURATION}|[翌昨今前明]日"),
}
_RELATIVE = tuple("翌昨今前去来先明")
_TITLE = re.compile(
    "(?:氏|さん|君|様|先生|天皇|親王|上皇|法皇|皇子|皇后|女王|王|帝|卿|公|姫|夫人|博士|教授|大統領|首相|大臣|社長|監督|選手|容疑者|被告)$"
)
_COMPANY = re.compile(
    "(?:社|電機|電器|電気|電子|電力|食品|工業|産業|興業|鉄道|電鉄|交通|バス|航空|銀行|証券|保険|生命|商事|物産|製作所|自動車|製薬|製菓"
    "|建設|化学|重工|製鉄|ガス|運輸|不動産|百貨店|ホールディングス|グループ)$|^(?:JR|ＪＲ|NTT|株式会社)"
)
_NO_COMPANY = re.compile(
    "(?:新聞|通信|新報|日報|スポーツ|ニュース|警察?|署|省|庁|[都道府県市町村区国]|局|裁|党|政府|委員会|大学|本社|支社|[子親]会社)$"
)
_REPORTS = re.compile(r"(?:など|等)?(?:によ[るれり]|の(?:報道|取材|調べ)|が(?:報じ|伝え))")


def name_pointing_words(grammar: Grammar, antecedents: Antecedents) -> Iterator[Naming]:
    """Yield a name for each word of a document that points back, where one is sure."""
    named: set[tuple[int, str]] = set()
    for match in _POINTING.finditer(grammar.text):
        start, end = match.span()
        first = grammar.first(start)
        if match.lastgroup is None:
            end = grammar.end[_last_noun(grammar, first + 1)]
        last = grammar.last(end)
        is_whole = grammar.start[first] == start and grammar.end[last] == end
        name = _name(match, end, grammar, antecedents) if is_whole else ""
        if not tells_who(name):
            continue
        sentence_start, sentence_end = grammar.sentence(start)
        is_repeated = (sentence_start, name) in named or name in tidy(grammar.text[sentence_start:sentence_end])
        following = grammar.flags[last + 1 : last + 2]
        has_suffix = any(flags & (words.NOUN | words.STARTS) == words.NOUN for flags in following)  # as in 同市営
        fits_beside = not is_repeated and not has_suffix
        if fits_beside:
            named.add((sentence_start, name))
        yield Naming(start, end, name, antecedents.link_score(end), fits_beside, name, end)


def _last_noun(grammar: Grammar, at: int) -> int:
    at = min(at, len(grammar.flags) - 1)
    while at + 1 < len(grammar.flags) and grammar.flags[at + 1] & words.NOUN and not grammar.opens_phrase(at + 1):
        at += 1
    return at


def _name(match: re.Match[str], end: int, grammar: Grammar, antecedents: Antecedents) -> str:
    if match["date"]:
        return _latest_date(grammar.text, match.start(), match["date"])
    linked = antecedents.linked_name(end, LEAST_LINK)
    if match["people"]:
        return antecedents.parts(end) or (linked if linked.endswith(("たち", "達", "ら")) else "")
    if match["person"] or match["kind"] == "氏":
        is_person = antecedents.is_named(end, linked, words.PERSONAL_NAME) or _TITLE.search(linked, 1)
        return linked if is_person else ""
    kind = match["kind"] or grammar.prose.words(match.end(), end)
    if not match["kind"]:
        is_fuller = linked.endswith(kind) and linked != kind and antecedents.is_named(end, linked, words.PROPER)
        return linked if is_fuller else ""
    if kind != "社" and linked.isascii() and linked:
        return linked  # an abbreviation does not show its kind
    return _latest_of_kind(grammar, match.start(), kind, linked)


def _latest_date(text: str, offset: int, unit: str) -> str:
    """Return the last year, month or day before an offset. There is none if that is only 翌年 or its like."""
    latest = None
    for date in _DATES[unit].finditer(text, max(offset - _REACH, 0), offset):
        is_gloss = latest is not None and text[latest.end() : date.start()] in ("（", "(")  # 安政4年（1857年）
        latest = latest if is_gloss else date
    return "" if latest is None or latest[0].startswith(_RELATIVE) else latest[0]


def _latest_of_kind(grammar: Grammar, offset: int, kind: str, linked: str) -> str:
    """Return what 同 and a `kind` repeat: the model's answer if it is of that kind, or else the last name that is."""
    last = grammar.last(offset)
    fitting = []
    while last >= 0 and grammar.end[last] > offset - _REACH:
        first = last
        if grammar.flags[last] & words.NOUN:
            first = grammar.compound_start(last)
            name = tidy(grammar.spelling(first, last))
            if not _REPORTS.match(grammar.text, grammar.end[last]):
                if kind == "社" and name and name in linked and not _NO_COMPANY.search(linked):
                    return linked
                fitting += _of_kind(name, kind)
        last = first - 1
    return next((name for name in fitting if name == linked), fitting[0] if fitting else "")


def _of_kind(name: str, kind: str) -> list[str]:
    """Return the part of a compound noun that names something of a kind, as 秋田県 does in 秋田県知事, if any does."""
    if name.startswith(("同", "各", "両", "他", "当")):
        return []
    if kind == "社":
        return [name] if len(name) > 3 and _COMPANY.search(name) and not _NO_COMPANY.search(name) else []
    end = name.find(kind, 1) + len(kind) if kind in "県市町村区郡州" else len(name)
    return [name[:end]] if end >= len(kind) + 2 and name[:end].endswith(kind) else []

"""Writes results in KNP format, with their links as the `<rel>` tags of KWJA and the Kyoto corpora."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import IO

import pyarrow as pa

from zarengine.interchange.analysed_rows import Analysed, Row, UniqueNames, analysed_rows, convert_pos, one_line
from zarengine.japanese.base_phrases import BasePhrase, Morpheme

_CASE_TAGS = {"ga": "ガ", "o": "ヲ", "ni": "ニ", "ga2": "ガ２"}
_REFERENTS = {
    "author": "著者",
    "reader": "読者",
    "someone": "不特定:人",
    "something": "不特定:物",
    "general": "不特定:人",
}
_JUMAN_POS = {
    "名詞": "名詞 6 普通名詞 1",
    "名詞-普通名詞-サ変可能": "名詞 6 サ変名詞 2",
    "名詞-普通名詞-サ変形状詞可能": "名詞 6 サ変名詞 2",
    "名詞-普通名詞-副詞可能": "名詞 6 時相名詞 10",
    "名詞-固有名詞": "名詞 6 固有名詞 3",
    "名詞-固有名詞-地名": "名詞 6 地名 4",
    "名詞-固有名詞-人名": "名詞 6 人名 5",
    "名詞-数詞": "名詞 6 数詞 7",
    "名詞-助動詞語幹": "助動詞 5 * 0",
    "代名詞": "名詞 6 普通名詞 1",
    "動詞": "動詞 2 * 0",
    "形容詞": "形容詞 3 * 0",
    "形状詞": "形容詞 3 * 0",
    "形状詞-助動詞語幹": "助動詞 5 * 0",
    "助動詞": "助動詞 5 * 0",
    "副詞": "副詞 8 * 0",
    "助詞": "助詞 9 副助詞 2",
    "助詞-格助詞": "助詞 9 格助詞 1",
    "助詞-接続助詞": "助詞 9 接続助詞 3",
    "助詞-終助詞": "助詞 9 終助詞 4",
    "接続詞": "接続詞 10 * 0",
    "連体詞": "連体詞 11 * 0",
    "感動詞": "感動詞 12 * 0",
    "接頭辞": "接頭辞 13 名詞接頭辞 1",
    "接尾辞": "接尾辞 14 名詞性名詞接尾辞 2",
    "接尾辞-名詞的-助数詞": "接尾辞 14 名詞性名詞助数辞 3",
    "接尾辞-形容詞的": "接尾辞 14 形容詞性述語接尾辞 5",
    "接尾辞-形状詞的": "接尾辞 14 形容詞性名詞接尾辞 6",
    "接尾辞-動詞的": "接尾辞 14 動詞性接尾辞 7",
    "補助記号-句点": "特殊 1 句点 1",
    "補助記号-読点": "特殊 1 読点 2",
    "補助記号-括弧開": "特殊 1 括弧始 3",
    "補助記号-括弧閉": "特殊 1 括弧終 4",
    "空白": "特殊 1 空白 6",
    "": "特殊 1 記号 5",
}
"""The nearest of JUMAN's parts of speech to each of UniDic's, with its numbers."""
_LEADING_POS = ("接頭辞", "補助記号-括弧開")
_SPACES = {" ": "\\␣", "\t": "\\t", "\u3000": "\u3000"}
_TO_HIRAGANA = {code: code - ord("ァ") + ord("ぁ") for code in range(ord("ァ"), ord("ヶ") + 1)}
_OUTSIDE_IDS = re.compile(r"[^A-Za-z0-9_-]")
_OUTSIDE_TARGETS = re.compile(r'["<>\\\s]')


@dataclass(eq=False)
class _Phrase:
    """A base phrase of KNP, which unlike ours holds its content word's suffixes."""

    sentence_id: str
    index: int
    """In its sentence."""
    head: Morpheme
    continues_compound: bool
    morphemes: list[Morpheme]
    tags: list[str] = field(default_factory=list)
    parent: int | None = None
    """The index of the phrase that it depends on, where the result tells."""
    not_parents: set[int] = field(default_factory=set)
    is_predicate: bool = False


def write_knp(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write results as one KNP file, with an empty line after each document. A row without words is left out."""
    names = UniqueNames()
    for document in analysed_rows(batches, "KNP", wanted=lambda row: True):
        if document.sentences:
            name = names.take(_OUTSIDE_IDS.sub("_", document.row["id"]) or "_")
            stream.writelines(f"{line}\n".encode() for line in _document_lines(document, name))


def _document_lines(document: Analysed, name: str) -> Iterator[str]:
    row = document.row
    by_head = {phrase.head: phrase for phrase in document.phrases}
    sentences = [
        _base_phrases(morphemes, by_head, f"{name}-{number}") for number, morphemes in enumerate(document.sentences, 1)
    ]
    _Linker(row["text"], [phrase for phrases in sentences for phrase in phrases]).link(row)
    remark = "" if name == row["id"] else f" ID:{one_line(row['id'])}"
    for phrases in sentences:
        yield f"# S-ID:{phrases[0].sentence_id} zarengine{remark}"
        yield from _sentence_lines(phrases, row["text"])
        yield "EOS"
    yield ""


def _base_phrases(morphemes: Sequence[Morpheme], by_head: dict[int, BasePhrase], sentence_id: str) -> list[_Phrase]:
    """Cut a sentence before each content word, or before the prefixes and brackets that lead up to it."""
    heads = [at for at, word in enumerate(morphemes) if word.start in by_head and not word.pos.startswith("接尾辞")]
    if not heads:
        return [_Phrase(sentence_id, 0, morphemes[0], False, list(morphemes))]
    starts = [0]
    for start in heads[1:]:
        while morphemes[start - 1].pos.startswith(_LEADING_POS):
            start -= 1
        starts.append(start)
    phrases = []
    for index, (head, (start, end)) in enumerate(zip(heads, pairwise([*starts, len(morphemes)]), strict=True)):
        continues_compound = index > 0 and by_head[morphemes[head].start].start < morphemes[start].start
        phrases.append(_Phrase(sentence_id, index, morphemes[head], continues_compound, list(morphemes[start:end])))
    return phrases


class _Linker:
    """Gives a document's phrases their tags, and the dependencies that its result implies."""

    def __init__(self, text: str, phrases: Sequence[_Phrase]) -> None:
        self.text = text
        self.phrases = phrases
        self.starts = [phrase.morphemes[0].start for phrase in phrases]

    def link(self, row: Row) -> None:
        for predicate in row["predicates"]:
            source = self._phrase_of(predicate)
            source.is_predicate = True
            if predicate.get("head") is not None:
                self._depend(source, self.phrases[max(bisect_right(self.starts, predicate["head"]) - 1, 0)])
            for argument in predicate["arguments"]:
                self._tag(source, _CASE_TAGS[argument["case"]], argument)
                if argument["kind"] == "overt":
                    self._depend(source, self._phrase_of(argument))
                elif argument["kind"] == "intra":
                    earlier, later = sorted((source, self._phrase_of(argument)), key=lambda phrase: phrase.index)
                    earlier.not_parents.add(later.index)
        for bridge in row["bridges"]:
            self._tag(self._phrase_of(bridge["anaphor"]), "ノ", bridge["antecedent"])
        for cluster in row["clusters"]:
            mentions = sorted(cluster["mentions"], key=lambda mention: mention["end"])
            if cluster["referent"]:
                self._tag(self._phrase_of(mentions[0]), "=", cluster)
            for earlier_mention, mention in pairwise(mentions):
                self._tag(self._phrase_of(mention), "=", earlier_mention)

    def _phrase_of(self, span: Row) -> _Phrase:
        """Return the phrase that holds a span's last character, as `zarengine evaluate` takes it."""
        return self.phrases[max(bisect_left(self.starts, span["end"]) - 1, 0)]

    @staticmethod
    def _depend(one: _Phrase, other: _Phrase) -> None:
        """Note a dependency between two phrases. In Japanese it is the earlier that depends on the later."""
        if one.sentence_id == other.sentence_id and one is not other:
            earlier, later = sorted((one, other), key=lambda phrase: phrase.index)
            earlier.parent = later.index

    def _tag(self, source: _Phrase, relation: str, target: Row) -> None:
        opening = f'<rel type="{relation}"'
        if relation != "=" and any(tag.startswith(opening) for tag in source.tags):
            opening += ' mode="AND"'
        if target.get("referent"):
            source.tags.append(f'{opening} target="{_REFERENTS[target["referent"]]}"/>')
            return
        phrase = self._phrase_of(target)
        if phrase is not source:
            word = _OUTSIDE_TARGETS.sub("", self.text[phrase.head.start : phrase.head.end]) or "_"
            source.tags.append(f'{opening} target="{word}" sid="{phrase.sentence_id}" id="{phrase.index}"/>')


def _sentence_lines(phrases: Sequence[_Phrase], text: str) -> Iterator[str]:
    """Yield a sentence's lines. A compound's base phrases make one bunsetsu, the unit that a * line opens."""
    bunsetsu = list(accumulate((not phrase.continues_compound for phrase in phrases[1:]), initial=0))
    done = phrases[0].morphemes[0].start
    for _, group in groupby(phrases, lambda phrase: bunsetsu[phrase.index]):
        members = list(group)
        parent = _parent(members[-1], len(phrases))
        yield f"* {bunsetsu[parent] if parent >= 0 else -1}D"
        for phrase in members:
            yield f"+ {_parent(phrase, len(phrases))}D {''.join(phrase.tags)}{_category(phrase)}".rstrip()
            for morpheme in phrase.morphemes:
                for space in filter(_SPACES.__contains__, text[done : morpheme.start]):
                    yield _morpheme_line(_SPACES[space], Morpheme(0, 0, "空白", None, None))
                line = _morpheme_line("".join(text[morpheme.start : morpheme.end].split()), morpheme)
                yield f"{line} <基本句-主辞>" if morpheme is phrase.head else line
                done = morpheme.end


def _parent(phrase: _Phrase, count: int) -> int:
    """Return the index of a phrase's parent, or -1 for the last phrase of a sentence.

    Where the result does not tell, it is the next phrase. One that the result links to it only by an omitted argument
    is passed over, since readers would take that argument for a stated one.
    """
    if phrase.index == count - 1:
        return -1
    if phrase.parent is not None:
        return phrase.parent
    return next((index for index in range(phrase.index + 1, count) if index not in phrase.not_parents), count - 1)


def _category(phrase: _Phrase) -> str:
    """Return the features by which KNP tells predicates from nouns."""
    pos = phrase.head.pos
    if pos.startswith("動詞"):
        return "<用言:動>"
    if pos.startswith(("形容詞", "形状詞")):
        return "<用言:形>"
    if not pos.startswith(("名詞", "代名詞")):
        return ""
    following = next((word.pos for word in phrase.morphemes if word.start >= phrase.head.end), "")
    if following.startswith("動詞"):
        return "<用言:動>"
    if following == "助動詞":
        return "<用言:判><体言>"
    return "<体言><非用言格解析:動>" if phrase.is_predicate else "<体言>"


def _morpheme_line(surface: str, morpheme: Morpheme) -> str:
    """Return a line of Juman++. UniDic divides inflected words otherwise, so the fields of inflection stay empty."""
    reading = morpheme.reading.translate(_TO_HIRAGANA) if morpheme.reading else surface
    return f"{surface} {reading} {morpheme.base_form or surface} {convert_pos(morpheme.pos, _JUMAN_POS)} * 0 * 0 NIL"

"""The NAIST Text Corpus, one document a file, in CaboCha's format with the labels in a last column."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from zarengine.schema.gold import Answers, GoldDocument, Phrase
from zarengine.schema.relations import referent_target

RELATIONS = ["ga", "o", "ni", "head"]
_REFERENTS = {"exo1": "author", "exo2": "reader", "exog": "general"}
_BUNSETSU = re.compile(r"\* (\d+) (-?\d+)[A-Z]")
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_DATE = re.compile(r"95(\d\d)(\d\d|ED)")
_FUNCTION = (
    "助詞",
    "助動詞",
    "判定詞",
    "特殊",
    "記号",
    "接尾辞,動詞性",
    "接尾辞,形容詞性述語",
    "動詞,接尾",
    "動詞,非自立",
)


def split_of(name: str) -> str | None:
    """Return the standard split (Taira et al. 2008) of a file whose name starts like 950112 or 9509ED."""
    if not (date := _DATE.match(name)):
        return None
    if date[2] == "ED":  # editorials, by month
        return "train" if int(date[1]) <= 8 else "dev" if int(date[1]) == 9 else "test"
    return "train" if int(date[2]) <= 11 else "dev" if int(date[2]) <= 13 else "test"


@dataclass
class _Unit:
    """A content word with the function words after it."""

    start: int
    head_end: int
    sentence: int
    bunsetsu: tuple[int, int]
    head: tuple[int, int]
    entities: list[str]
    labels: dict[str, str] = field(default_factory=dict)


def parse_naist(lines: Iterable[str], name: str) -> GoldDocument:
    """Return one document. Raise ValueError if it is not in the format."""
    units: list[_Unit] = []
    pieces, words, offset, sentence, place, before = [], [], 0, 0, None, ""
    for line in lines:
        if line == "EOS":
            pieces.append("\n")
            offset, sentence, place = offset + 1, sentence + 1, None
        elif "\t" not in line and (found := _BUNSETSU.match(line)):
            place, before = ((sentence, int(found[1])), (sentence, int(found[2]))), ""
        elif "\t" in line and place:
            surface, tags, *rest = line.split("\t")
            groups = [dict(_ATTRIBUTE.findall(group)) for group in "".join(rest[-1:]).split("&&")]
            entities = [group["id"] for group in groups if "id" in group]
            predicates = [group for group in groups if group.get("type") == "pred"]
            # The corpus labels the する of 表明する, where we label 表明.
            light = bool(predicates) and tags.startswith("動詞") and ",サ変" in before and before.startswith("名詞")
            joins = not units[-1].entities and not units[-1].labels if light else False
            if not (joins or (before and tags.startswith(_FUNCTION) and not entities and not predicates)):
                units.append(_Unit(offset, offset + len(surface), sentence, *place, []))
            units[-1].entities += entities
            units[-1].labels |= predicates[0] if len(predicates) == 1 else {}
            pieces.append(surface)
            words.append([offset, offset + len(surface)])
            offset, before = offset + len(surface), tags
        elif line.strip() and not line.startswith("#"):
            raise ValueError(f"unexpected line {line}")
    if not units:
        raise ValueError("it has no words")
    return GoldDocument(name, "".join(pieces).removesuffix("\n"), _phrases(units), "naist", RELATIONS, words)


def _phrases(units: list[_Unit]) -> list[Phrase]:
    mentions, members = defaultdict(list), defaultdict(list)
    for index, unit in enumerate(units):
        members[unit.bunsetsu].append(index)
        for entity in unit.entities:
            mentions[entity].append(index)

    def arguments(unit: _Unit, label: str) -> list[int]:
        """Return the mentions outside the predicate's bunsetsu: linked ones first, then those of its sentence."""
        if label in _REFERENTS:
            return [referent_target(_REFERENTS[label])]

        def remoteness(index: int) -> tuple[bool, bool, bool, int]:
            other = units[index]
            linked = other.head == unit.bunsetsu or unit.head == other.bunsetsu
            return (
                not linked,
                other.sentence != unit.sentence,
                other.sentence > unit.sentence,
                abs(other.start - unit.start),
            )

        return sorted((index for index in mentions[label] if units[index].bunsetsu != unit.bunsetsu), key=remoteness)

    phrases = []
    for unit in units:
        targets = {case: arguments(unit, unit.labels[case]) for case in RELATIONS if case in unit.labels}
        answers = {case: Answers(found[:1], found) for case, found in targets.items() if found}
        if heads := members[unit.head]:
            answers["head"] = Answers(heads, heads)
        voice = unit.labels.get("alt", "active") if unit.labels else None
        phrases.append(Phrase(unit.start, unit.head_end, unit.sentence, answers, voice))
    return phrases

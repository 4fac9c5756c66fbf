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
_ATTRIBUTE = re.compile(r'\b(\w+)="([^"]*)"')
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
    date = _DATE.match(name)
    if not date:
        return None
    month, day = date.groups()
    # Editorials are split by their month, and articles by their day in January.
    number, last_of_train, last_of_dev = (int(month), 8, 9) if day == "ED" else (int(day), 11, 13)
    if number <= last_of_train:
        return "train"
    return "dev" if number <= last_of_dev else "test"


@dataclass
class _Unit:
    """A content word with the function words after it."""

    start: int
    head_end: int
    sentence: int
    bunsetsu: tuple[int, int]
    """Its sentence, and its bunsetsu's number in that."""
    head: tuple[int, int]
    """The same for the bunsetsu that it depends on."""
    entities: list[str]
    labels: dict[str, str] = field(default_factory=dict)


def parse_naist(lines: Iterable[str], name: str) -> GoldDocument:
    """Return one document. Raise ValueError if it is not in the format."""
    units: list[_Unit] = []
    pieces = []
    words = []
    offset = 0
    sentence = 0
    opening = None  # the line that opened the bunsetsu
    tags_before = ""  # of the last word in the bunsetsu
    for line in lines:
        if line == "EOS":
            pieces.append("\n")
            offset += 1
            sentence += 1
            opening = None
        elif "\t" not in line and _BUNSETSU.match(line):
            opening = _BUNSETSU.match(line)
            tags_before = ""
        elif "\t" in line and opening:
            surface, tags, *rest = line.split("\t")
            groups = [dict(_ATTRIBUTE.findall(group)) for group in "".join(rest[-1:]).split("&&")]
            entities = [group["id"] for group in groups if "id" in group]
            predicates = [group for group in groups if group.get("type") == "pred"]
            is_function_word = tags_before and tags.startswith(_FUNCTION) and not entities and not predicates
            if not is_function_word and not (predicates and _is_light_verb(tags, tags_before, units)):
                bunsetsu = (sentence, int(opening[1]))
                head = (sentence, int(opening[2]))
                units.append(_Unit(offset, offset + len(surface), sentence, bunsetsu, head, []))
            units[-1].entities += entities
            if len(predicates) == 1:
                units[-1].labels |= predicates[0]
            pieces.append(surface)
            words.append([offset, offset + len(surface)])
            offset += len(surface)
            tags_before = tags
        elif line.strip() and not line.startswith("#"):
            raise ValueError(f"unexpected line {line}")
    if not units:
        raise ValueError("it has no words")
    return GoldDocument(name, "".join(pieces).removesuffix("\n"), _phrases(units), "naist", RELATIONS, words)


def _is_light_verb(tags: str, tags_before: str, units: list[_Unit]) -> bool:
    """Say whether a word is the する of 表明する. The corpus labels it, where we label 表明 unless that has labels."""
    follows_verbal_noun = tags_before.startswith("名詞") and ",サ変" in tags_before
    return tags.startswith("動詞") and follows_verbal_noun and not units[-1].entities and not units[-1].labels


def _phrases(units: list[_Unit]) -> list[Phrase]:
    mentions = defaultdict(list)  # units by entity
    members = defaultdict(list)  # units by bunsetsu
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

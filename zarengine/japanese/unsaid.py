"""Whole documents that are labelled with what each sentence leaves unsaid. docs/formats.md describes the records.

A label says that a sentence lacks the subject or the object of one predicate, and who that is. The labels are complete
for that, and say nothing of overt arguments, of `ni`, or of earlier predicates that share the participant.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from zarengine.schema.gold import GoldDocument

SPEAKERS = ("I", "we", "you")
SOMEONE = "someone"
# These labels make the thing that is liked an object. The Kyoto scheme gives it が, and the one who likes it ga2.
_LIKING = ("好", "大好", "お好", "嫌", "大嫌", "欲し", "ほし", "苦手", "得意")


class Omission(NamedTuple):
    """A participant that a sentence does not mention."""

    sentence: int
    start: int
    """The predicate's first characters are `start:end`."""
    end: int
    case: str
    """ga or o."""
    who: str
    """An entity's key, one of the SPEAKERS, or SOMEONE."""
    quoted_as: str | None = None
    """Inside a quotation, how the one who is quoted would say it: I or you."""
    optional: bool = False

    @property
    def is_needed(self) -> bool:
        """Whether the sentence cannot stand alone without it."""
        return not self.optional and self.who != SOMEONE


@dataclass(frozen=True)
class UnsaidDocument(GoldDocument):
    """A document with these labels. It has no `phrases`, since it labels no relation completely."""

    genre: str | None = None
    sentences: list[list[int]] = field(default_factory=list)
    """Rows (start, end). A quotation is split into sentences too."""
    entities: dict[str, list[str]] = field(default_factory=dict)
    """The strings that name each entity."""
    omitted: list[Omission] = field(default_factory=list)
    unsure: list[int] = field(default_factory=list)
    """The sentences that are not labelled."""

    def is_liking(self, omission: Omission) -> bool:
        """Say whether a label's predicate is 好き, 欲しい or their like."""
        return self.text.startswith(_LIKING, omission.start)


def unsaid_from_row(row: Mapping[str, Any]) -> UnsaidDocument:
    """Return a labelled record as a document. Raise ValueError for a label that does not fit it."""
    turns = row.get("turns") or []
    text = row.get("text") or "\n".join(turn["text"] for turn in turns)
    document = UnsaidDocument(
        id=str(row["id"]),
        text=text,
        phrases=[],
        scheme="unsaid",
        relations=[],
        turns=turns,
        title=row.get("title"),
        genre=row.get("genre"),
        sentences=row["sentences"],
        entities=dict(row["entities"]),
        omitted=[Omission(**label) for label in row["omitted"]],
        unsure=row.get("unsure") or [],
    )
    for omission in document.omitted:
        if omission.case not in ("ga", "o"):
            raise ValueError(f"the case {omission.case!r} is neither ga nor o")
        if omission.who not in (*SPEAKERS, SOMEONE, *document.entities):
            raise ValueError(f"{omission.who!r} is no key of its entities, nor I, we, you or someone")
        if omission.quoted_as not in (None, *SPEAKERS):
            raise ValueError(f"quoted_as is {omission.quoted_as!r}, and not I, you or null")
        if not (0 <= omission.start < omission.end <= len(text) and 0 <= omission.sentence < len(document.sentences)):
            raise ValueError(f"the label at {omission.start}:{omission.end} lies outside the text")
    return document

"""One row of results as Python objects. `text[start:end]` is always a span's own text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Spoken:
    """Who says a span and when, in seconds, where the record has turns or words that tell."""

    speaker: str | None = None
    start_time: float | None = None
    end_time: float | None = None


@dataclass(frozen=True, slots=True)
class Span(Spoken):
    """Part of the text."""

    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Mention(Span):
    """A span in a cluster. Its `score` is that of its link to an earlier mention, or to the referent."""

    score: float | None


@dataclass(frozen=True, slots=True)
class Word:
    """A word of a spoken record, at an `offset` in the text. Its `start` and `end` are seconds."""

    text: str
    offset: int
    start: float | None
    end: float | None
    speaker: str | None
    accent: bool | None
    boundary: bool | None
    nuclear: bool | None
    pitch: list[int]


@dataclass(frozen=True, slots=True)
class Antecedent(Spoken):
    """Part of the text, or a `referent` outside it: author, reader, someone or something."""

    start: int | None
    end: int | None
    text: str | None
    referent: str | None


@dataclass(frozen=True, slots=True)
class Argument(Antecedent):
    """What fills a `case` (ga, o, ni or ga2). Its `kind` is overt, intra, inter or exophora."""

    case: str
    kind: str
    score: float
    entity: str | None = None
    """The name of what it stands for: 森川一郎 where its `text` is 彼."""
    person: str | None = None
    """I, we or you, as the one who speaks or is quoted would say it."""
    needed: float | None = None
    """The chance that the sentence needs it written out. Only the sentence's last predicate that has it tells."""


@dataclass(frozen=True, slots=True)
class Predicate(Span):
    """A verb, an adjective or a noun that has arguments."""

    arguments: list[Argument]
    clause_start: int | None = None
    """The offset at which the words that depend on it, directly or not, start."""
    head: int | None = None
    """The offset of the word that it depends on. A sentence's main predicate has none."""


@dataclass(frozen=True, slots=True)
class Bridge:
    """A noun and what it is of: 凶器 of 犯人."""

    anaphor: Span
    antecedent: Antecedent
    score: float


@dataclass(frozen=True, slots=True)
class Cluster:
    """The mentions of one entity."""

    mentions: list[Mention]
    referent: str | None
    speaker: str | None
    """Who an author or a reader is."""
    name: str | None = None
    """The fullest form that tells a reader who or what it is."""
    parts: list[Span] = field(default_factory=list)
    """The antecedents that a plural, such as "they", stands for together."""


@dataclass(frozen=True, slots=True)
class Insertion:
    """Words that were put at an `offset` of the original text, and are `start:end` of the restored one."""

    offset: int
    start: int
    end: int
    text: str
    case: str | None
    """None for a name that is written for a pronoun."""
    score: float | None
    predicate: int | None = None
    """The number of the predicate that it is for, from 0."""
    replaced: str | None = None
    """The pronoun whose place it took."""


class Restored(str):
    """A text with its omitted arguments written in."""

    insertions: list[Insertion]


def _predicate(found: dict[str, Any]) -> Predicate:
    fields = dict(found)
    fields["arguments"] = [Argument(**argument) for argument in found["arguments"]]
    return Predicate(**fields)


def _bridge(found: dict[str, Any]) -> Bridge:
    return Bridge(Span(**found["anaphor"]), Antecedent(**found["antecedent"]), found["score"])


def _cluster(found: dict[str, Any]) -> Cluster:
    fields = dict(found)
    fields["mentions"] = [Mention(**span) for span in found["mentions"]]
    fields["parts"] = [Span(**span) for span in found.get("parts") or ()]
    return Cluster(**fields)


class Document(Mapping[str, Any]):
    """What was found in one text. If it could not be resolved, `error` says why and the lists are empty.

    As a mapping it is the row of plain values, with the record's own fields.
    """

    def __init__(self, row: dict[str, Any], base_cases: bool = False) -> None:
        self._row = row
        self.base_cases = base_cases
        self.id: str = row["id"]
        self.language: str | None = row["language"]
        self.text: str | None = row["text"]
        self.error: str | None = row["error"]

    @cached_property
    def sentences(self) -> list[Span]:
        """The sentences, in order."""
        return [
            Span(**found, text=self._row["text"][found["start"] : found["end"]]) for found in self._row["sentences"]
        ]

    @cached_property
    def predicates(self) -> list[Predicate]:
        """The predicates, in order."""
        return [_predicate(found) for found in self._row["predicates"]]

    @cached_property
    def bridges(self) -> list[Bridge]:
        """The bridging references, in order."""
        return [_bridge(found) for found in self._row["bridges"]]

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The coreference clusters, which are disjoint."""
        return [_cluster(found) for found in self._row["clusters"]]

    @cached_property
    def words(self) -> list[Word]:
        """The words of a record that had words or audio."""
        return [Word(**word) for word in self._row["words"]]

    def restore(self, **options: Any) -> Restored:
        """Return the text with omitted participants and the names for pronouns written in.

        Keywords are the options of `zarengine restore`.
        It can write only what was found, so a threshold below the resolver's own adds nothing.
        """
        from zarengine.restore.writing import restore_rows
        from zarengine.schema.restore_options import RestoreOptions

        options.setdefault("base_cases", self.base_cases)
        (found,) = restore_rows([self._row], RestoreOptions(**options))
        restored = Restored(found.text or "")
        restored.insertions = [Insertion(**insertion) for insertion in found.insertions]
        return restored

    def _repr_html_(self) -> str:
        from zarengine.schema.checking import located
        from zarengine.view.page import make_frame

        return make_frame([self._row | located(self._row)])

    def to_dict(self) -> dict[str, Any]:
        """Return the row, as a line of `zarengine resolve` has it."""
        return self._row

    def __getitem__(self, name: str) -> Any:
        return self._row[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._row)

    def __len__(self) -> int:
        return len(self._row)

    def __repr__(self) -> str:
        from zarengine.view.terminal import render

        return "\n".join(line.plain for line in render(self._row)).rstrip()

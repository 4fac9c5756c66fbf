"""One row of results as Python objects. `text[start:end]` is always a span's own text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True, slots=True)
class Span:
    """Part of the text."""

    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Antecedent:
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


@dataclass(frozen=True, slots=True)
class Predicate(Span):
    """A verb, an adjective or a noun that has arguments."""

    arguments: list[Argument]


@dataclass(frozen=True, slots=True)
class Bridge:
    """A noun and what it is of: 凶器 of 犯人."""

    anaphor: Span
    antecedent: Antecedent
    score: float


@dataclass(frozen=True, slots=True)
class Cluster:
    """The mentions of one entity."""

    mentions: list[Span]
    referent: str | None


class Document(Mapping[str, Any]):
    """What was found in one text. If it could not be resolved, `error` says why and the lists are empty.

    As a mapping it is the row of plain values, with the record's own fields.
    """

    def __init__(self, row: dict[str, Any]) -> None:
        self._row = row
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
        return [
            Predicate(**found | {"arguments": [Argument(**argument) for argument in found["arguments"]]})
            for found in self._row["predicates"]
        ]

    @cached_property
    def bridges(self) -> list[Bridge]:
        """The bridging references, in order."""
        return [Bridge(Span(**b["anaphor"]), Antecedent(**b["antecedent"]), b["score"]) for b in self._row["bridges"]]

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The coreference clusters, which are disjoint."""
        return [Cluster([Span(**span) for span in c["mentions"]], c["referent"]) for c in self._row["clusters"]]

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

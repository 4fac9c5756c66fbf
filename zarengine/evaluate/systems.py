"""Scores models or saved results against a gold corpus: all that `zarengine evaluate` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from zarengine.evaluate.predicted import is_results, rows_for
from zarengine.models.devices import open_resolver
from zarengine.models.families import FAMILIES, Family
from zarengine.models.folder import open_model
from zarengine.models.network import Placement
from zarengine.schema.errors import ZarError
from zarengine.schema.scoring_options import ScoringOptions


class Scoreboard(Protocol):
    """A gold corpus, and its family's way of counting. A *run* is the counts of one system on it."""

    texts: list[tuple[str, str]]
    """Each document's id and text."""

    def __init__(self, gold: Sequence[str], options: ScoringOptions) -> None: ...

    @staticmethod
    def reads(location: str) -> bool:
        """Say whether a gold corpus is in one of this family's formats."""

    def score_resolver(self, resolver: Any, threshold: float | None) -> Any:
        """Return the run of one of this family's resolvers."""

    def score_rows(self, rows: Sequence[Mapping[str, Any]]) -> Any:
        """Return the run of saved results, which have a row per document."""

    def report(self, runs: Sequence[Any], against: Sequence[Any]) -> dict[str, Any]:
        """Return the mean figures of some runs as JSON values, and a comparison with any others."""


@dataclass(frozen=True)
class Comparison:
    """The systems to score, and how to run those that are models."""

    models: Sequence[str] = ()
    """Without these or `predicted`, the bundled model that suits the corpus."""
    predicted: Sequence[str] = ()
    """Saved results."""
    against: Sequence[str] = ()
    """Models or saved results, told apart by their names."""
    threshold: float | None = None
    placement: Placement = field(default_factory=Placement)


def evaluate_systems(gold: Sequence[str], comparison: Comparison, options: ScoringOptions) -> dict[str, Any]:
    """Return the report on a gold corpus."""
    family = _family_for(gold[0])
    scoreboard: Scoreboard = family.load("scoreboard")(gold, options)
    if not scoreboard.texts:
        raise ZarError(f"{gold[0]} holds no labelled document. Give a gold corpus.")

    def score_results(name: str) -> Any:
        return scoreboard.score_rows(rows_for(scoreboard.texts, name))

    def score_model(name: str) -> Any:
        folder = open_model(name)
        if folder.family.scoreboard != family.scoreboard:
            raise ZarError(f"{name} cannot answer what {gold[0]} labels. Give a model such as {family.bundled[0]}.")
        resolver = open_resolver(folder, comparison.placement)
        return scoreboard.score_resolver(resolver, comparison.threshold)

    if comparison.predicted:
        runs = [score_results(name) for name in comparison.predicted]
    else:
        runs = [score_model(name) for name in comparison.models or family.bundled[:1]]
    others = [score_results(name) if is_results(name) else score_model(name) for name in comparison.against]
    return scoreboard.report(runs, others)


def _family_for(location: str) -> Family:
    """Return the family whose gold format a corpus has."""
    return next(family for family in FAMILIES.values() if family.load("scoreboard").reads(location))

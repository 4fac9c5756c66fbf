"""The options of `zarengine evaluate` that say how a gold corpus is read and counted."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ScoringOptions:
    """The first is for Japanese corpora, and the others for CoNLL corpora."""

    gold_predicates: bool | None = None
    """Whether the model is given the corpus's words and predicates. By default it is on NAIST only."""
    stripped: bool = False
    """Whether the text is put in lower case, without punctuation."""
    singletons: bool = False
    """Whether entities with one mention count."""
    prosody: Sequence[str] = ()
    """Results of `zarengine prosody`, whose labels replace the corpus's own."""
    accent_column: str = "Accent"
    boundary_column: str = "Boundary"

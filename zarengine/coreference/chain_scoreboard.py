"""How `zarengine evaluate` scores coreference models and their results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zarengine.coreference.chain_resolver import ChainResolver
from zarengine.coreference.chain_run import ChainRun
from zarengine.coreference.conll_metrics import chain_report, document_counts
from zarengine.corpus.chain_files import is_conll, read_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.schema.scoring_options import ScoringOptions


class ChainScoreboard:
    """A CoNLL corpus. Models get a turn per sentence. See `Scoreboard` in zarengine.evaluate.systems."""

    def __init__(self, gold: Sequence[str], options: ScoringOptions) -> None:
        columns = ProsodyColumns(options.accent_column, options.boundary_column)
        documents = read_chains(gold, columns, options.prosody)
        self.documents = [document.stripped() for document in documents] if options.stripped else documents
        self.options = options
        self.texts = [(document.id, document.speech().text) for document in self.documents]

    @staticmethod
    def reads(location: str) -> bool:
        """Accept CoNLL-U and CoNLL-2012."""
        return is_conll(location)

    def score_resolver(self, resolver: ChainResolver, threshold: float | None) -> np.ndarray:
        """Run a model on the documents, and return each one's counts."""
        (least_score,) = resolver.config.limits(threshold)
        return ChainRun(self.documents, resolver).counts(least_score, self.options.singletons)

    def score_rows(self, rows: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """Return each document's counts for saved results."""
        counts = []
        for document, row in zip(self.documents, rows, strict=True):
            clusters = row.get("clusters") or []
            response = [{(found["start"], found["end"]) for found in cluster["mentions"]} for cluster in clusters]
            key = document.chains(document.speech())
            counts.append(document_counts(key, response, self.options.singletons))
        return np.array(counts)

    def report(self, runs: Sequence[np.ndarray], against: Sequence[np.ndarray]) -> dict[str, Any]:
        """Return MUC, B³, CEAF-e and their mean."""
        text = "stripped" if self.options.stripped else "raw"
        singletons = "with" if self.options.singletons else "without"
        return chain_report(runs, against) | {"protocol": f"from {text} text, {singletons} singletons"}

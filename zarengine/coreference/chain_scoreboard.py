"""Scores coreference models and their results against a corpus, for `zarengine evaluate` and for training."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from zarengine.coreference.chain_resolver import ChainResolver, Coreference
from zarengine.coreference.conll_metrics import chain_report, document_counts
from zarengine.corpus.chain_files import is_conll, read_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.schema.chains import ChainDocument, Chains
from zarengine.schema.scoring_options import ScoringOptions
from zarengine.text.timeline import Timeline


class ChainRun:
    """A model's links on labelled documents, made from their text, speakers and prosodic labels.

    With `lines` each sentence is a turn. Otherwise the model has to find the sentences too.
    """

    def __init__(self, documents: Sequence[ChainDocument], model: Coreference, lines: bool = True) -> None:
        speech = [document.speech(lines) for document in documents]
        texts = [spoken.text for spoken in speech]
        self.keys = [document.chains(spoken) for document, spoken in zip(documents, speech, strict=True)]
        self.links = model.link(texts, Timeline(texts, speech))

    def counts(self, threshold: float, singletons: bool = False) -> np.ndarray:
        """Return each document's `document_counts`."""
        analysis = self.links.discourse.analysis
        clusters, _ = self.links.chains(threshold)
        members, bounds = clusters.mentions, clusters.bounds
        if singletons:
            alone = np.setdiff1d(np.arange(len(self.links.best)), members)
            members = np.append(members, alone)
            bounds = np.append(bounds, bounds[-1] + 1 + np.arange(len(alone)))
        spans = self.links.spans.take(members)
        document = analysis.word_document[spans.head]
        start, end = analysis.source_span(spans.first, spans.last) - analysis.folded.source_bounds[document]
        responses: list[Chains] = [[] for _ in self.keys]
        for low, high in pairwise(bounds.tolist()):
            responses[document[low]].append(set(zip(start[low:high].tolist(), end[low:high].tolist(), strict=True)))
        return np.array(
            [document_counts(key, response, singletons) for key, response in zip(self.keys, responses, strict=True)]
        )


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

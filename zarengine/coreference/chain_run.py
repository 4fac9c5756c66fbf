"""Runs a coreference model on labelled documents, from their text, speakers and prosodic labels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from zarengine.coreference.chain_resolver import Coreference
from zarengine.coreference.conll_metrics import document_counts
from zarengine.schema.chains import ChainDocument, Chains
from zarengine.text.timeline import Timeline


class ChainRun:
    """A model's links. With `lines` each sentence is a turn; otherwise the model has to find the sentences too."""

    def __init__(self, documents: Sequence[ChainDocument], model: Coreference, lines: bool = True) -> None:
        speech = [document.speech(lines) for document in documents]
        self.keys = [document.chains(found) for document, found in zip(documents, speech, strict=True)]
        texts = [found.text for found in speech]
        self.links = model.link(texts, Timeline(texts, speech))

    def counts(self, threshold: float, singletons: bool = False) -> np.ndarray:
        """Return the counts of each document."""
        analysis, spans = self.links.discourse.analysis, self.links.spans
        (members, bounds, _), _ = self.links.chains(threshold)
        if singletons:
            members = np.append(members, alone := np.setdiff1d(np.arange(len(spans)), members))
            bounds = np.append(bounds, bounds[-1] + 1 + np.arange(len(alone)))
        document = analysis.word_document[spans[members, 0]]
        start, end = (
            analysis.source_span(spans[members, 1], spans[members, 2]) - analysis.folded.source_bounds[document]
        )
        responses: list[Chains] = [[] for _ in self.keys]
        for low, high in pairwise(bounds.tolist()):
            responses[document[low]].append(set(zip(start[low:high].tolist(), end[low:high].tolist(), strict=True)))
        return np.array(
            [document_counts(key, response, singletons) for key, response in zip(self.keys, responses, strict=True)]
        )

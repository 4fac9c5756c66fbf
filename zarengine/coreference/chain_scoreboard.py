"""Scores coreference models and their results against a corpus, for `zarengine evaluate` and for training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zarengine.coreference.chain_corpora import Labelled, Span, labelled, read_corpora
from zarengine.coreference.chain_resolver import ChainResolver, Coreference, scoring_of
from zarengine.coreference.chaining import Kind, Scoring
from zarengine.coreference.conll_metrics import chain_report, document_counts
from zarengine.corpus.chain_files import holds_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.kernels.scorer import Choices
from zarengine.models.calibration import fit_calibration
from zarengine.schema.chains import ChainDocument, Chains, Coverage
from zarengine.schema.scoring_options import ScoringOptions
from zarengine.text.timeline import Timeline


def count(gold: Labelled, response: Chains, singletons: bool) -> np.ndarray:
    """Return a document's `document_counts`.

    Where only some mentions are asked, each is one link, which is right if the mention before it in its chain is in
    its right chain. All three metrics are then the F1 of those links.
    """
    if gold.asked is None:
        return document_counts(gold.chains, response, singletons)
    right_chain = {span: chain for chain in gold.chains for span in chain}
    found_chain = {span: chain for chain in response for span in chain}
    key = []
    links = []
    for span in gold.asked:
        link = {(span, "anaphor"), (span, "antecedent")}
        if _antecedent(span, right_chain) is not None:
            key.append(link)
        antecedent = _antecedent(span, found_chain)
        if antecedent is not None:
            is_right = antecedent in right_chain.get(span, ())
            links.append(link if is_right else {(span, "wrong anaphor"), (span, "wrong antecedent")})
    return document_counts(key, links)


def _antecedent(span: Span, chain_of: Mapping[Span, set[Span]]) -> Span | None:
    return max((other for other in chain_of.get(span, ()) if other < span), default=None)


class ChainRun:
    """A model's findings on labelled documents, made from their text, speakers and prosodic labels.

    With `lines` each sentence is a turn. Otherwise the model has to find the sentences too.
    """

    def __init__(self, documents: Sequence[ChainDocument], model: Coreference, lines: bool = True) -> None:
        self.model = model
        self.gold = [labelled(document, lines) for document in documents]
        texts = [gold.text for gold in self.gold]
        self.findings = model.find(texts, Timeline(texts, [gold.speech for gold in self.gold]))
        self._marks_every_link = [document.coverage < Coverage.SOME_KINDS for document in documents]

    def counts(self, scoring: Scoring | None = None, singletons: bool = False) -> np.ndarray:
        """Return each document's counts, by default with the model's own scoring."""
        responses = self.findings.chains(scoring or scoring_of(self.model.config), len(self.gold))
        return np.array([count(gold, found, singletons) for gold, found in zip(self.gold, responses, strict=True)])

    def fit_calibration(self, scoring: Scoring) -> list[list[list[float]]]:
        """Return a `Config.calibration` for the links that a scoring weighs.

        A link is right if the corpus has both of its spans, in one chain. Where the corpus has few links of a kind, the
        model's present calibration prevails.
        """
        document_of, span_of = self.findings.places()
        entities = [{span: at for at, chain in enumerate(gold.chains) for span in chain} for gold in self.gold]
        links = [link for builder in self.findings.build(scoring) for link in builder.links]
        shape = (len(links), len(Kind))
        choices = Choices(np.zeros(shape, int), np.zeros(shape), np.zeros(shape))
        is_right = np.zeros(shape, bool)
        is_known = np.zeros(shape, bool)
        for row, link in enumerate(links):
            document = document_of[link.mention.number]
            span = span_of[link.mention.number]
            entity = entities[document].get(span)
            their_entity = entities[document].get(span_of[link.antecedent.number])
            asked = self.gold[document].asked
            choices.best_probability[row, link.kind] = link.chain_probability
            choices.any_probability[row, link.kind] = link.any_probability
            is_right[row] = entity is not None and entity == their_entity
            is_marked = self._marks_every_link[document] or None not in (entity, their_entity)
            is_known[row] = is_marked and (asked is None or span in asked)
        prior = self.model.config.calibration or np.tile([0.0, 1.0, 0.0], (len(Kind), 1, 1))
        return fit_calibration(choices, is_right, is_known, prior).round(4).tolist()


class ChainScoreboard:
    """A CoNLL corpus, or corrected results. See `Scoreboard` in zarengine.evaluate.systems."""

    def __init__(self, gold: Sequence[str], options: ScoringOptions) -> None:
        columns = ProsodyColumns(options.accent_column, options.boundary_column)
        documents = read_corpora(gold, columns, options.prosody)
        self.documents = [document.stripped() for document in documents] if options.stripped else documents
        self.options = options
        self.texts = [(document.id, labelled(document).text) for document in self.documents]

    @staticmethod
    def reads(location: str) -> bool:
        """Accept CoNLL-U, CoNLL-2012, and results in another language than Japanese."""
        return holds_chains(location)

    def score_resolver(self, resolver: ChainResolver, threshold: float | None) -> np.ndarray:
        """Run a model on the documents, and return each one's counts."""
        scoring = scoring_of(resolver.config, threshold)
        return ChainRun(self.documents, resolver).counts(scoring, self.options.singletons)

    def score_rows(self, rows: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """Return each document's counts for saved results."""
        counts = []
        for document, row in zip(self.documents, rows, strict=True):
            clusters = row.get("clusters") or []
            response = [{(found["start"], found["end"]) for found in cluster["mentions"]} for cluster in clusters]
            counts.append(count(labelled(document), response, self.options.singletons))
        return np.array(counts)

    def report(self, runs: Sequence[np.ndarray], against: Sequence[np.ndarray]) -> dict[str, Any]:
        """Return MUC, B³, CEAF-e and their mean."""
        text = "stripped" if self.options.stripped else "raw"
        singletons = "with" if self.options.singletons else "without"
        is_partial = any(document.asked is not None for document in self.documents)
        counted = "on checked links only" if is_partial else f"{singletons} singletons"
        return chain_report(runs, against) | {"protocol": f"from {text} text, {counted}"}

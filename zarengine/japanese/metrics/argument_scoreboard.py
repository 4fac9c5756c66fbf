"""How `zarengine evaluate` scores Japanese models and their results."""

from collections.abc import Mapping, Sequence
from typing import Any

from zarengine.corpus.chain_files import is_conll
from zarengine.japanese.argument_resolver import ArgumentResolver
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import Scores, score_documents
from zarengine.japanese.metrics.cohesion_report import make_report
from zarengine.japanese.metrics.gold_run import GoldRun, gives_predicates
from zarengine.schema.errors import ZarError
from zarengine.schema.scoring_options import ScoringOptions


class ArgumentScoreboard:
    """A Japanese gold corpus. See `Scoreboard` in zarengine.evaluate.systems."""

    def __init__(self, gold: Sequence[str], options: ScoringOptions) -> None:
        if options.stripped or options.singletons or options.prosody:
            raise ZarError("--stripped, --singletons and --prosody are for CoNLL corpora. Leave them out.")
        self.documents = read_labelled(gold)
        self.texts = [(document.id, document.text) for document in self.documents]
        self.hinted = gives_predicates(self.documents) if options.gold_predicates is None else options.gold_predicates

    @staticmethod
    def reads(location: str) -> bool:
        """Accept all but CoNLL, since NAIST's files have no fixed ending."""
        return not is_conll(location)

    def score_resolver(self, resolver: ArgumentResolver, threshold: float | None) -> Scores:
        """Run a model on the documents, and count its answers."""
        config = resolver.folder.config
        run = GoldRun(self.documents, resolver.featuriser, resolver.answer, self.hinted)
        return run.scores(config.calibration, config.limits(threshold))

    def score_rows(self, rows: Sequence[Mapping[str, Any]]) -> Scores:
        """Count the answers of saved results."""
        return score_documents(self.documents, rows, self.hinted)

    def report(self, runs: Sequence[Scores], against: Sequence[Scores]) -> dict[str, Any]:
        """Return the figures by case, kind, distance and voice."""
        return make_report(runs, against) | {"protocol": "gold predicates" if self.hinted else "from raw text"}

"""How `zarengine evaluate` scores Japanese models and their results."""

from collections.abc import Mapping, Sequence
from typing import Any

from zarengine.corpus.chain_files import holds_chains
from zarengine.japanese.argument_resolver import ArgumentResolver
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import score_documents
from zarengine.japanese.metrics.cohesion_report import make_report, make_unsaid_report
from zarengine.japanese.metrics.gold_run import GoldRun, gives_predicates
from zarengine.japanese.metrics.unsaid_scores import count_found, count_written
from zarengine.japanese.tuned import Tuning
from zarengine.japanese.unsaid import UnsaidDocument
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
        self.unsaid = [document for document in self.documents if isinstance(document, UnsaidDocument)]
        if self.unsaid and (self.hinted or len(self.unsaid) < len(self.documents)):
            raise ZarError("Labels of what is left unsaid have their own measure. Evaluate them alone, from raw text.")

    @staticmethod
    def reads(location: str) -> bool:
        """Accept all but coreference corpora, since NAIST's files have no fixed ending."""
        return not holds_chains(location)

    def score_resolver(self, resolver: ArgumentResolver, threshold: float | None) -> Any:
        """Run a model on the documents, and count its answers."""
        run = GoldRun(self.documents, resolver.featuriser, resolver.answer, self.hinted)
        return self.score_rows(run.rows(Tuning.of(resolver.folder.config, threshold)))

    def score_rows(self, rows: Sequence[Mapping[str, Any]]) -> Any:
        """Count the answers of results."""
        if not self.unsaid:
            return score_documents(self.documents, rows, self.hinted)
        run = {"found": count_found(self.unsaid, rows)}
        if any("insertions" in row for row in rows):
            run["written"] = count_written(self.unsaid, rows)
        return run

    def report(self, runs: Sequence[Any], against: Sequence[Any]) -> dict[str, Any]:
        """Return the figures of some runs."""
        report = make_unsaid_report(runs, against) if self.unsaid else make_report(runs, against)
        counted = {"documents": len(self.documents), "runs": len(runs)}
        return counted | report | {"protocol": "gold predicates" if self.hinted else "from raw text"}

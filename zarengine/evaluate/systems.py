"""Scores models or saved results against a gold corpus: all that `zarengine evaluate` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zarengine.backends import open_backend
from zarengine.backends.devices import choose_device
from zarengine.corpus.chains import read_chains
from zarengine.corpus.conll import ProsodyColumns
from zarengine.evaluate.chains import ChainRun
from zarengine.evaluate.cohesion import Scores, score_documents
from zarengine.evaluate.conll import chain_report, document_counts
from zarengine.evaluate.corpora import read_labelled
from zarengine.evaluate.predicted import is_results, rows_for
from zarengine.evaluate.report import make_report
from zarengine.evaluate.running import GoldRun, gives_predicates
from zarengine.models.folder import open_model
from zarengine.resolve.coreference import open_coreference
from zarengine.schema.errors import ZarError


@dataclass(frozen=True)
class System:
    """A model and how to run it, or saved results."""

    name: str
    saved: bool | None = None
    """None goes by the name."""
    threshold: float | None = None
    backend: str | None = None
    device: str | None = None
    workers: int | None = None

    @property
    def is_saved(self) -> bool:
        """Whether it is results."""
        return is_results(self.name) if self.saved is None else self.saved


def evaluate_arguments(
    gold: Sequence[str], ours: Sequence[System], against: Sequence[System], hints: bool | None
) -> dict[str, Any]:
    """Return the report on a Japanese corpus."""
    if not (documents := read_labelled(gold)):
        raise ZarError(f"{gold[0]} holds no labelled document. Give a gold corpus.")
    hinted = gives_predicates(documents) if hints is None else hints

    def score(system: System) -> Scores:
        if system.is_saved:
            return score_documents(documents, rows_for([(d.id, d.text) for d in documents], system.name), hinted)
        folder = open_model(system.name)
        backend = open_backend(
            folder, system.backend, choose_device(folder, system.backend, system.device), system.workers
        )
        run = GoldRun(documents, folder.featuriser, backend, hinted)
        return run.scores(folder.config.calibration, folder.config.limits(system.threshold))

    protocol = "gold predicates" if hinted else "from raw text"
    return make_report(list(map(score, ours)), list(map(score, against))) | {"protocol": protocol}


def evaluate_chains(
    gold: Sequence[str],
    ours: Sequence[System],
    against: Sequence[System],
    columns: ProsodyColumns,
    prosody: Sequence[str],
    stripped: bool,
    singletons: bool,
) -> dict[str, Any]:
    """Return the report on a CoNLL corpus. Models get a turn per sentence, with speakers and prosody."""
    if not (documents := read_chains(gold, columns, prosody)):
        raise ZarError(f"{gold[0]} holds no document. Give a gold corpus.")
    documents = [document.stripped() for document in documents] if stripped else documents

    def score(system: System) -> np.ndarray:
        if not system.is_saved:
            if (folder := open_model(system.name)).config.architecture != "coreference":
                raise ZarError(
                    f"{system.name} is a Japanese model. A CoNLL corpus needs a coreference model, such as en."
                )
            model = open_coreference(folder, system.backend, system.device, system.workers)
            return ChainRun(documents, model).counts(folder.config.limits(system.threshold)[0], singletons)
        spoken = [document.speech() for document in documents]
        rows = rows_for([(d.id, speech.text) for d, speech in zip(documents, spoken, strict=True)], system.name)
        found = ([{(m["start"], m["end"]) for m in c["mentions"]} for c in row.get("clusters") or []] for row in rows)
        keys = (document.chains(speech) for document, speech in zip(documents, spoken, strict=True))
        return np.array([document_counts(key, response, singletons) for key, response in zip(keys, found, strict=True)])

    protocol = f"from {'stripped' if stripped else 'raw'} text, {'with' if singletons else 'without'} singletons"
    return chain_report(list(map(score, ours)), list(map(score, against))) | {"protocol": protocol}

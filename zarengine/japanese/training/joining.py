"""Short documents joined end to end, from which a model learns that a long text may change its subject."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zarengine.japanese.features import Features
from zarengine.schema.gold import GoldDocument

DEPTHS = 4
"""A sentence is the first, the second, the third or a later one of its own document."""
_LONGEST_RUN = 6


def choose_runs(documents: Sequence[GoldDocument], share: float, seed: Sequence[int]) -> list[list[GoldDocument]]:
    """Put about a `share` of the documents in runs of a few that are labelled alike, and leave the others alone."""
    random = np.random.default_rng(seed)
    runs, growing = list[list[GoldDocument]](), dict[tuple[str, ...], tuple[list[GoldDocument], int]]()
    for document in (documents[index] for index in random.permutation(len(documents))):
        if random.random() >= share:
            runs.append([document])
            continue
        run, size = growing.get(labels := tuple(document.relations), ([], 0))
        if len(run) == size:
            runs.append(run := [])
            growing[labels] = run, int(random.integers(2, _LONGEST_RUN + 1))
        run.append(document)
    return runs


def with_depths(features: Features, parts: Sequence[GoldDocument]) -> Features:
    """Give each word a last column: its sentence's depth, from 1, in the one of the joined `parts` that holds it."""
    analysis, starts = features.analysis, np.cumsum([0] + [len(part.text) + 1 for part in parts])
    part = np.searchsorted(starts, analysis.folded.source_start[analysis.sentence_start], "right")
    depth = np.minimum(np.arange(len(part)) - np.searchsorted(part, part) + 1, DEPTHS)
    return replace(features, word_rows=np.column_stack([features.word_rows, depth[analysis.word_sentence]]))

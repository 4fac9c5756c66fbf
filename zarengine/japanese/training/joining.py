"""Short documents joined end to end, from which a model learns that a long text may change its subject."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zarengine.japanese.features import Features
from zarengine.kernels.ragged import bounds_of
from zarengine.schema.gold import GoldDocument

DEPTHS = 4
"""A sentence is the first, the second, the third or a later one of its own document."""
_LONGEST_RUN = 6
Run = list[GoldDocument]


def choose_runs(documents: Sequence[GoldDocument], share: float, seed: Sequence[int]) -> list[Run]:
    """Put about a `share` of the documents in runs of a few that are labelled alike, and leave the others alone."""
    random = np.random.default_rng(seed)
    runs: list[Run] = []
    growing: dict[tuple[str, ...], tuple[Run, int]] = {}  # by the relations that are labelled, a run and its full size
    for index in random.permutation(len(documents)):
        document = documents[index]
        if random.random() >= share or not document.can_be_joined:
            runs.append([document])
            continue
        relations = tuple(document.relations)
        run, size = growing.get(relations, ([], 0))
        if len(run) == size:
            run = []
            runs.append(run)
            growing[relations] = run, int(random.integers(2, _LONGEST_RUN + 1))
        run.append(document)
    return runs


def with_depths(features: Features, parts: Sequence[GoldDocument]) -> Features:
    """Give each word a last column: its sentence's depth, from 1, in the one of the joined `parts` that holds it."""
    analysis = features.analysis
    part_starts = bounds_of([len(part.text) + 1 for part in parts])
    part = np.searchsorted(part_starts, analysis.folded.source_start[analysis.sentence_start], "right")
    depth = np.minimum(np.arange(len(part)) - np.searchsorted(part, part) + 1, DEPTHS)
    return replace(features, word_rows=np.column_stack([features.word_rows, depth[analysis.word_sentence]]))

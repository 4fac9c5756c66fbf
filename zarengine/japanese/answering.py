"""Runs the fused model window by window, so that no answer depends on the rest of a batch."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from zarengine.japanese.features import Features, Window
from zarengine.japanese.voices import PERSONS
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.scorer import Choices, Scorer
from zarengine.models.network import Network
from zarengine.schema.relations import CASES, RELATIONS, SPECIALS

NOTES = (len(CASES), 1 + len(PERSONS))
"""The shape of what a model with a memory notes of each node, after the state that the scorer takes. For each case:
the log odds that the sentence needs that argument written out, then a score for each of the PERSONS."""
_CHUNK = 8  # windows per job: small enough to share out the end of a batch


class Findings(NamedTuple):
    """What a model says of each node of a batch."""

    choices: Choices
    """Candidates are numbered through the whole batch."""
    notes: np.ndarray | None = None
    """Nodes x NOTES, or None from a model that makes none."""


Answerer = Callable[[Features], Findings]


def scorer_width(hidden: int, dot: int) -> int:
    """Return how much of a node's state the scorer takes."""
    return 2 * hidden + len(RELATIONS) * (2 * dot + SPECIALS)


def empty_findings(features: Features, with_notes: bool) -> Findings:
    """Return room for the answers of all nodes."""
    shape = (len(features.nodes), len(RELATIONS))
    choices = Choices(np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32))
    return Findings(choices, np.empty((len(features.nodes), *NOTES), np.float16) if with_notes else None)


def store(findings: Findings, window: Window, choices: Choices, candidates: np.ndarray, notes: np.ndarray) -> None:
    """Record a window's answers to its own queries. `choices.best` counts among the `candidates`."""
    best = np.where(choices.best >= 0, candidates[choices.best.clip(min=0)], choices.best)
    for whole, part in zip(findings.choices, choices._replace(best=best), strict=True):
        whole[window.rows] = part
    if findings.notes is not None:
        findings.notes[window.rows] = notes.reshape(-1, *NOTES)


class WindowAnswerer:
    """The network gives each node of a window a state, and the scorer kernel picks the answers.

    Windows are encoded on all of the network's threads, in any order. Only scoring, which takes a hundredth of the
    time, goes in order, since it needs the states of remembered nodes.
    """

    def __init__(self, network: Network, tables: Sequence[np.ndarray], dot: int, with_notes: bool) -> None:
        table, weights, bias = tables
        self.network = network
        self.scorer = Scorer(table, weights, bias, dot, SPECIALS)
        self.with_notes = with_notes
        self.width = scorer_width(table.shape[1], dot)

    def __call__(self, features: Features) -> Findings:
        """Answer the queries of all nodes."""
        count = len(features.plan)

        def encode(first: int) -> list[tuple[Window, np.ndarray]]:
            windows = map(features.window, range(first, min(first + _CHUNK, count)))
            return [(window, self.network.run(window.inputs)) for window in windows]

        last_use = np.full(len(features.nodes), -1)  # the last window that remembers each node
        for index, memory in enumerate(features.memories):
            last_use[memory.nodes] = index
        findings = empty_findings(features, self.with_notes)
        carried: dict[int, np.ndarray] = {}
        encoded = chain.from_iterable(self.network.map(encode, range(0, count, _CHUNK)))
        for index, (window, output) in enumerate(encoded):
            states = output[:, : self.width]
            choices = self._choose(window, states, [carried[node] for node in window.remembered.tolist()])
            store(findings, window, choices, window.candidates, output[window.queries, self.width :])
            for node in window.remembered[last_use[window.remembered] == index].tolist():
                del carried[node]
            for node in (window.rows.start + np.flatnonzero(last_use[window.rows] > index)).tolist():
                carried[node] = states[node - window.first_node].copy()
        return findings

    def _choose(self, window: Window, states: np.ndarray, remembered: list[np.ndarray]) -> Choices:
        """Score a window's own queries against its `candidates`."""
        extra = len(remembered)
        pairs = window.pairs
        if extra:
            states = np.concatenate([remembered, states])
            pairs = np.full((len(states), len(states)), UNREACHABLE, np.uint8)
            pairs[extra:, :extra] = window.remembered_pairs
            pairs[extra:, extra:] = window.pairs
        queries = window.queries
        return self.scorer(np.ascontiguousarray(states), pairs, extra + queries.start, extra + queries.stop)

"""From the model's choices to arguments, bridges and clusters, as arrays of node numbers."""

from typing import NamedTuple

import numpy as np

from zarengine.japanese.participants import AUTHOR, READER, Participants
from zarengine.kernels.clusters import Clusters, group
from zarengine.kernels.ragged import ranges, roots
from zarengine.schema.relations import (
    BRIDGING,
    CASES,
    CONJUNCT,
    COREFERENCE,
    EXOPHORA,
    HEAD,
    INTER,
    INTRA,
    OVERT,
)

_MOST_CONJUNCTS = 16


class Arguments(NamedTuple):
    """Sorted by predicate and case, best first. A negative target is a referent."""

    predicate: np.ndarray
    case: np.ndarray
    target: np.ndarray
    kind: np.ndarray
    score: np.ndarray


def find_arguments(best: np.ndarray, scores: np.ndarray, given: np.ndarray, sentence: np.ndarray) -> Arguments:
    """Return the answers that are `given`, each followed by the nouns that are coordinated with it."""
    predicate, case = np.nonzero(given[:, : len(CASES)])
    target, score = best[predicate, case], scores[predicate, case]

    nodes = np.arange(len(best))
    linked = (scores[:, CONJUNCT] >= 0.5) & (best[:, CONJUNCT] > nodes)
    group = roots(np.where(linked, best[:, CONJUNCT], nodes))
    head = np.where(best[:, HEAD] > nodes, best[:, HEAD], -1)
    word = target.clip(min=0)
    # A list depends on the predicate through its last noun.
    overt = (head[word] == predicate) | (head[group[word]] == predicate) | (head[predicate] == word)
    kind = np.select([target < 0, overt, sentence[word] == sentence[predicate]], [EXOPHORA, OVERT, INTRA], INTER)

    members = np.argsort(group, kind="stable")
    low, high = np.searchsorted(group[members], [group[word], group[word] + 1])
    # A predicate that comes before the end of the list, as a modifier does, speaks of one item and not of all.
    shared = (target >= 0) & (predicate > group[word])
    high = np.where(shared & (high - low <= _MOST_CONJUNCTS), high, low)
    row, conjunct = np.repeat(np.arange(len(target)), high - low), members[ranges(low, high)]
    row, conjunct = row[conjunct != target[row]], conjunct[conjunct != target[row]]
    certainty = np.where(linked, scores[:, CONJUNCT], 1)
    conjunct_score = (score[row] * certainty[conjunct] * certainty[target[row]]).round(3)

    row = np.concatenate([np.arange(len(target)), row])
    target, score = np.concatenate([target, conjunct]), np.concatenate([score, conjunct_score])
    order = np.lexsort((-score, row))
    return Arguments(predicate[row[order]], case[row[order]], target[order], kind[row[order]], score[order])


def find_bridges(given: np.ndarray) -> np.ndarray:
    """Return the anaphors."""
    return np.flatnonzero(given[:, BRIDGING])


def find_clusters(best: np.ndarray, given: np.ndarray, people: Participants) -> Clusters:
    """Follow each mention's link to its antecedent. The mentions of one author, or one reader, come together."""
    nodes, target = np.arange(len(best)), np.where(people.pronoun, people.pronoun, best[:, COREFERENCE])
    linked = given[:, COREFERENCE] | (people.pronoun < 0)
    parent = np.where(linked & (target >= 0) & (target < nodes), target, nodes)
    referent = np.where(linked & (target < 0), target, 0)
    same = np.flatnonzero((referent == AUTHOR) | (referent == READER))
    _, first, person = np.unique(people.person(same, referent[same]), axis=0, return_index=True, return_inverse=True)
    parent[same] = same[first[person]]
    return group(parent, referent)

"""From the model's choices to arguments, clusters and dependencies, as arrays of node numbers."""

from typing import NamedTuple

import numpy as np

from zarengine.japanese.participants import AUTHOR, READER, Participants
from zarengine.kernels.clusters import Clusters, group
from zarengine.kernels.ragged import ranges, roots
from zarengine.schema.relations import CASES, CONJUNCT, COREFERENCE, EXOPHORA, HEAD, INTER, INTRA, OVERT

_MOST_CONJUNCTS = 16
_SURE_CONJUNCT = 0.5


class Arguments(NamedTuple):
    """Sorted by predicate and case, best first. A negative target is a referent."""

    predicate: np.ndarray
    case: np.ndarray
    target: np.ndarray
    kind: np.ndarray
    score: np.ndarray

    def take(self, rows: np.ndarray) -> "Arguments":
        """Return some of the arguments."""
        return Arguments(*(column[rows] for column in self))


def find_arguments(best: np.ndarray, scores: np.ndarray, given: np.ndarray, sentence: np.ndarray) -> Arguments:
    """Return the answers that are `given`, each followed by the nouns that are coordinated with it."""
    nodes = np.arange(len(best))
    is_conjunct = (scores[:, CONJUNCT] >= _SURE_CONJUNCT) & (best[:, CONJUNCT] > nodes)
    list_end = roots(np.where(is_conjunct, best[:, CONJUNCT], nodes))
    head = np.where(best[:, HEAD] > nodes, best[:, HEAD], -1)

    predicate, case = np.nonzero(given[:, : len(CASES)])
    target = best[predicate, case]
    word = target.clip(min=0)
    # A list depends on the predicate through its last noun.
    is_overt = (head[word] == predicate) | (head[list_end[word]] == predicate) | (head[predicate] == word)
    in_sentence = sentence[word] == sentence[predicate]
    kind = np.select([target < 0, is_overt, in_sentence], [EXOPHORA, OVERT, INTRA], INTER)
    found = Arguments(predicate, case, target, kind, scores[predicate, case])
    return _with_conjuncts(found, list_end, np.where(is_conjunct, scores[:, CONJUNCT], 1))


def _with_conjuncts(found: Arguments, list_end: np.ndarray, certainty: np.ndarray) -> Arguments:
    """Add the other nouns of each argument's list. `certainty` is each node's chance of belonging to its list."""
    own_list = list_end[found.target.clip(min=0)]
    members = np.argsort(list_end, kind="stable")
    low, high = np.searchsorted(list_end[members], [own_list, own_list + 1])
    # A predicate that comes before the end of the list, as a modifier does, speaks of one item and not of all.
    is_shared = (found.target >= 0) & (found.predicate > own_list) & (high - low <= _MOST_CONJUNCTS)
    high = np.where(is_shared, high, low)

    source = np.repeat(np.arange(len(found.target)), high - low)
    conjunct = members[ranges(low, high)]
    is_other = conjunct != found.target[source]
    source, conjunct = source[is_other], conjunct[is_other]
    conjunct_score = (found.score[source] * certainty[conjunct] * certainty[found.target[source]]).round(3)

    source = np.concatenate([np.arange(len(found.target)), source])
    target = np.concatenate([found.target, conjunct])
    score = np.concatenate([found.score, conjunct_score])
    return found.take(source)._replace(target=target, score=score).take(np.lexsort((-score, source)))


def find_clusters(best: np.ndarray, given: np.ndarray, people: Participants) -> Clusters:
    """Follow each mention's link to its antecedent. The mentions of one author, or one reader, come together."""
    nodes = np.arange(len(best))
    target = np.where(people.pronoun, people.pronoun, best[:, COREFERENCE])
    linked = given[:, COREFERENCE] | (people.pronoun < 0)
    parent = np.where(linked & (target >= 0) & (target < nodes), target, nodes)
    referent = np.where(linked & (target < 0), target, 0)

    personal = np.flatnonzero((referent == AUTHOR) | (referent == READER))
    identities = people.identity(personal, referent[personal])
    _, first, person = np.unique(identities, axis=0, return_index=True, return_inverse=True)
    parent[personal] = personal[first[person]]
    return group(parent, referent)


def find_heads(best: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the node that each node depends on, or -1. In Japanese a head always comes later."""
    return np.where(given[:, HEAD] & (best[:, HEAD] > np.arange(len(best))), best[:, HEAD], -1)


def subtree_starts(head: np.ndarray) -> np.ndarray:
    """Return, for each node, the first of those that depend on it, directly or not, or else the node itself."""
    first = np.arange(len(head))
    moving = np.flatnonzero(head >= 0)
    while len(moving):
        moving = moving[first[moving] < first[head[moving]]]
        np.minimum.at(first, head[moving], first[moving])
        moving = np.unique(head[moving])
        moving = moving[head[moving] >= 0]
    return first

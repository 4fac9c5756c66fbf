"""From the coreference model's words to mentions, links and chains, in time linear in a document's length."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zarengine.coreference.discourse import Discourse, prosodic_features
from zarengine.coreference.mention_pairs import WordKeys, mention_pairs
from zarengine.kernels.clusters import Clusters, group
from zarengine.kernels.scorer import Scorer
from zarengine.models.network import Network
from zarengine.schema.speech import UNKNOWN

LIKELY = -1.0
"""The least log odds of a word that is taken for a possible head."""
_BLOCK, _REACH = 128, 384  # mentions answered at a time, and the earlier ones that they all see
_PASSAGES = 64  # in one call of the network, which bounds memory


class Mentions(NamedTuple):
    """Sorted by their heads. No two have one span."""

    spans: np.ndarray
    """Rows (head, first, last) of words."""
    states: np.ndarray


def find_mentions(discourse: Discourse, plan: np.ndarray, network: Network) -> Mentions:
    """Run the network over the planned windows, and keep the likely mentions."""
    spans, rows = [np.empty((0, 3), np.int64)], []
    for at in range(0, len(plan), _PASSAGES):
        part = plan[at : at + _PASSAGES]
        for (first, low, high), found in zip(
            part[:, 2:5], network([discourse.passage(row) for row in part]), strict=True
        ):
            heads = low - first + np.flatnonzero(found[low - first : high - first, 0] > LIKELY)
            spans.append(first + np.column_stack([heads, found[heads, 1:3].astype(np.int64)]))
            rows.append(found[heads])
    joined, values = np.concatenate(spans), np.concatenate(rows or [np.empty((0, 4), np.float32)])
    order = np.argsort(-values[:, 0], kind="stable")
    distinct = np.sort(order[np.unique((joined[:, 1] << 32 | joined[:, 2])[order], return_index=True)[1]])
    return Mentions(joined[distinct], values[distinct, 3:])


@dataclass(frozen=True)
class Linker:
    """Finds each mention's best antecedent with the fused kernel."""

    scorer: Scorer
    prosody: np.ndarray
    """See `MentionScorer.prosody`."""
    short_only: bool

    def __call__(self, discourse: Discourse, mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
        """Return each mention's antecedent, or itself, and the chance that it has one.

        Candidates are the mentions shortly before, and however far back it is, the last one with the same head.
        """
        spans, count = mentions.spans, len(mentions.spans)
        features = prosodic_features(discourse.prosody, spans, self.short_only)
        added = np.insert(self.prosody, UNKNOWN, 0, axis=1)
        document, head = discourse.analysis.word_document[spans[:, 0]], discourse.keys.word[spans[:, 0]]
        order, namesake = np.lexsort((head, document)), np.arange(count)
        repeats = (np.diff(head[order]) == 0) & (np.diff(document[order]) == 0)
        namesake[order[1:][repeats]] = order[:-1][repeats]
        best, chance = np.arange(count), np.zeros(count)
        for low, high in pairwise([*np.flatnonzero(np.diff(document, prepend=-1)).tolist(), count]):
            for first in range(low, high, _BLOCK):
                last = min(first + _BLOCK, high)
                seen = np.union1d(namesake[first:last], np.arange(max(low, first - _REACH), last))
                states = mentions.states[seen] + added[0, features[seen, 0]] + added[1, features[seen, 1]]
                own = len(seen) - (last - first)
                found = self.scorer(states, mention_pairs(spans[seen], seen, discourse.keys, own), own, len(seen))
                chance[first:last] = found.any_probability[:, 0]
                best[first:last] = np.where(found.any_probability > 1e-20, seen[found.best], best[first:last, None])[
                    :, 0
                ]
        return best, chance.round(3)


def find_chains(keys: WordKeys, heads: np.ndarray, best: np.ndarray, linked: np.ndarray) -> tuple[Clusters, np.ndarray]:
    """Return the chains of two or more mentions, and which links were kept.

    A link is cut if it would chain an unknown speaker's "I" or "you" with another turn's, even through others.
    """
    nodes = np.arange(len(best))
    parent, deictic = np.where(linked, best, nodes), np.isin(keys.person[heads], (1, 2))
    if (keys.speaker[heads[deictic]] < 0).any():
        # Each chain's first "I" or "you" is carried along it, since links only lead back.
        root, first = nodes.tolist(), dict[int, int]()
        for mention in np.flatnonzero(linked | deictic).tolist():
            own, root[mention] = heads[mention], root[parent[mention]]
            if deictic[mention]:
                earlier = first.setdefault(root[mention], own)
                if min(keys.speaker[earlier], keys.speaker[own]) < 0 and keys.turn[earlier] != keys.turn[own]:
                    parent[mention] = root[mention] = mention
                    first[mention] = own
    return group(parent, np.zeros(len(best), int)), parent != nodes

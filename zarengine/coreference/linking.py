"""From the network's rows to mentions, links and chains, in time linear in a document's length."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zarengine.coreference.discourse import Discourse, Window, mention_prosody
from zarengine.coreference.mention_pairs import FIRST, SECOND, MentionSpans, WordKeys, mention_pairs
from zarengine.kernels.clusters import Clusters, group
from zarengine.kernels.scorer import Scorer
from zarengine.models.network import Network
from zarengine.schema.speech import UNKNOWN

LIKELY = -1.0
"""The least log odds of a word that is taken for a possible head."""
_BLOCK = 128  # mentions that are answered at a time
_REACH = 384  # the earlier mentions that all of a block see
_PASSAGES = 64  # in one call of the network, which bounds memory
_ODDS, _FIRST_WORD, _LAST_WORD, _STATE = 0, 1, 2, slice(3, None)  # the columns of the network's rows


class Mentions(NamedTuple):
    """Possible mentions, sorted by their heads. No two have one span."""

    spans: MentionSpans
    states: np.ndarray


def find_mentions(discourse: Discourse, windows: Sequence[Window], network: Network) -> Mentions:
    """Run the network over the windows, and keep the likely mentions."""
    spans = [np.empty((3, 0), np.int64)]
    kept_rows = []
    for at in range(0, len(windows), _PASSAGES):
        some = windows[at : at + _PASSAGES]
        for window, rows in zip(some, network([discourse.passage(window) for window in some]), strict=True):
            own = np.arange(window.own_start, window.own_end) - window.word_start
            heads = own[rows[own, _ODDS] > LIKELY]
            in_window = np.stack([heads, rows[heads, _FIRST_WORD], rows[heads, _LAST_WORD]]).astype(np.int64)
            spans.append(window.word_start + in_window)
            kept_rows.append(rows[heads])
    found = MentionSpans(*np.concatenate(spans, 1))
    rows = np.concatenate(kept_rows or [np.empty((0, 4), np.float32)])
    # Of several heads with one span, the likeliest stays.
    order = np.argsort(-rows[:, _ODDS], kind="stable")
    _, likeliest = np.unique((found.first << 32 | found.last)[order], return_index=True)
    distinct = np.sort(order[likeliest])
    return Mentions(found.take(distinct), rows[distinct, _STATE])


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
        spans = mentions.spans
        count = len(spans.head)
        accent, nuclear = mention_prosody(discourse.prosody, spans, self.short_only)
        for_accent, for_nuclear = np.insert(self.prosody, UNKNOWN, 0, axis=1)
        document = discourse.analysis.word_document[spans.head]
        namesake = _namesakes(document, discourse.keys.word[spans.head])
        best = np.arange(count)
        chance = np.zeros(count)
        for low, high in pairwise([*np.flatnonzero(np.diff(document, prepend=-1)).tolist(), count]):
            for first in range(low, high, _BLOCK):
                block = np.arange(first, min(first + _BLOCK, high))
                seen = np.union1d(namesake[block], np.arange(max(low, first - _REACH), block[-1] + 1))
                states = mentions.states[seen] + for_accent[accent[seen]] + for_nuclear[nuclear[seen]]
                first_row = len(seen) - len(block)
                pairs = mention_pairs(spans.take(seen), seen, discourse.keys, first_row)
                choices = self.scorer(states, pairs, first_row, len(seen))
                chance[block] = choices.any_probability.ravel()
                best[block] = np.where(chance[block] > 1e-20, seen[choices.best.ravel()], block)
        return best, chance.round(3)


def _namesakes(document: np.ndarray, head_word: np.ndarray) -> np.ndarray:
    """Return for each mention its document's last earlier mention with the same head word, or else itself."""
    order = np.lexsort((head_word, document))
    repeats = (np.diff(head_word[order]) == 0) & (np.diff(document[order]) == 0)
    namesake = np.arange(len(order))
    namesake[order[1:][repeats]] = order[:-1][repeats]
    return namesake


def find_chains(keys: WordKeys, heads: np.ndarray, best: np.ndarray, linked: np.ndarray) -> tuple[Clusters, np.ndarray]:
    """Return the chains of two or more mentions, and which links were kept.

    A link is cut if it would chain an unknown speaker's "I" or "you" with another turn's, even through others.
    """
    nodes = np.arange(len(best))
    parent = np.where(linked, best, nodes)
    is_i_or_you = np.isin(keys.person[heads], (FIRST, SECOND))
    if (keys.speaker[heads[is_i_or_you]] < 0).any():
        # Each chain's first "I" or "you" is carried along it, since links only lead back.
        root = nodes.tolist()
        first_of_chain: dict[int, int] = {}
        for mention in np.flatnonzero(linked | is_i_or_you).tolist():
            own = heads[mention]
            root[mention] = root[parent[mention]]
            if is_i_or_you[mention]:
                earlier = first_of_chain.setdefault(root[mention], own)
                if min(keys.speaker[earlier], keys.speaker[own]) < 0 and keys.turn[earlier] != keys.turn[own]:
                    parent[mention] = root[mention] = mention
                    first_of_chain[mention] = own
    return group(parent, np.zeros(len(best), int)), parent != nodes

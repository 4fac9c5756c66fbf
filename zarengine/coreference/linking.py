"""From the network's rows to mentions, and to each mention's likely antecedents, in time linear in a text's length."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zarengine.coreference.discourse import Discourse, Window, mention_prosody
from zarengine.coreference.mention_pairs import MentionSpans, mention_pairs
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import bounds_of
from zarengine.kernels.scorer import Scorer
from zarengine.models.folder import Config
from zarengine.models.network import Network
from zarengine.schema.speech import UNKNOWN

LIKELY = -1.0
"""The least log odds of a word that is taken for a possible head."""
_BLOCK = 128  # mentions that are answered at a time
_REACH = 384  # the earlier mentions that all of a block see
_NEAR = 32  # the earlier mentions that are each a candidate; of those beyond, only the best is
_LOG_ODDS = (-7, 60)  # a candidate below these is dropped, and float32 holds none far above
_PASSAGES = 64  # in one call of the network, which bounds memory
_ODDS, _FIRST_WORD, _LAST_WORD, _STATE = 0, 1, 2, slice(3, None)  # the columns of the network's rows


class Mentions(NamedTuple):
    """Possible mentions, sorted by their heads. No two have one span."""

    spans: MentionSpans
    states: np.ndarray


class Candidates(NamedTuple):
    """Mention i may have the antecedents `mention[bounds[i]:bounds[i + 1]]`, the likeliest first."""

    mention: np.ndarray
    odds: np.ndarray
    """Against having no antecedent."""
    bounds: np.ndarray


def find_mentions(discourse: Discourse, windows: Sequence[Window], network: Network, width: int) -> Mentions:
    """Run the network over the windows, and keep the likely mentions. Their states have this `width`."""
    # There is room for all words, but only the rows that get filled take memory.
    states = np.empty((len(discourse.keys.word), width), np.float32)
    spans = [np.empty((3, 0), np.int64)]
    taken: set[tuple[int, int]] = set()
    for at in range(0, len(windows), _PASSAGES):
        some = windows[at : at + _PASSAGES]
        for window, rows in zip(some, network([discourse.passage(window) for window in some]), strict=True):
            filled = len(taken)
            heads = _distinct_heads(window, rows, taken)
            in_window = np.stack([heads, rows[heads, _FIRST_WORD], rows[heads, _LAST_WORD]]).astype(np.int64)
            spans.append(window.word_start + in_window)
            states[filled : len(taken)] = rows[heads, _STATE]
    return Mentions(MentionSpans(*np.concatenate(spans, 1)), states[: len(taken)])


def _distinct_heads(window: Window, rows: np.ndarray, taken: set[tuple[int, int]]) -> np.ndarray:
    """Return a window's likely heads, and add their spans to `taken`. Of several with one span, the likeliest stays."""
    own = np.arange(window.own_start, window.own_end) - window.word_start
    likely = own[rows[own, _ODDS] > LIKELY]
    likely = likely[np.argsort(-rows[likely, _ODDS], kind="stable")]
    edges = window.word_start + rows[likely[:, None], [_FIRST_WORD, _LAST_WORD]].astype(np.int64)
    heads = []
    for head, (first, last) in zip(likely.tolist(), edges.tolist(), strict=True):
        if (first, last) not in taken:
            taken.add((first, last))
            heads.append(head)
    return np.array(sorted(heads), np.int64)


class Linker:
    """Scores antecedents by the formula of zarengine.kernels.scorer.

    A mention's candidates are the _NEAR mentions before it; the best of the hundreds before those, which the kernel
    finds; and however far back it is, the last mention with the same head word.
    """

    def __init__(self, config: Config, tables: Sequence[np.ndarray]) -> None:
        """`tables` are the scorer's three, then `MentionScorer.prosody`."""
        table, weights, bias, prosody = tables
        hidden, dot = config.head.hidden, config.head.dot
        self.width = 2 * hidden + 2 * dot + 1
        self._edges = np.cumsum([hidden, hidden, dot, dot])
        self._kernel = Scorer(table, weights, bias, dot, specials=1)
        unused = UNREACHABLE + 1 - len(table)
        self._table = np.pad(table, ((0, unused), (0, 0)))
        self._weights = weights.ravel()
        self._bias = np.pad(bias.ravel(), (0, unused), constant_values=-np.inf)
        # A model with a prior has learnt nothing of accents: see zarengine.coreference.chaining.
        self._prosody = None if config.options["prior"] else np.insert(prosody, UNKNOWN, 0, axis=1)
        self._short_only = config.options["mentions"] == "short"

    def __call__(self, discourse: Discourse, mentions: Mentions) -> Candidates:
        """Return the candidates of all mentions."""
        spans = mentions.spans
        count = len(spans.head)
        accent, nuclear = mention_prosody(discourse.prosody, spans, self._short_only)
        document = discourse.analysis.word_document[spans.head]
        namesake = _namesakes(document, discourse.keys.word[spans.head])
        found = [np.empty(0, np.int64)]
        odds = [np.empty(0, np.float32)]
        counts = np.zeros(count, np.int64)
        for low, high in pairwise([*np.flatnonzero(np.diff(document, prepend=-1)).tolist(), count]):
            for first in range(low, high, _BLOCK):
                block = np.arange(first, min(first + _BLOCK, high))
                seen = np.arange(max(low, first - _REACH), block[-1] + 1)
                if seen[0] > low:
                    seen = np.union1d(namesake[block], seen)
                states = mentions.states[seen]
                if self._prosody is not None:
                    for_accent, for_nuclear = self._prosody
                    states += for_accent[accent[seen]] + for_nuclear[nuclear[seen]]
                rows = np.arange(len(seen) - len(block), len(seen))
                pairs = mention_pairs(spans.take(seen), seen, discourse.keys, rows[0])
                columns = self._shortlist(states, pairs, rows, np.searchsorted(seen, namesake[block]))
                log_odds = self._log_odds(states, pairs, rows, columns)
                order = np.argsort(-log_odds, 1, kind="stable")
                log_odds = np.take_along_axis(log_odds, order, 1)
                is_kept = log_odds > _LOG_ODDS[0]
                found.append(seen[np.take_along_axis(columns, order, 1)[is_kept]])
                odds.append(np.exp(log_odds[is_kept].clip(*_LOG_ODDS)))
                counts[block] = is_kept.sum(1)
        return Candidates(np.concatenate(found), np.concatenate(odds), bounds_of(counts))

    def _shortlist(self, states: np.ndarray, pairs: np.ndarray, rows: np.ndarray, namesake: np.ndarray) -> np.ndarray:
        """Return the columns of each row's candidates. Where there is none, the row itself stands, which is barred."""
        near = rows[:, None] - np.arange(1, min(_NEAR, len(states)) + 1)
        near = np.where(near >= 0, near, rows[:, None])
        if len(states) <= _NEAR + 1:
            return near
        far_pairs = pairs.copy()
        far_pairs[rows[:, None], near] = UNREACHABLE
        far_pairs[rows, namesake] = UNREACHABLE
        far = self._kernel(states, far_pairs, rows[0], len(states))
        best_far = np.where(far.any_probability.ravel() > 1e-20, far.best.ravel(), rows)
        return np.column_stack([near, best_far, np.where(namesake < rows - _NEAR, namesake, rows)])

    def _log_odds(self, states: np.ndarray, pairs: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the score of some columns for each row, less that of having no antecedent."""
        query, candidate, query_dot, candidate_dot, none = np.split(states, self._edges, 1)
        features = pairs[rows[:, None], columns]
        units = candidate[columns]
        units += self._table[features]
        units += query[rows, None]
        np.maximum(units, 0, out=units)
        products = (candidate_dot[columns] @ query_dot[rows, :, None]).squeeze(2)
        return units @ self._weights + products + self._bias[features] - none[rows]


def _namesakes(document: np.ndarray, head_word: np.ndarray) -> np.ndarray:
    """Return for each mention its document's last earlier mention with the same head word, or else itself."""
    order = np.lexsort((head_word, document))
    repeats = (np.diff(head_word[order]) == 0) & (np.diff(document[order]) == 0)
    namesake = np.arange(len(order))
    namesake[order[1:][repeats]] = order[:-1][repeats]
    return namesake

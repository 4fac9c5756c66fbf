"""The featuriser that training and inference share: texts in, the fused model's inputs out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zarengine.japanese.phrases import compound_starts, predicate_spans
from zarengine.kernels.pairs import UNREACHABLE, pair_features
from zarengine.kernels.ragged import pad
from zarengine.models.folder import ModelFolder
from zarengine.schema.errors import ZarError
from zarengine.text import tags
from zarengine.text.analysis import Analysis, analyse
from zarengine.text.subwords import Splitter, Subwords
from zarengine.text.windows import plan_windows

TOKEN_STEP = 8
"""A batch's tokens are padded to a multiple of this, since a CPU compiles a kernel for every new shape."""


class Window(NamedTuple):
    """What the model sees in one pass. A *node* is a content word: a query and a candidate."""

    tokens: np.ndarray
    """Subword ids, between the start and separator tokens."""
    words: np.ndarray
    """A row per word: its first and last position in `tokens`, its part of speech, form and lemma."""
    nodes: np.ndarray
    """Indexes into `words`."""
    pairs: np.ndarray
    queries: slice
    """The nodes that this window answers for."""
    first_node: int
    """The number, in the whole batch, of its node 0."""
    tails: np.ndarray
    """Per node, the last word of the predicate that it would head."""

    @property
    def rows(self) -> slice:
        """Its queries among the nodes of the whole batch."""
        return slice(self.first_node + self.queries.start, self.first_node + self.queries.stop)


def pad_windows(windows: Sequence[Window], padding: int) -> tuple[np.ndarray, ...]:
    """Return the tokens, words, nodes, lengths and pairs of a batch."""
    tokens, words, nodes, pairs, *_ = zip(*windows, strict=True)
    lengths = np.array([list(map(len, window[:3])) for window in windows])  # type: ignore[arg-type]
    return pad(tokens, padding, TOKEN_STEP), pad(words), pad(nodes), lengths, pad(pairs, UNREACHABLE)


@dataclass(frozen=True)
class Features:
    """A batch of texts, ready to be cut into windows."""

    analysis: Analysis
    subwords: Subwords
    compound_start: np.ndarray
    """Per word, as are the next two."""
    predicate_start: np.ndarray
    predicate_end: np.ndarray
    nodes: np.ndarray
    """The word of each node."""
    edges: tuple[int, int]
    word_rows: np.ndarray
    node_keys: tuple[np.ndarray, np.ndarray, np.ndarray]
    plan: np.ndarray
    """Per window: its range of subwords, its range of words, and its four positions in nodes."""
    predicates: np.ndarray | None = None
    """The nodes that are predicates, where a gold corpus gives them."""

    def window(self, index: int) -> Window:
        """Cut one window."""
        start, end, first_word, last_word, first, own_first, own_last, last = self.plan[index].tolist()
        tokens = np.empty(end - start + 2, np.int64)
        tokens[1:-1] = self.subwords.ids[start:end]
        tokens[0], tokens[-1] = self.edges
        words = self.word_rows[first_word:last_word].astype(np.int64)
        words[:, :2] -= start - 1
        words[0, 0] = max(words[0, 0], 1)  # the first word may begin before the window
        pairs = pair_features(*(key[first:last] for key in self.node_keys))
        queries = slice(own_first - first, own_last - first)
        nodes = self.nodes[first:last]
        return Window(tokens, words, nodes - first_word, pairs, queries, first, self.predicate_end[nodes] - first_word)


@dataclass(frozen=True)
class Featuriser:
    """One model's way of reading text."""

    splitter: Splitter
    lemmas: np.ndarray
    """The sorted hashes of the lemmas that have an embedding. Id 0 is for all others."""
    window: int
    """Subwords, with the start and separator tokens."""
    context: int

    def __call__(self, texts: Sequence[str]) -> Features:
        """Featurise a batch. No document's features depend on another's."""
        return self.from_analysis(analyse(texts))

    def from_analysis(self, analysis: Analysis) -> Features:
        """Featurise texts whose words are known."""
        words, subwords = analysis.words, self.splitter(analysis)
        compound_start, nodes = compound_starts(analysis), np.flatnonzero(tags.CONTENT[words.context])

        rows = np.empty((len(words.lemma), 5), np.int32)
        rows[:, 0], rows[:, 1], rows[:, 4] = subwords.first, subwords.last, self._lemma_ids(words.lemma)
        rows[:, 2], rows[:, 3] = tags.POS[words.context], tags.FORM[words.context]
        running = np.cumsum(np.append(np.uint64(0), words.lemma))
        keys = (analysis.word_sentence[nodes], words.lemma[nodes], running[nodes + 1] - running[compound_start[nodes]])

        # A word belongs where its last subword does.
        windows = plan_windows(subwords.bounds, analysis.document_sentences, self.window - 2, self.context)
        in_words = np.searchsorted(subwords.last, windows.astype(subwords.last.dtype))
        in_nodes = np.searchsorted(nodes, in_words)
        plan = np.hstack([windows[:, ::3], in_words[:, ::3], in_nodes])[in_nodes[:, 1] < in_nodes[:, 2]]
        edges = (self.splitter.vocabulary.start, self.splitter.vocabulary.separator)
        predicate_start, predicate_end = predicate_spans(analysis, compound_start)
        return Features(
            analysis, subwords, compound_start, predicate_start, predicate_end, nodes, edges, rows, keys, plan
        )

    def _lemma_ids(self, hashes: np.ndarray) -> np.ndarray:
        place = np.searchsorted(self.lemmas, hashes)
        return np.where(np.append(self.lemmas, np.uint64(0))[place] == hashes, place + 1, 0)


def featuriser_of(folder: ModelFolder) -> Featuriser:
    """Return the way in which a Japanese model reads text."""
    if "lemmas" not in folder.tensors:
        raise ZarError(f"{folder.path.name} is a {folder.config.architecture} model. This needs a Japanese one.")
    return Featuriser(folder.splitter, folder.tensors["lemmas"], folder.config.window, folder.config.context)

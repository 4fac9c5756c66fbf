"""The featuriser that training and inference share: texts in, the fused model's inputs out.

A *node* is a content word. Each node is both a query, which may need an argument or an antecedent, and a candidate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from zarengine.japanese.asides import hide_asides
from zarengine.japanese.memory import NOTHING, Remembered, remember
from zarengine.japanese.phrases import compound_starts, predicate_spans
from zarengine.japanese.voices import mark_turns, word_voices
from zarengine.kernels.pairs import UNREACHABLE, pair_features
from zarengine.kernels.ragged import pad
from zarengine.models.folder import ModelFolder
from zarengine.schema.errors import ZarError
from zarengine.text import tags
from zarengine.text.analysis import Analysis, analyse
from zarengine.text.subwords import Splitter, Subwords
from zarengine.text.timeline import Timeline
from zarengine.text.windows import plan_windows

TOKEN_STEP = 8
"""A batch's tokens are padded to a multiple of this, since a CPU compiles a kernel for every new shape."""


class WordColumn(IntEnum):
    """The columns of the matrix in which the network takes words."""

    FIRST_TOKEN = 0
    LAST_TOKEN = 1
    POS = 2
    FORM = 3
    LEMMA = 4
    VOICE = 5
    """Only a model with a memory has it."""


class NodeKeys(NamedTuple):
    """What decides the pair features of nodes."""

    sentence: np.ndarray
    lemma: np.ndarray
    compound: np.ndarray
    """A hash of the lemmas of the compound noun that the node ends."""


@dataclass(frozen=True)
class WindowPlan:
    """The ranges of subwords, words and nodes that each window covers, numbered through the batch."""

    token_start: np.ndarray
    token_end: np.ndarray
    word_start: np.ndarray
    word_end: np.ndarray
    node_start: np.ndarray
    own_start: np.ndarray
    """The nodes that a window answers for are `own_start:own_end`. The others are only its context."""
    own_end: np.ndarray
    node_end: np.ndarray

    def __len__(self) -> int:
        return len(self.token_start)

    @property
    def lengths(self) -> np.ndarray:
        """The tokens in each window, with the start and separator tokens."""
        return self.token_end - self.token_start + 2


class Window(NamedTuple):
    """What the model sees in one pass."""

    tokens: np.ndarray
    """Subword ids, between the start and separator tokens."""
    words: np.ndarray
    """A row of `WordColumn`s per word."""
    nodes: np.ndarray
    """Indexes into `words`."""
    pairs: np.ndarray
    """Nodes x nodes: see zarengine.kernels.pairs."""
    queries: slice
    """The nodes that this window answers for."""
    first_node: int
    """The number, in the whole batch, of its node 0."""
    tails: np.ndarray
    """Per node, the last word of the predicate that it would head."""
    remembered: np.ndarray
    """Further candidates, from before the window, numbered through the batch."""
    remembered_pairs: np.ndarray
    """Nodes x remembered."""

    @property
    def inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the network takes."""
        return self.tokens, self.words, self.nodes

    @property
    def rows(self) -> slice:
        """Its queries among the nodes of the whole batch."""
        return slice(self.first_node + self.queries.start, self.first_node + self.queries.stop)

    @property
    def candidates(self) -> np.ndarray:
        """The remembered nodes and then its own, numbered through the batch."""
        return np.concatenate([self.remembered, self.first_node + np.arange(len(self.nodes))])


class PaddedWindows(NamedTuple):
    """Several windows, as the torch module takes them."""

    tokens: np.ndarray
    words: np.ndarray
    nodes: np.ndarray
    lengths: np.ndarray
    """Per window, its numbers of tokens, words and nodes."""
    pairs: np.ndarray


def pad_windows(windows: Sequence[Window], padding: int) -> PaddedWindows:
    """Stack windows, without what they remember. `padding` is the id of the padding token."""
    return PaddedWindows(
        tokens=pad([window.tokens for window in windows], padding, TOKEN_STEP),
        words=pad([window.words for window in windows]),
        nodes=pad([window.nodes for window in windows]),
        lengths=np.array([[len(array) for array in window.inputs] for window in windows]),
        pairs=pad([window.pairs for window in windows], UNREACHABLE),
    )


@dataclass(frozen=True)
class Features:
    """A batch of texts, ready to be cut into windows."""

    analysis: Analysis
    subwords: Subwords
    compound_start: np.ndarray
    """Per word, the first word of the compound that it ends."""
    predicate_start: np.ndarray
    """Per word, the first word of the predicate that it would head."""
    predicate_end: np.ndarray
    """Per word, the last word of the predicate that it would head."""
    nodes: np.ndarray
    """The word of each node."""
    edges: tuple[int, int]
    """The ids of the start and separator tokens."""
    word_rows: np.ndarray
    """A row of `WordColumn`s per word, with tokens numbered through the batch."""
    node_keys: NodeKeys
    plan: WindowPlan
    memories: Sequence[Remembered]
    """Per window."""
    predicates: np.ndarray | None = None
    """The nodes that are predicates, where a gold corpus gives them."""

    def window(self, index: int) -> Window:
        """Cut one window."""
        plan = self.plan
        token_start, token_end = int(plan.token_start[index]), int(plan.token_end[index])
        tokens = np.empty(token_end - token_start + 2, np.int64)
        tokens[1:-1] = self.subwords.ids[token_start:token_end]
        tokens[0], tokens[-1] = self.edges

        word_start = plan.word_start[index]
        words = self.word_rows[word_start : plan.word_end[index]].astype(np.int64)
        words[:, : WordColumn.POS] -= token_start - 1
        # The first word may begin before the window.
        words[0, WordColumn.FIRST_TOKEN] = max(words[0, WordColumn.FIRST_TOKEN], 1)

        first = int(plan.node_start[index])
        inside = slice(first, plan.node_end[index])
        memory = self.memories[index]
        lemma = self.node_keys.lemma
        return Window(
            tokens=tokens,
            words=words,
            nodes=self.nodes[inside] - word_start,
            pairs=pair_features(*(key[inside] for key in self.node_keys)),
            queries=slice(int(plan.own_start[index]) - first, int(plan.own_end[index]) - first),
            first_node=first,
            tails=self.predicate_end[self.nodes[inside]] - word_start,
            remembered=memory.nodes,
            remembered_pairs=memory.features + (lemma[inside, None] == lemma[memory.nodes]),
        )


@dataclass(frozen=True)
class Featuriser:
    """One model's way of reading text."""

    splitter: Splitter
    lemmas: np.ndarray
    """The sorted hashes of the lemmas that have an embedding. Id 0 is for all others."""
    window: int
    """Subwords, with the start and separator tokens."""
    context: int
    """How many of them may repeat the end of the window before."""
    memory: int = 0
    """How many earlier entities a window remembers. A model with a memory is also told who speaks."""

    def __call__(self, texts: Sequence[str], timeline: Timeline | None = None) -> Features:
        """Featurise a batch. No document's features depend on another's."""
        timeline = timeline or Timeline(texts)
        return self.from_analysis(analyse(list(map(hide_asides, texts)), cuts=timeline.cuts), timeline)

    def from_analysis(self, analysis: Analysis, timeline: Timeline) -> Features:
        """Featurise texts whose words are known."""
        vocabulary = self.splitter.vocabulary
        subwords = self.splitter(analysis)
        if self.memory:
            subwords = mark_turns(subwords, analysis, timeline, vocabulary.separator)
        compound_start = compound_starts(analysis)
        predicate_start, predicate_end = predicate_spans(analysis, compound_start)
        nodes = np.flatnonzero(tags.CONTENT[analysis.words.context])
        plan = self._plan(analysis, subwords, nodes)
        memories = [NOTHING] * len(plan)
        if self.memory:
            memories = remember(analysis, nodes, compound_start, plan.node_start, timeline.titles, self.memory)
        return Features(
            analysis=analysis,
            subwords=subwords,
            compound_start=compound_start,
            predicate_start=predicate_start,
            predicate_end=predicate_end,
            nodes=nodes,
            edges=(vocabulary.start, vocabulary.separator),
            word_rows=self._word_rows(analysis, subwords, timeline),
            node_keys=_node_keys(analysis, nodes, compound_start),
            plan=plan,
            memories=memories,
        )

    def _word_rows(self, analysis: Analysis, subwords: Subwords, timeline: Timeline) -> np.ndarray:
        words = analysis.words
        rows = np.empty((len(words.lemma), len(WordColumn) if self.memory else WordColumn.VOICE), np.int32)
        rows[:, WordColumn.FIRST_TOKEN] = subwords.first
        rows[:, WordColumn.LAST_TOKEN] = subwords.last
        rows[:, WordColumn.POS] = tags.POS[words.context]
        rows[:, WordColumn.FORM] = tags.FORM[words.context]
        place = np.searchsorted(self.lemmas, words.lemma)
        is_known = np.append(self.lemmas, np.uint64(0))[place] == words.lemma
        rows[:, WordColumn.LEMMA] = np.where(is_known, place + 1, 0)
        if self.memory:
            rows[:, WordColumn.VOICE] = word_voices(analysis, timeline)
        return rows

    def _plan(self, analysis: Analysis, subwords: Subwords, nodes: np.ndarray) -> WindowPlan:
        """Plan the windows that have any node to answer for. A word belongs where its last subword does."""
        in_tokens = plan_windows(subwords.bounds, analysis.document_sentences, self.window - 2, self.context)
        in_words = np.searchsorted(subwords.last, in_tokens.astype(subwords.last.dtype))
        in_nodes = np.searchsorted(nodes, in_words)
        _, own_start, own_end, _ = in_nodes.T
        needed = own_start < own_end
        token_start, _, _, token_end = in_tokens[needed].T
        word_start, _, _, word_end = in_words[needed].T
        return WindowPlan(token_start, token_end, word_start, word_end, *in_nodes[needed].T)


def _node_keys(analysis: Analysis, nodes: np.ndarray, compound_start: np.ndarray) -> NodeKeys:
    lemma = analysis.words.lemma
    running = np.cumsum(np.append(np.uint64(0), lemma))
    return NodeKeys(analysis.word_sentence[nodes], lemma[nodes], running[nodes + 1] - running[compound_start[nodes]])


def featuriser_of(folder: ModelFolder) -> Featuriser:
    """Return the way in which a Japanese model reads text."""
    config = folder.config
    if "lemmas" not in folder.tensors:
        raise ZarError(f"{folder.path.name} is a {config.architecture} model. This needs a Japanese one.")
    return Featuriser(folder.splitter, folder.tensors["lemmas"], config.window, config.context, config.head.memory)

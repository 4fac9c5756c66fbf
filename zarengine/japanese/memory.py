"""The memory: which earlier mentions a window may still choose as antecedents, however far back they are.

An *entity* here is a noun phrase, told from others by its spelling. It gains salience each time that it is a topic, a
subject or an object, or is a proper name. A window remembers the entities that are most salient at its start, each by
one real mention. The choice reads only the text, so all windows of a document can be encoded at once.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from zarengine.japanese.phrases import NOMINAL, PROPER
from zarengine.kernels.pairs import FEATURES
from zarengine.text.analysis import Analysis
from zarengine.text.tags import pos, word

ORDINARY, PROMINENT, SUBJECT = range(3)
"""An entity's role: one of many, one of the few that are mentioned most, or what the whole document is about."""
_AGES = (40, 80, 160, 400)  # nodes between the mention and the window
_COUNTS = (2, 4)  # mentions so far
SHAPE = (3, len(_AGES) + 1, len(_COUNTS) + 1, 2)
"""The factors of a remembered candidate's pair feature: role, age, count, and whether it has the query's lemma."""

_FADING = 250  # nodes, over which salience falls to a third or so
_PROMINENT = 3  # entities
_TRACKED = 8  # times as many entities as are remembered are followed, which keeps the time linear
_TOPIC_WEIGHT = 3.0
_SUBJECT_WEIGHT = 2.0
_PARTICLE_WEIGHT = pos("助詞") * (
    _TOPIC_WEIGHT * word("は") + _SUBJECT_WEIGHT * word("が", "も", "って") + 1.0 * word("を")
)
_NAME_WEIGHT = 0.5 * PROPER + 0.5 * pos("名詞-固有名詞-人名")
_NAMES_A_THING = NOMINAL & ~pos("代名詞", "名詞-数詞", "名詞-普通名詞-副詞可能", "接尾辞-名詞的-副詞可能", "形状詞")
_EMPTY_NOUNS = frozenset(["こと", "事", "もの", "物", "方", "ほう", "わけ", "はず", "必要", "気"])


class Remembered(NamedTuple):
    """The candidates that one window has from earlier ones."""

    nodes: np.ndarray
    features: np.ndarray
    """Each one's pair feature with a query of another lemma. With the same lemma it is one more."""


NOTHING = Remembered(np.empty(0, np.int64), np.empty(0, np.uint8))


class _Mention(NamedTuple):
    node: int
    spelling: str
    weight: float


@dataclass(slots=True)
class _Entity:
    node: int
    """The mention that stands for it: the latest, but a topic or a subject is not given up for a lesser one."""
    is_subject: bool = False
    count: int = 0
    total: float = 0
    salience: float = -math.inf
    """The logarithm of the faded sum of its weights, plus a term that is the same for all entities at any moment."""

    def add(self, mention: _Mention) -> None:
        if mention.weight >= _SUBJECT_WEIGHT or not self.is_subject:
            self.node = mention.node
            self.is_subject = mention.weight >= _SUBJECT_WEIGHT
        self.count += 1
        self.total += mention.weight
        now = mention.node / _FADING
        self.salience = now + math.log(mention.weight + math.exp(self.salience - now))


class _Reader:
    """Goes through one document's mentions in order."""

    def __init__(self, title: str | None, size: int) -> None:
        self.title = "".join((title or "").split())
        self.size = size
        self.entities: dict[str, _Entity] = {}
        self.subject: _Entity | None = None

    def read(self, mention: _Mention) -> None:
        is_title = mention.spelling == self.title
        if is_title:
            mention = mention._replace(weight=max(mention.weight, 1))
        if not mention.weight:
            return
        entity = self.entities.setdefault(mention.spelling, _Entity(mention.node))
        entity.add(mention)
        if is_title or (self.subject is None and mention.weight >= _TOPIC_WEIGHT):
            self.subject = entity

    def recall(self, now: int) -> Remembered:
        """Return what a window that starts at the node `now` remembers."""
        recent = nlargest(_TRACKED * self.size, self.entities.values(), attrgetter("salience"))
        frequent = nlargest(self.size, self.entities.values(), attrgetter("total"))
        kept = {id(entity) for entity in (*recent, *frequent, self.subject)}
        self.entities = {spelling: entity for spelling, entity in self.entities.items() if id(entity) in kept}

        ranked = [(self.subject, SUBJECT)] if self.subject else []
        ranked += [(entity, PROMINENT) for entity in frequent[:_PROMINENT]]
        ranked += [(entity, ORDINARY) for entity in recent[: self.size]]
        chosen: dict[int, tuple[int, int, int]] = {}
        for entity, role in ranked:
            chosen.setdefault(entity.node, (entity.node, role, entity.count))
        if not chosen:
            return NOTHING
        nodes, roles, counts = np.array(list(chosen.values())[: self.size]).T
        factors = (roles, np.searchsorted(_AGES, now - nodes), np.searchsorted(_COUNTS, counts, "right"), 0)
        return Remembered(nodes, (FEATURES + np.ravel_multi_index(factors, SHAPE)).astype(np.uint8))


def remember(
    analysis: Analysis,
    node_words: np.ndarray,
    compound_start: np.ndarray,
    window_starts: np.ndarray,
    titles: Sequence[str | None],
    size: int,
) -> list[Remembered]:
    """Return, for each window, up to `size` of the nodes that come before its first, `window_starts[i]`."""
    node_document = analysis.word_document[node_words]
    memories = [NOTHING] * len(window_starts)
    window_document = node_document[window_starts]
    document_starts = np.searchsorted(node_document, window_document)
    reader = _Reader(None, size)
    document = -1
    read_to = 0
    for window in np.flatnonzero(window_starts > document_starts).tolist():
        start = int(window_starts[window])
        # A document's last window is filled with context, and so may start before the one before it.
        if window_document[window] != document or start < read_to:
            document = window_document[window]
            reader = _Reader(titles[document], size)
            read_to = document_starts[window]
        for mention in _mentions(analysis, node_words, compound_start, read_to, start):
            reader.read(mention)
        read_to = start
        memories[window] = reader.recall(start)
    return memories


def _mentions(
    analysis: Analysis, node_words: np.ndarray, compound_start: np.ndarray, first: int, last: int
) -> Iterator[_Mention]:
    """Yield the noun phrases that end in the nodes `first:last`. Some word must come after those."""
    words = analysis.words
    heads = node_words[first:last]
    ends_phrase = _NAMES_A_THING[words.context[heads]] & (compound_start[heads + 1] > heads)
    heads = heads[ends_phrase]
    starts = compound_start[heads]
    # と and に before は make no topic of the same strength, so only the very next word counts.
    weights = _PARTICLE_WEIGHT[words.context[heads + 1]]
    weights += np.maximum(_NAME_WEIGHT[words.context[heads]], _NAME_WEIGHT[words.context[starts]])
    columns = (first + np.flatnonzero(ends_phrase), words.start[starts], words.end[heads], weights)
    for node, start, end, weight in zip(*(column.tolist() for column in columns), strict=True):
        spelling = analysis.text[start:end].replace(" ", "")
        if spelling not in _EMPTY_NOUNS:
            yield _Mention(node, spelling, weight)

"""A document with coreference chains as the arrays that train the coreference model."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from zarengine.schema.chains import ChainDocument, Token
from zarengine.schema.relations import IGNORED
from zarengine.schema.speech import Speech
from zarengine.text.analysis import Analysis

_PIECE_TOKENS = 2000
_DEEPEST = 50  # steps from a token to its sentence's root, which also ends a cycle


class WordTargets(NamedTuple):
    """What the model should say of each word: arrays or tensors, with IGNORED where there is nothing to learn."""

    first: Any
    """The first word of the mention that this word heads."""
    last: Any
    entity: Any
    """A number that all mentions of one entity share."""
    kind: Any
    """The class of that entity, such as person or place."""
    tag: Any
    """The word's part of speech."""
    parent: Any
    """The word that it depends on."""
    relation: Any
    """The class of that dependency."""

    def shifted(self, words_before: int) -> "WordTargets":
        """Return the targets for a batch in which other documents' words come first."""

        def shift(words: np.ndarray) -> np.ndarray:
            return np.where(words >= 0, words + words_before, words)

        return self._replace(first=shift(self.first), last=shift(self.last), parent=shift(self.parent))


class LooseMentions(NamedTuple):
    """Mentions that have no head word yet, as arrays or tensors. The model in training chooses their heads."""

    first: Any
    last: Any
    entity: Any
    is_asked: Any
    """Whether the mention's antecedents are labelled."""

    def shifted(self, words_before: int) -> "LooseMentions":
        """Return the mentions for a batch in which other documents' words come first."""
        return self._replace(first=self.first + words_before, last=self.last + words_before)


class Classes(NamedTuple):
    """The names of the classes that the side tasks tell apart."""

    kinds: list[str]
    tags: list[str]
    relations: list[str]


def find_classes(documents: Sequence[ChainDocument]) -> Classes:
    """Return all classes that a corpus uses."""
    mentions = [mention for document in documents for mention in document.mentions]
    tokens = [token for document in documents for token in document.tokens]
    return Classes(
        kinds=sorted({mention.kind for mention in mentions if mention.kind}),
        tags=sorted({token.tag for token in tokens if token.tag}),
        relations=sorted({token.relation for token in tokens if token.relation}),
    )


def pieces(document: ChainDocument) -> list[ChainDocument]:
    """Cut a long document between sentences, since the loss compares all pairs of its mentions."""
    sentence = np.array([token.sentence for token in document.tokens])
    sentence_start = np.searchsorted(sentence, sentence)
    piece = sentence_start * ceil(len(sentence) / _PIECE_TOKENS) // len(sentence)
    return [document.keeping((piece == number).tolist()) for number in np.unique(piece)]


def _depth(tokens: Sequence[Token], at: int) -> int:
    """Return how many dependencies lead from a token to its sentence's root."""
    for steps in range(_DEEPEST):
        parent = tokens[at].head
        if parent is None or parent == at:
            return steps
        at = parent
    return _DEEPEST


def mention_heads(document: ChainDocument) -> dict[int, int]:
    """Give each mention a token of its own as its head, and return the mention of each such token.

    The head is the syntactic one. Where a smaller mention has that, as in a coordination, it is a conjunction or the
    highest free token. Without syntax, it is the last word that no smaller mention holds.
    """
    tokens = document.tokens
    mention_of: dict[int, int] = {}
    in_smaller: set[int] = set()
    lengths = [mention.last - mention.first for mention in document.mentions]
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        mention = document.mentions[number]
        span = range(mention.first, mention.last + 1)
        free = [at for at in span if at not in mention_of]
        if not free:
            continue
        if tokens[mention.first].head is None:
            head = max(free, key=lambda at: (at not in in_smaller, tokens[at].text.isalnum(), at))
        else:
            head = min(span, key=lambda at: (tokens[at].relation == "punct", _depth(tokens, at)))
            if head in mention_of:
                head = min(free, key=lambda at: (tokens[at].relation != "cc", at in in_smaller, _depth(tokens, at)))
        mention_of[head] = number
        in_smaller.update(span)
    return mention_of


def word_targets(
    document: ChainDocument, speech: Speech, analysis: Analysis, classes: Classes
) -> tuple[WordTargets, LooseMentions]:
    """Return the targets of a document's words. A token that is several words is represented by its longest."""
    words = analysis.words
    word_offsets = analysis.folded.source_start[words.start]
    first_word, end_word = np.searchsorted(word_offsets, speech.offsets.T)
    is_alphanumeric = np.char.isalnum(analysis.folded.codes[words.start].view("U1"))
    merit = 2 * (words.end - words.start) + is_alphanumeric
    word_of = [
        first + int(merit[first:end].argmax()) if first < end else IGNORED
        for first, end in zip(first_word, end_word, strict=True)
    ]
    kind_ids, tag_ids, relation_ids = ({name: at for at, name in enumerate(names)} for names in classes)

    targets = WordTargets(*np.full((len(WordTargets._fields), len(word_offsets)), IGNORED))
    for token, word in zip(document.tokens, word_of, strict=True):
        if word != IGNORED:
            targets.tag[word] = tag_ids.get(token.tag or "", IGNORED)
            targets.parent[word] = IGNORED if token.head is None else word_of[token.head]
            targets.relation[word] = relation_ids.get(token.relation or "", IGNORED)
    entity_ids: dict[str, int] = {}
    loose = []
    for mention in [] if document.has_heads else document.mentions:
        first, last = first_word[mention.first], end_word[mention.last] - 1
        is_asked = document.asked is None or (mention.first, mention.last) in document.asked
        if first <= last:
            loose.append((first, last, entity_ids.setdefault(mention.entity, len(entity_ids)), is_asked))
    for head, number in (mention_heads(document) if document.has_heads else {}).items():
        mention = document.mentions[number]
        word = word_of[head]
        if word != IGNORED:
            targets.first[word] = first_word[mention.first]
            targets.last[word] = end_word[mention.last] - 1
            targets.entity[word] = entity_ids.setdefault(mention.entity, len(entity_ids))
            targets.kind[word] = kind_ids.get(mention.kind or "", IGNORED)
    return targets, LooseMentions(*np.array(loose, np.int64).reshape(-1, len(LooseMentions._fields)).T)

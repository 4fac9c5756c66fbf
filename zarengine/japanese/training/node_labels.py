"""All that is known of each node of some featurised documents, from complete labels and from partial ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zarengine.japanese.features import Features
from zarengine.japanese.labels import ACCEPTED, LABELLED, NodeAnswers, known_queries, node_answers
from zarengine.japanese.phrases import NOMINAL, PROPER, auxiliaries
from zarengine.japanese.unsaid import SOMEONE, Omission, UnsaidDocument
from zarengine.japanese.voices import FIRST, FIRST_PLURAL, PERSON_WORDS, PERSONS, SECOND, THIRD
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import CASES, COREFERENCE, referent_target
from zarengine.text.tags import pos, word

UNLABELLED = -1
_GA, _O, _GA2 = (CASES.index(case) for case in ("ga", "o", "ga2"))
_REFERENTS = {"I": "author", "we": "author", "you": "reader", SOMEONE: "someone"}
_HEARD_AS = {"I": (FIRST,), "we": (FIRST, FIRST_PLURAL), "you": (SECOND,)}
_TITLES = ("さん", "氏", "君", "くん", "ちゃん", "様", "さま", "殿")


@dataclass(frozen=True)
class NodeLabels:
    """A query that is neither in `answers`, nor `known`, nor `bounded` is unlabelled, and stays out of the loss."""

    answers: NodeAnswers
    known: np.ndarray
    """Nodes x relations: whether having no answers means "none"."""
    bounded: NodeAnswers
    """Queries of which it is only known that the sentence does not lack their answer. That is none, someone or
    something, a word of the same sentence, or one of these participants, whose label is on another predicate."""
    needed: np.ndarray
    """Nodes x cases: 1 if the sentence needs this argument written out, 0 if not, or UNLABELLED."""
    person: np.ndarray
    """Nodes x cases: an index into PERSONS, or UNLABELLED."""


def label_nodes(features: Features, documents: Sequence[GoldDocument]) -> NodeLabels:
    """Return the labels of all nodes."""
    shape = (len(features.nodes), len(CASES))
    labels = NodeLabels(
        answers=node_answers(features, documents),
        known=known_queries(features, documents),
        bounded={},
        needed=np.full(shape, UNLABELLED, np.int8),
        person=np.full(shape, UNLABELLED, np.int8),
    )
    is_auxiliary = auxiliaries(features.predicate_end)
    for number, document in enumerate(documents):
        if isinstance(document, UnsaidDocument):
            _UnsaidNodes(features, number, document, is_auxiliary).fill(labels)
    return labels


class _UnsaidNodes:
    """The nodes of one `UnsaidDocument`. Arrays count from its first node, and offsets from its first character."""

    def __init__(self, features: Features, number: int, document: UnsaidDocument, is_auxiliary: np.ndarray) -> None:
        analysis = features.analysis
        word_range = analysis.words.bounds[analysis.document_sentences[number : number + 2]]
        self.first, last = np.searchsorted(features.nodes, word_range).tolist()
        self.document = document
        self.words = features.nodes[self.first : last]
        self.context = analysis.words.context
        base = analysis.folded.source_bounds[number]
        self.start, self.end = np.subtract(analysis.source_span(self.words, self.words), base)
        self.compound_start = features.compound_start[self.words]
        self.phrase_start = analysis.source_span(self.compound_start, self.words)[0] - base
        self.ends_compound = np.append(self.compound_start[1:] > self.words[:-1], True)[: len(self.words)]
        self.is_auxiliary = is_auxiliary[self.words]
        inflects = pos("動詞", "形容詞")[self.context[self.words]] | (features.predicate_end[self.words] > self.words)
        self.is_predicate = inflects & ~self.is_auxiliary
        self.sentence = np.searchsorted([start for start, _ in document.sentences], self.start, "right") - 1
        self.mentions = {key: self._mentions(names) for key, names in document.entities.items()}
        phrases = zip(self.phrase_start.tolist(), self.end.tolist(), strict=True)
        self.person = np.array([PERSON_WORDS.get(document.text[start:end], THIRD) for start, end in phrases], int)

    def fill(self, labels: NodeLabels) -> None:
        """Add this document's labels."""
        is_sure = ~np.isin(self.sentence, self.document.unsure)
        labels.needed[np.ix_(self.first + np.flatnonzero(is_sure), [_GA, _O, _GA2])] = 0
        participants: dict[int, dict[int, int]] = defaultdict(dict)
        for omission in self.document.omitted:
            at = self._predicate(omission)
            if at is None:
                continue
            query = (self.first + at, self._case(omission, at))
            labels.answers[query] = self._targets(omission, at)
            labels.needed[query] = UNLABELLED if omission.optional else omission.is_needed
            said_as = omission.quoted_as or omission.who
            labels.person[query] = PERSONS.index(said_as) if said_as in PERSONS else THIRD
            participants[omission.sentence] |= dict.fromkeys(labels.answers[query], ACCEPTED)
        for at in np.flatnonzero(self.is_predicate & is_sure).tolist():
            for query in ((self.first + at, _GA), (self.first + at, _O)):
                if query not in labels.answers:
                    labels.bounded[query] = participants[int(self.sentence[at])]
        self._link_names(labels)

    def _mentions(self, names: Sequence[str]) -> np.ndarray:
        """Return the nodes in which an entity's names end. A name in a longer noun, 京都 in 京都駅, does not count."""
        ends = [match.end() for name in names for match in re.finditer(re.escape(name), self.document.text)]
        named = np.isin(self.end, ends)
        has_suffix = np.append(pos("接尾辞")[self.context[self.words[1:]]], False)[: len(named)]
        with_suffix = np.append(False, (named & has_suffix & ~self.ends_compound)[:-1])[: len(named)]
        is_title = np.isin([self.document.text[a:b] for a, b in zip(self.start, self.end, strict=True)], _TITLES)
        return np.flatnonzero((named | (with_suffix & is_title)) & self.ends_compound)

    def _predicate(self, omission: Omission) -> int | None:
        """Return the node that heads a label's predicate: the first that ends a compound, or is no noun."""
        inside = np.arange(
            np.searchsorted(self.end, omission.start, "right"), np.searchsorted(self.start, omission.end)
        )
        if not len(inside):
            return None
        own = inside[~self.is_auxiliary[inside]]
        if len(predicates := own[self.is_predicate[own]]):
            return int(predicates[0])
        at = int(own[-1] if len(own) else inside[0])
        while not self.ends_compound[at]:
            at += 1
        return at

    def _case(self, omission: Omission, at: int) -> int:
        """Return the case that the Kyoto scheme gives a label."""
        if self.document.is_liking(omission):
            return _GA2 if omission.case == "ga" else _GA
        if omission.case == "o":
            return _O
        # In 背が高い the word before is the subject, and the one who is tall is ga2.
        before = self.compound_start[at] - 1
        follows_subject = before > 0 and (pos("助詞-格助詞") & word("が"))[self.context[before]]
        return _GA2 if follows_subject and NOMINAL[self.context[before - 1]] else _GA

    def _targets(self, omission: Omission, at: int) -> dict[int, int]:
        """Return a label's right answers. Of an entity's mentions, the nearest earlier one is preferred."""
        if omission.who in self.mentions:
            mentions = self.mentions[omission.who]
            preferred = (self.first + mentions[mentions < at][-1:]).tolist()
        else:
            preferred = [referent_target(_REFERENTS[omission.who])]
            # In a dialogue or a quotation, 私 may be somebody else.
            has_one_voice = not self.document.turns and not omission.quoted_as
            mentions = np.flatnonzero(np.isin(self.person, _HEARD_AS.get(omission.who, ())) & has_one_voice)
        return dict.fromkeys((self.first + mentions).tolist(), ACCEPTED) | dict.fromkeys(preferred, LABELLED)

    def _link_names(self, labels: NodeLabels) -> None:
        """Teach that an entity's proper names corefer. Its common nouns may also occur in another sense."""
        is_name = PROPER[self.context[self.words]] | PROPER[self.context[self.compound_start]]
        for mentions in self.mentions.values():
            nodes = (self.first + mentions).tolist()
            for place in np.flatnonzero(is_name[mentions]).tolist():
                if is_name[mentions[:place]].any():
                    labels.answers[nodes[place], COREFERENCE] = dict.fromkeys(nodes[:place], ACCEPTED)

"""Who or what each antecedent is: its entity's name, and whether the predicate's speaker would call it I, we or you."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zarengine.japanese.features import Features
from zarengine.japanese.links import Arguments
from zarengine.japanese.participants import AUTHOR, READER, Participants
from zarengine.japanese.phrases import NOMINAL, PROPER
from zarengine.japanese.voices import FIRST, FIRST_PLURAL, PERSON_WORDS, SECOND, THIRD, in_quotation
from zarengine.kernels.clusters import Clusters
from zarengine.schema.relations import OVERT
from zarengine.text.tags import pos

_SPACE_IN_NAME = re.compile(r"(?<![ -~])\s|\s(?![ -~])")
_POINTS_BACK = re.compile(
    r"同.$|同(?:容疑者|選手|被告|大学|地区|会社|作品)$|[当本][寺社作書項]$|自[分身ら]$|本人$|両[者氏人]$"
)
VAGUE, COMMON, NAME = range(3)
"""How much a mention tells: 彼 or 同社; 寺; 清水寺."""


class _Mention(NamedTuple):
    spelling: str
    tells: int


class Identities(NamedTuple):
    """Per argument."""

    entity: list[str | None]
    person: np.ndarray
    """An index into PERSONS."""
    is_character: np.ndarray
    """Whether it is someone of the text who says, or is told, the quotation that the predicate is in."""


class Entities:
    """The entities of a batch."""

    def __init__(
        self,
        texts: Sequence[str],
        features: Features,
        clusters: Clusters,
        people: Participants,
        speakers: Sequence[str],
    ) -> None:
        self._source = "\n".join(texts)
        self._features = features
        self._people = people
        self._speakers = [*speakers, None]  # so that speaker -1 has no name
        self._cluster = np.full(len(features.nodes), -1)
        self._cluster[clusters.mentions] = np.repeat(np.arange(len(clusters.referent)), np.diff(clusters.bounds))
        self._referent = np.append(clusters.referent, 0)
        self._clusters = clusters

    @cached_property
    def _cluster_names(self) -> list[_Mention | None]:
        """Each cluster's name, and then None for the nodes that are in no cluster."""
        clusters = self._clusters
        mentions = self._mentions(clusters.mentions)
        meant = self._people.speaker(clusters.mentions[clusters.bounds[:-1]], clusters.referent)
        names: list[_Mention | None] = []
        for speaker, (low, high) in zip(meant.tolist(), pairwise(clusters.bounds.tolist()), strict=True):
            speaker_name = self._speakers[speaker]
            names.append(_Mention(speaker_name, NAME) if speaker_name else _fullest(mentions[low:high]))
        return [*names, None]

    def cluster_names(self) -> list[str | None]:
        """Return the fullest form that tells a reader who or what each cluster is."""
        return [name.spelling if name else None for name in self._cluster_names[:-1]]

    def identify(self, arguments: Arguments, person_scores: np.ndarray | None) -> Identities:
        """Say who or what each argument is. `person_scores` are the model's, if it has any."""
        in_text = np.flatnonzero(arguments.target >= 0)
        nodes = arguments.target[in_text]
        mentions = self._mentions(nodes)
        meant = self._people.speaker(arguments.predicate, arguments.target)
        entity = [self._speakers[speaker] for speaker in meant.tolist()]
        for row, mention, cluster in zip(in_text.tolist(), mentions, self._cluster[nodes].tolist(), strict=True):
            entity[row] = _entity_name(mention, self._cluster_names[cluster])

        quoted = in_quotation(self._features.analysis)[self._features.nodes]
        person = np.select([arguments.target == AUTHOR, arguments.target == READER], [FIRST, SECOND], THIRD)
        person[in_text] = self._person_of_words(nodes, mentions, arguments.predicate[in_text], quoted)
        is_character = np.zeros(len(person), bool)
        if person_scores is not None:
            is_plural = (arguments.target == AUTHOR) & (person_scores[:, FIRST_PLURAL] > person_scores[:, FIRST])
            person[is_plural] = FIRST_PLURAL
            noted = person_scores.argmax(1)
            is_told = quoted[arguments.predicate] & (arguments.kind != OVERT) & (noted != THIRD)
            is_character = is_told & (arguments.target >= 0) & (person == THIRD)
            # The narrator is "you" in what others say to them.
            is_narrator = is_told & (arguments.target == AUTHOR) & (noted == SECOND)
            person = np.where(is_character | is_narrator, noted, person)
        return Identities(entity, person, is_character)

    def _person_of_words(
        self, nodes: np.ndarray, mentions: Sequence[_Mention], predicates: np.ndarray, quoted: np.ndarray
    ) -> np.ndarray:
        """Return the person that each mention is for the speaker of its predicate."""
        person = np.array([PERSON_WORDS.get(mention.spelling, THIRD) for mention in mentions], int)
        own, addressee = self._people.own, self._people.addressee
        is_other_voice = own[nodes] != own[predicates]
        turned = np.select(
            [
                np.isin(person, (FIRST, FIRST_PLURAL)) & (own[nodes] == addressee[predicates]),
                (person == SECOND) & (addressee[nodes] == own[predicates]),
            ],
            [SECOND, FIRST],
            THIRD,
        )
        person = np.where(is_other_voice, turned, person)
        return np.where(quoted[nodes] == quoted[predicates], person, THIRD)

    def _mentions(self, nodes: np.ndarray) -> list[_Mention]:
        """Return the phrase that each node ends."""
        analysis = self._features.analysis
        last = self._features.nodes[nodes]
        first = self._features.compound_start[last]
        context = analysis.words.context
        names_so_far = np.append(0, np.cumsum(PROPER[context]))
        is_vague = ~NOMINAL[context[last]] | pos("代名詞")[context[first]]
        tells = np.select([is_vague, names_so_far[last + 1] > names_so_far[first]], [VAGUE, NAME], COMMON)
        columns = (*analysis.source_span(first, last), analysis.words.start[first], analysis.words.end[last], tells)
        mentions = []
        for start, end, read_start, read_end, kind in zip(*(column.tolist() for column in columns), strict=True):
            # The writer's own spelling, unless it holds something that the model did not read, such as a reading.
            is_whole = end - start == read_end - read_start
            spelling = self._source[start:end] if is_whole else analysis.text[read_start:read_end]
            spelling = _SPACE_IN_NAME.sub("", spelling)
            points_back = spelling in PERSON_WORDS or _POINTS_BACK.match(spelling)
            mentions.append(_Mention(spelling, VAGUE if points_back else kind))
        return mentions


def _fullest(mentions: Sequence[_Mention]) -> _Mention | None:
    """Return the first mention that tells most, in its longest form: 森川一郎 for a cluster that opens with 一郎."""
    first = max(mentions, key=lambda mention: mention.tells)
    if first.tells != NAME:
        return first if first.tells == COMMON else None
    fuller = (mention for mention in mentions if mention.spelling.endswith(first.spelling) and mention.tells == NAME)
    return max(fuller, key=lambda mention: len(mention.spelling))


def _entity_name(mention: _Mention, cluster_name: _Mention | None) -> str | None:
    """Return what an antecedent is called. A proper name is never exchanged for a different one."""
    if cluster_name is None:
        return None if mention.tells == VAGUE else mention.spelling
    if mention.tells < cluster_name.tells or mention.spelling in cluster_name.spelling:
        return cluster_name.spelling
    return mention.spelling

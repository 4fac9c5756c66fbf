"""Who the author and the reader are at each node of Japanese text: in a dialogue, its speaker and their addressee."""

import numpy as np

from zarengine.japanese.voices import FIRST, PLURAL_SUFFIXES, SINGULAR_PRONOUNS
from zarengine.schema.relations import referent_target
from zarengine.text.analysis import Analysis
from zarengine.text.tags import pos
from zarengine.text.timeline import Timeline

AUTHOR = referent_target("author")
READER = referent_target("reader")
PRONOUNS = {word: AUTHOR if person == FIRST else READER for word, person in SINGULAR_PRONOUNS.items()}


class Participants:
    """The people of each node's turn. In a dialogue, the words for "I" and "you" are placed by rule."""

    def __init__(self, analysis: Analysis, words: np.ndarray, timeline: Timeline) -> None:
        start = analysis.words.start[words]
        end = analysis.words.end[words]
        unit = timeline.unit(analysis.folded.source_start[start])
        self.own = timeline.speaker[unit]
        """Per node, who says it, or -1."""
        self.addressee = timeline.addressee()[unit]
        self._document = analysis.word_document[words]
        self._turn = timeline.turn(unit, analysis.word_sentence[words])
        self.pronoun = np.zeros(len(words), int)
        """Per node of a dialogue, the referent that it names outright, or 0."""
        is_spoken_pronoun = (unit >= 0) & pos("代名詞")[analysis.words.context[words]]
        for node in np.flatnonzero(is_spoken_pronoun).tolist():
            if not analysis.text.startswith(PLURAL_SUFFIXES, end[node]):
                self.pronoun[node] = PRONOUNS.get(analysis.text[start[node] : end[node]], 0)

    def speaker(self, nodes: np.ndarray, referent: np.ndarray) -> np.ndarray:
        """Return the speaker that a referent means at each node, or -1."""
        return np.select([referent == AUTHOR, referent == READER], [self.own[nodes], self.addressee[nodes]], -1)

    def identity(self, nodes: np.ndarray, referent: np.ndarray) -> np.ndarray:
        """Return rows that are equal where an author or a reader is one person. Plain text is all one turn."""
        speaker = self.speaker(nodes, referent)
        own = self.own[nodes]
        anonymous_turn = np.where(own < 0, self._turn[nodes], 0)
        unnamed = np.stack([referent, anonymous_turn, own]) * (speaker < 0)
        return np.vstack([self._document[nodes], speaker, unnamed]).T

"""Who the author and the reader are at each node of Japanese text: in a dialogue, its speaker and their addressee."""

import numpy as np

from zarengine.schema.relations import referent_target
from zarengine.text.analysis import Analysis
from zarengine.text.tags import pos
from zarengine.text.timeline import Timeline

AUTHOR, READER = referent_target("author"), referent_target("reader")
PRONOUNS = dict.fromkeys(["私", "わたし", "わたくし", "あたし", "僕", "ぼく", "俺", "おれ", "わし"], AUTHOR)
PRONOUNS |= dict.fromkeys(["あなた", "貴方", "貴女", "あんた", "君", "きみ", "お前", "おまえ"], READER)
_PLURAL = ("たち", "達", "ら", "方", "がた", "ども")


class Participants:
    """The model reads a dialogue as one text, so the words for "I" and "you" are placed by rule."""

    def __init__(self, analysis: Analysis, words: np.ndarray, timeline: Timeline) -> None:
        start, end, text = analysis.words.start[words], analysis.words.end[words], analysis.text
        unit = timeline.unit(analysis.folded.source_start[start])
        self._speakers = np.stack([timeline.speaker[unit], timeline.addressee()[unit]])
        self._document, self._turn = analysis.word_document[words], timeline.turn(unit, analysis.word_sentence[words])
        self.pronoun = np.zeros(len(words), int)
        """Per node of a dialogue, the referent that it names outright, or 0."""
        for node in np.flatnonzero((unit >= 0) & pos("代名詞")[analysis.words.context[words]]).tolist():
            if not text.startswith(_PLURAL, end[node]):
                self.pronoun[node] = PRONOUNS.get(text[start[node] : end[node]], 0)

    def speaker(self, nodes: np.ndarray, referent: np.ndarray) -> np.ndarray:
        """Return the speaker that a referent means at each node, or -1."""
        return np.select([referent == AUTHOR, referent == READER], list(self._speakers[:, nodes]), -1)

    def person(self, nodes: np.ndarray, referent: np.ndarray) -> np.ndarray:
        """Return rows that are equal where an author or a reader is one person. Plain text is all one turn."""
        speaker, own = self.speaker(nodes, referent), self._speakers[0, nodes]
        unknown = np.stack([referent, np.where(own < 0, self._turn[nodes], 0), own]) * (speaker < 0)
        return np.vstack([self._document[nodes], speaker, unknown]).T

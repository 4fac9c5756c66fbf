"""Each mention as the rules read it: its words, what they say of its entity, and who says them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zarengine.coreference.agreement import Traits, describe
from zarengine.coreference.discourse import Discourse, mention_prosody
from zarengine.coreference.lexicon import ANYTHING, HE_OR_SHE, PLURAL, THING, Lexicon
from zarengine.coreference.mention_pairs import FIRST, SECOND, THIRD, MentionSpans
from zarengine.coreference.spaced_words import hash_words
from zarengine.schema.speech import NO, YES

_LONGEST_QUOTATION = 400  # words; after so many, a mark is taken to have been left open
_REMEMBERED = 50_000  # distinct mentions whose reading is kept


class Form(Enum):
    """What kind of expression a mention is."""

    I = auto()  # noqa: E741
    YOU = auto()
    WE = auto()
    HE_OR_SHE = auto()
    IT = auto()
    THEY = auto()
    """Also any pronoun of the third person in a language that has no lexicon."""
    DEMONSTRATIVE = auto()
    NOUN = auto()
    """Names too, and whatever else the network marks."""


class Wording(NamedTuple):
    """What follows from a mention's words alone."""

    words: tuple[str, ...]
    head: int
    """A place in `words`."""
    lowered: frozenset[str]
    noun: str
    """The head, in lower case."""
    form: Form
    traits: Traits


@dataclass(slots=True)
class Reading:
    """A mention in its text."""

    number: int
    """Among the batch's mentions."""
    first: int
    last: int
    wording: Wording
    sentence: int
    voice: int
    """Who says it: an index into `Timeline.names`, or for an unknown speaker a negative number for the turn."""
    is_quoted: bool
    is_idiom: bool
    """Whether it is a pronoun that stands for nothing, as in "call it a day"."""
    sounds_given: int
    """1 for a short definite noun phrase that has lost its accent, -1 for one that has an accent, and otherwise 0."""
    means: int | None = None
    """The voice that it is known to stand for: see zarengine.coreference.people."""


class Reader:
    """Reads the mentions of one batch."""

    def __init__(self, discourse: Discourse, lexicon: Lexicon) -> None:
        self.discourse = discourse
        self.lexicon = lexicon
        analysis, keys = discourse.analysis, discourse.keys
        edges = zip(analysis.words.start.tolist(), analysis.words.end.tolist(), strict=True)
        self.words = [analysis.text[start:end] for start, end in edges]
        _, turn = np.unique(keys.turn, return_inverse=True)
        self.voice = np.where(keys.speaker >= 0, keys.speaker, -1 - turn)
        """Per word: see `Reading.voice`."""
        self._wordings: dict[tuple, Wording] = {}

    def documents(self, spans: MentionSpans) -> Iterator[list[Reading]]:
        """Yield the mentions of each document that has any."""
        keys = self.discourse.keys
        columns = (
            *spans,
            keys.person[spans.head],
            keys.sentence[spans.head],
            self.voice[spans.head],
            self._quoted_words()[spans.head],
            self._idiom_words()[spans.head] & (spans.first == spans.last),
            self._sounds_given(spans),
        )
        document = self.discourse.analysis.word_document[spans.head]
        for low, high in pairwise([*np.flatnonzero(np.diff(document, prepend=-1)).tolist(), len(document)]):
            rows = zip(range(low, high), *(column[low:high].tolist() for column in columns), strict=True)
            yield [
                Reading(number, first, last, self._wording(head, first, last, person), *context)
                for number, head, first, last, person, *context in rows
            ]

    def _wording(self, head: int, first: int, last: int, person: int) -> Wording:
        words = tuple(self.words[first : last + 1])
        key = (words, head - first)
        if key not in self._wordings:
            if len(self._wordings) >= _REMEMBERED:
                self._wordings.clear()
            self._wordings[key] = read_wording(words, head - first, person, self.lexicon)
        return self._wordings[key]

    def _quoted_words(self) -> np.ndarray:
        """Say which words stand between quotation marks."""
        analysis = self.discourse.analysis
        is_quoted = np.zeros(len(self.words), bool)
        opened = None
        for at in np.flatnonzero(self._are_any(['"', "“", "”", "«", "»", "'", "‘", "’"])).tolist():
            start = int(analysis.words.start[at])
            before = analysis.text[start - 1] if start else " "
            after = analysis.text[start + 1]
            is_single = self.words[at] in "'‘’"  # it may be an apostrophe
            opens = before in " ([—:" and (after.isupper() if is_single else after != " ")
            closes = not opens and (before in ",.!?" if is_single else True)
            if opened is not None and (opens or closes):
                is_one_text = analysis.word_document[opened] == analysis.word_document[at]
                is_one_speaker = self.discourse.keys.speaker[opened] == self.discourse.keys.speaker[at]
                is_quoted[opened:at] = is_one_text and is_one_speaker and at - opened <= _LONGEST_QUOTATION
            if opens or closes:
                opened = at if opens else None
        return is_quoted

    def _idiom_words(self) -> np.ndarray:
        """Say which words are the pronoun of an idiom."""
        is_idiom = np.zeros(len(self.words), bool)
        for at in np.flatnonzero(self._are_any(list(self.lexicon.idioms))).tolist():
            for before, after in self.lexicon.idioms[self.words[at].lower()]:
                if self.follows(at, before) and self.precedes(at, after):
                    is_idiom[at] = True
        return is_idiom

    def follows(self, at: int, phrase: list[str]) -> bool:
        """Say whether a word comes straight after a phrase of the lexicon."""
        return len(phrase) <= at and self._is_phrase(at - len(phrase), phrase)

    def precedes(self, at: int, phrase: list[str]) -> bool:
        """Say whether a word comes straight before a phrase of the lexicon."""
        return at + len(phrase) < len(self.words) and self._is_phrase(at + 1, phrase)

    def _is_phrase(self, first: int, phrase: list[str]) -> bool:
        for at, word in enumerate(phrase, first):
            if self.words[at].lower().replace("’", "'") != word:
                return False
        sentence = self.discourse.keys.sentence
        return not phrase or sentence[first] == sentence[first + len(phrase) - 1]

    def _are_any(self, words: list[str]) -> np.ndarray:
        return np.isin(self.discourse.analysis.words.lemma, hash_words(words))

    def _sounds_given(self, spans: MentionSpans) -> np.ndarray:
        """Return each mention's `Reading.sounds_given`.

        A word without an accent says little before its phrase's last accent, and the detector misses some. After that
        accent, the speaker has moved the stress away from the word, as is done with what the hearer already knows.
        """
        discourse = self.discourse
        if not discourse.prosody.accent.any():
            return np.zeros(len(spans.head), int)
        accent, _ = mention_prosody(discourse.prosody, spans, short_only=True)
        is_definite = self._are_any(list(self.lexicon.definite))[spans.first]
        is_deaccented = (accent == NO) & discourse.follows_nucleus[spans.head]
        return is_definite * (is_deaccented.astype(int) - (accent == YES))


def read_wording(words: tuple[str, ...], head: int, person: int, lexicon: Lexicon) -> Wording:
    """Read a mention's words. `person` is its head's, as the model's options have it."""
    noun = words[head].lower()
    if person == FIRST:
        is_numeral = head > 0 and words[head - 1].istitle()  # "Charles I"
        form, traits = (Form.NOUN, Traits()) if is_numeral else (Form.I, Traits(HE_OR_SHE))
    elif person == SECOND:
        form, traits = Form.YOU, Traits(HE_OR_SHE | PLURAL)
    else:
        traits = describe(words, head, lexicon)
        form = _form(noun, traits.nature, person, lexicon)
    return Wording(words, head, frozenset(word.lower() for word in words), noun, form, traits)


def _form(noun: str, nature: int, person: int, lexicon: Lexicon) -> Form:
    if noun not in lexicon.pronouns or nature == ANYTHING:
        if person == THIRD:
            return Form.THEY
        return Form.DEMONSTRATIVE if noun in lexicon.determiners else Form.NOUN
    if nature == PLURAL:
        return Form.WE if noun in lexicon.we else Form.THEY
    return Form.IT if nature == THING else Form.HE_OR_SHE

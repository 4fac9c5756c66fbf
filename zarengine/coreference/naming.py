"""A chain's `name`: the form that best tells a reader who or what it is."""

from collections.abc import Sequence
from typing import NamedTuple

from zarengine.coreference.agreement import APOSTROPHES, name_words
from zarengine.coreference.chaining import Chain
from zarengine.coreference.lexicon import Lexicon
from zarengine.coreference.people import label_parts, speaker_traits
from zarengine.coreference.reading import Form, Reading
from zarengine.text.analysis import Analysis

_ASIDES = frozenset(",(—–;:")


class Namer:
    """Names the chains of one batch."""

    def __init__(self, texts: Sequence[str], analysis: Analysis, labels: Sequence[str], lexicon: Lexicon) -> None:
        self._text = "\n".join(texts)
        self._analysis = analysis
        self._labels = labels
        self._lexicon = lexicon
        self._names: dict[Chain, str | None] = {}

    def name(self, chain: Chain) -> str | None:
        """Return the fullest proper name, or else the speaker's label, or else the first noun phrase.

        A plural with parts has their names. A chain of pronouns alone has none.
        """
        if chain not in self._names:
            self._names[chain] = self._joined_names([part.chain for part in chain.parts]) or self._own_name(chain)
        return self._names[chain]

    def _joined_names(self, parts: Sequence[Chain]) -> str | None:
        names = [self.name(part) or "" for part in parts]
        if not names or not all(names):
            return None
        return f"{', '.join(names[:-1])} {min(self._lexicon.conjunctions)} {names[-1]}"

    def _own_name(self, chain: Chain) -> str | None:
        nouns = [mention for mention in chain.mentions if mention.wording.form is Form.NOUN]
        best = max(nouns, key=_fullness, default=None)
        if chain.voice is not None and chain.voice >= 0:
            label = self._labels[chain.voice]
            if best is None or not self._says_more(best, label):
                return label
        return None if best is None else self._core(best)

    def _says_more(self, mention: Reading, label: str) -> bool:
        """Say whether a mention names a speaker better than their label does."""
        if not _is_personal_name(mention):
            return False
        label_is_name = speaker_traits(label, self._lexicon).names or mention.wording.noun in label_parts(label)
        return not label_is_name or _fullness(mention).capitalised_words > len(label_parts(label))

    def _core(self, mention: Reading) -> str:
        """Return a mention's text without what follows its noun as an aside, and without a final 's."""
        words, head = mention.wording.words, mention.wording.head
        if _is_personal_name(mention):
            run = name_words(words, 0, head)
            first, end = run.start, run.stop
        else:
            asides = (at for at in range(head + 1, len(words)) if self._starts_aside(words[at]))
            first, end = 0, next(asides, len(words))
            if end - head > 2 and words[end - 2] in APOSTROPHES and words[end - 1] == self._lexicon.possessive_ending:
                end -= 2
        folded, spaced = self._analysis.folded, self._analysis.words
        start = folded.source_start[spaced.start[mention.first + first]]
        stop = folded.source_end[spaced.end[mention.first + end - 1] - 1]
        return " ".join(self._text[start:stop].split())

    def _starts_aside(self, word: str) -> bool:
        return word in _ASIDES or word in self._lexicon.relatives


def _is_personal_name(mention: Reading) -> bool:
    return any(name.is_personal for name in mention.wording.traits.names)


class Fullness(NamedTuple):
    """How well a mention names its entity. Of two, the greater is the better."""

    is_personal: bool
    is_whole: bool
    """Whether it has both a given and a family name."""
    capitalised_words: int


def _fullness(mention: Reading) -> Fullness:
    words, head = mention.wording.words, mention.wording.head
    is_personal = _is_personal_name(mention)
    is_whole = is_personal and any(name.given and name.family for name in mention.wording.traits.names)
    run = name_words(words, 0, head) if words[head][0].isupper() else ()
    return Fullness(is_personal, is_whole, sum(words[at].isalnum() for at in run))

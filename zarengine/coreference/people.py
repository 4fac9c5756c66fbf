"""Who "I" and "you" are, and which names are those of the speakers. Rules decide this where it is clear."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from zarengine.coreference.agreement import Traits, describe, name_words, traits_clash
from zarengine.coreference.lexicon import HE_OR_SHE, Lexicon
from zarengine.coreference.reading import Form, Reader, Reading

_NAME_PART = re.compile(r"[^\W_]+")
_PAUSES = frozenset(",.!?:;—–-…")


def label_parts(label: str) -> list[str]:
    """Return the words of a speaker's label in spoken order, or none for a label like "B" or "SPEAKER_01"."""
    family, _, given = label.partition("(")[0].partition(",")
    parts = _NAME_PART.findall(f"{given} {family}".lower())
    return parts if all(map(str.isalpha, parts)) and len("".join(parts)) > 2 else []


def speaker_traits(label: str, lexicon: Lexicon) -> Traits:
    """Return what a speaker's label says of them."""
    parts = [part.title() for part in label_parts(label)]
    traits = describe(parts, 0, lexicon) if parts else Traits()
    return traits if traits.is_person and traits.names else Traits(HE_OR_SHE)


class Cast:
    """The speakers of one document, and the names by which they are known."""

    def __init__(self, reader: Reader, labels: Sequence[str], mentions: Sequence[Reading]) -> None:
        """`labels` are the batch's speakers."""
        self._reader = reader
        self._lexicon = reader.lexicon
        self._mentions = mentions
        analysis = reader.discourse.analysis
        document = analysis.word_document[mentions[0].first]
        sentences = slice(*analysis.document_sentences[document : document + 2])
        self._first_sentence = sentences.start
        self._voices = reader.voice[analysis.words.bounds[sentences]].tolist()
        """Of each of the document's sentences."""
        self._speakers = [voice for voice in dict.fromkeys(self._voices) if voice >= 0]
        self._is_dialogue_of_two = len(self._speakers) == 2 and min(self._voices) >= 0
        self.traits = {speaker: speaker_traits(labels[speaker], self._lexicon) for speaker in self._speakers}
        self._aliases: dict[str, dict[int, set[str]]] = {}
        """By a word of a name, the speakers who have it, each with all the words of their names."""
        for speaker in self._speakers:
            self._add_alias(speaker, label_parts(labels[speaker]))

    def assign(self) -> None:
        """Set `means` on each mention that stands for a speaker, or for the author."""
        sentences = [list(group) for _, group in groupby(self._mentions, attrgetter("sentence"))]
        for mentions in sentences:
            self._assign_first_person(mentions)
        if not self._speakers:
            return
        addressees = [self._called(mentions) for mentions in sentences]
        addressee = voice = None
        for mentions, called in zip(sentences, addressees, strict=True):
            if called is not None or mentions[0].voice != voice:
                voice = mentions[0].voice
                addressee = self._other_of_two(voice) if called is None else called
            for mention in mentions:
                if mention.wording.form is Form.YOU and not mention.is_quoted:
                    mention.means = addressee
                elif mention.wording.form is Form.NOUN and mention.means is None:
                    mention.means = self._speaker_named(mention)

    def _assign_first_person(self, mentions: Sequence[Reading]) -> None:
        """An "I" is whoever says it. In a quotation it is so only in a sentence like `"I know," I said`."""
        own = [mention for mention in mentions if mention.wording.form is Form.I]
        quotes_self = any(not m.is_quoted and m.wording.noun in self._lexicon.subject_i for m in own)
        for mention in own:
            if quotes_self or not mention.is_quoted:
                mention.means = mention.voice

    def _called(self, mentions: Sequence[Reading]) -> int | None:
        """Return the speaker whom a sentence calls by name. Names that calls and introductions give are learnt."""
        says_you = any(mention.wording.form is Form.YOU for mention in mentions)
        called = None
        for mention in mentions:
            parts = self._name_parts(mention)
            if not parts or mention.is_quoted or mention.voice < 0:
                continue
            is_personal = mention.wording.traits.is_person
            speaker = self._speaker_named(mention)
            if is_personal and any(self._reader.follows(mention.first, said) for said in self._lexicon.introductions):
                self._learn_name(mention.voice, mention, parts)
            elif self._is_call(mention, says_you):
                if speaker is None and is_personal:
                    speaker = self._answerer(mention)
                    self._learn_name(speaker, mention, parts)
                called = speaker if speaker != mention.voice else None
        return called

    def _is_call(self, mention: Reading, says_you: bool) -> bool:
        """Say whether a name is set off at an end of a sentence that has a "you", or is only greeted."""
        words = self._reader.words
        first, end = self._reader.discourse.analysis.words.bounds[mention.sentence : mention.sentence + 2].tolist()
        before = range(first, mention.first)
        after = range(mention.last + 1, end)
        opens = all(words[at] in _PAUSES or words[at].lower() in self._lexicon.greetings for at in before)
        closes = all(words[at] in _PAUSES for at in after)
        if opens and closes:
            return bool(before) and words[first].lower() in self._lexicon.salutations
        is_set_off = (opens and words[after[0]] == ",") or (closes and words[before[-1]] == ",")
        return says_you and is_set_off

    def _answerer(self, mention: Reading) -> int | None:
        """Return the other of two speakers, or among more the one who answers a question."""
        if self._is_dialogue_of_two:
            return self._other_of_two(mention.voice)
        end = self._reader.discourse.analysis.words.bounds[mention.sentence + 1]
        following = mention.sentence + 1 - self._first_sentence
        if self._reader.words[end - 1] != "?" or following == len(self._voices):
            return None
        voice = self._voices[following]
        return voice if voice >= 0 and voice != mention.voice else None

    def _other_of_two(self, voice: int) -> int | None:
        return sum(self._speakers) - voice if self._is_dialogue_of_two else None

    def _name_parts(self, mention: Reading) -> list[str]:
        """Return the words of a mention that is only a name, without its titles."""
        wording = mention.wording
        if wording.form is not Form.NOUN or not (wording.traits.names or wording.words[wording.head][0].isupper()):
            return []
        run = name_words(wording.words, 0, wording.head)
        parts = [word.lower() for word in wording.words[: run.stop] if word.isalpha()]
        if run.start > 0 or not parts or parts[0] in self._lexicon.determiners:
            return []
        return [part for part in parts if part not in self._lexicon.titles] or parts

    def _speaker_named(self, mention: Reading) -> int | None:
        """Return the one speaker who has a mention's name, if there is just one."""
        parts = self._name_parts(mention)
        if not parts:
            return None
        named = [
            speaker
            for speaker, known in self._aliases.get(parts[0], {}).items()
            if (known.issuperset(parts) or known == {parts[0]})
            and not traits_clash(mention.wording.traits, self.traits[speaker], self._lexicon)
        ]
        return named[0] if len(named) == 1 else None

    def _learn_name(self, speaker: int | None, mention: Reading, parts: Sequence[str]) -> None:
        traits = mention.wording.traits
        if speaker is not None and not traits_clash(traits, self.traits[speaker], self._lexicon):
            self.traits[speaker] = self.traits[speaker].joined(traits)
            self._add_alias(speaker, parts)

    def _add_alias(self, speaker: int, parts: Sequence[str]) -> None:
        for part in parts:
            self._aliases.setdefault(part, {}).setdefault(speaker, set()).update(parts)

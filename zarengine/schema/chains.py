"""Documents that are labelled with coreference chains, as in CorefUD and CoNLL-2012."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from zarengine.schema.speech import NO, UNKNOWN, YES, Speech, changes

Chains = list[set[tuple[int, int]]]
"""Each entity's mentions, as spans of characters."""


class Token(NamedTuple):
    """A word of a corpus."""

    text: str
    spaced: bool
    """Whether a space follows it."""
    sentence: int
    speaker: str | None = None
    tag: str | None = None
    head: int | None = None
    """A token of the document; itself for a root."""
    relation: str | None = None
    accent: int = UNKNOWN
    boundary: int = UNKNOWN
    start: float | None = None
    end: float | None = None

    def word(self) -> dict[str, Any]:
        """Return the token as one of an input record's `words`."""
        flags = {UNKNOWN: None, NO: False, YES: True}
        labels = {"accent": flags[self.accent], "boundary": flags[self.boundary]}
        return {"text": self.text, "speaker": self.speaker, "start": self.start, "end": self.end, **labels}


class Mention(NamedTuple):
    """Tokens `first` to `last`, which refer to an entity."""

    first: int
    last: int
    entity: str
    kind: str | None = None


class Coverage(IntEnum):
    """How much of a document is labelled."""

    EVERYTHING = 0
    """What is not marked is no mention."""
    ALL_LINKS = 1
    """Entities with one mention may be unmarked, as in results."""
    CHECKED = 2
    """Only the `asked` mentions have their antecedents labelled."""
    SOME_KINDS = 3
    """Only some kinds of entity are marked, by another scheme than the main corpus's, as in LitBank."""
    SOME_MENTIONS = 4
    """Even the `asked` mentions may have antecedents that are not marked, as in GAP."""


@dataclass(frozen=True)
class ChainDocument:
    """A document, its tokens and its mentions."""

    id: str
    tokens: list[Token]
    mentions: list[Mention]
    coverage: Coverage = field(default=Coverage.EVERYTHING, repr=False)
    has_heads: bool = field(default=True, repr=False)
    """Whether its mentions' head words are taken from its tokens. Otherwise the model in training chooses them."""
    asked: frozenset[tuple[int, int]] | None = field(default=None, repr=False)
    """The first and last tokens of the only mentions whose antecedents are labelled. None means all."""
    source: Any = field(default=None, repr=False, compare=False)
    """The labelled text that it was made from, for as long as it is unchanged."""

    def speech(self, lines: bool = True) -> Speech:
        """Return the text, with a unit per token. A turn is a sentence or, without `lines`, a speaker's whole run."""
        tokens = self.tokens
        speakers = [token.speaker for token in tokens]
        opens_sentence = np.diff([token.sentence for token in tokens], prepend=-1) != 0
        cuts = changes(speakers) | (opens_sentence & lines)

        def gap_before(at: int) -> str:
            if at == 0:
                return ""
            if cuts[at]:
                return "\n"
            return " " if opens_sentence[at] or tokens[at - 1].spaced else ""

        pieces = [gap_before(at) + token.text for at, token in enumerate(tokens)]
        ends = np.cumsum([len(piece) for piece in pieces], dtype=np.int64)
        offsets = np.stack([ends - [len(token.text) for token in tokens], ends], 1).astype(np.int64)
        times = np.array([(token.start, token.end) for token in tokens], float).reshape(-1, 2)
        labels = np.array([(token.accent, token.boundary) for token in tokens], np.int8).reshape(-1, 2)
        return Speech("".join(pieces), True, offsets, speakers, times, labels, cuts)

    def record(self) -> dict[str, Any]:
        """Return an input record: of words if they have times or labels, and otherwise of a turn per sentence."""
        speech = self.speech()
        if speech.timed.any() or speech.labels.any():
            return {"id": self.id, "text": speech.text, "words": [token.word() for token in self.tokens]}
        speakers = [speech.speakers[at] for at in np.flatnonzero(speech.cuts)]
        turns = [{"speaker": name, "text": line} for name, line in zip(speakers, speech.text.split("\n"), strict=False)]
        return {"id": self.id, "turns": turns}

    def chains(self, speech: Speech) -> Chains:
        """Return the entities, with offsets in the text of one of the document's `speech` forms."""
        starts, ends = speech.offsets.T.tolist()
        entities: dict[str, set[tuple[int, int]]] = {}
        for mention in self.mentions:
            entities.setdefault(mention.entity, set()).add((starts[mention.first], ends[mention.last]))
        return list(entities.values())

    def keeping(self, kept: list[bool]) -> "ChainDocument":
        """Return the document with only some tokens. Mentions shrink to those."""
        kept_before = list(accumulate(kept, initial=0))
        tokens: list[Token] = []
        for token, is_kept in zip(self.tokens, kept, strict=True):
            if is_kept:
                head = kept_before[token.head] if token.head is not None and kept[token.head] else None
                tokens.append(token._replace(head=head))
            elif tokens:
                tokens[-1] = tokens[-1]._replace(spaced=True)
        by_span = {}
        asked = set()
        for mention in self.mentions:
            first = kept_before[mention.first]
            last = kept_before[mention.last + 1] - 1
            if first <= last:
                by_span[first, last] = mention._replace(first=first, last=last)
                if self.asked and (mention.first, mention.last) in self.asked:
                    asked.add((first, last))
        mentions = list(by_span.values())
        still_asked = None if self.asked is None else frozenset(asked)
        return replace(self, tokens=tokens, mentions=mentions, asked=still_asked, source=None)

    def stripped(self) -> "ChainDocument":
        """Return the document in lower case and without punctuation, as many recognisers write."""
        bare = self.keeping([any(map(str.isalnum, token.text)) for token in self.tokens])
        tokens = [token._replace(text=token.text.lower().rstrip(".") or ".") for token in bare.tokens]
        return replace(bare, tokens=tokens)

    def with_tokens(self, **fields: Any) -> "ChainDocument":
        """Return the document with some fields of all tokens set to one value."""
        return replace(self, tokens=[token._replace(**fields) for token in self.tokens], source=None)

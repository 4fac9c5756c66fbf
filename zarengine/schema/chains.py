"""Documents that are labelled with coreference chains, as in CorefUD and CoNLL-2012."""

from dataclasses import dataclass, replace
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


class Mention(NamedTuple):
    """Tokens `first` to `last`, which refer to an entity."""

    first: int
    last: int
    entity: str
    kind: str | None = None


@dataclass(frozen=True)
class ChainDocument:
    """A document, its tokens and its mentions."""

    id: str
    tokens: list[Token]
    mentions: list[Mention]

    def speech(self, lines: bool = True) -> Speech:
        """Return its text with a unit per token. With `lines` each sentence is a turn, and otherwise each speaker's."""
        tokens = self.tokens
        speakers, sentence = [token.speaker for token in tokens], np.array([token.sentence for token in tokens])
        opens = np.diff(sentence, prepend=-1) != 0
        cuts = changes(speakers) | (opens & lines)
        gaps = ["\n" if cuts[at] else " " * bool(opens[at] or tokens[at - 1].spaced) for at in range(1, len(tokens))]
        pieces = [gap + token.text for gap, token in zip(["", *gaps], tokens, strict=False)]
        ends = np.cumsum([len(piece) for piece in pieces], dtype=np.int64)
        offsets = np.stack([ends - [len(token.text) for token in tokens], ends], 1).astype(np.int64)
        times = np.array([(token.start, token.end) for token in tokens], float).reshape(-1, 2)
        labels = np.array([(token.accent, token.boundary) for token in tokens], np.int8).reshape(-1, 2)
        return Speech("".join(pieces), True, offsets, speakers, times, labels, cuts)

    def record(self) -> dict[str, Any]:
        """Return it as an input record: of words if they have times or labels, and otherwise of a turn per sentence."""
        speech = self.speech()
        if speech.timed.any() or speech.labels.any():
            labels = {UNKNOWN: None, NO: False, YES: True}
            words = [
                {"text": t.text, "speaker": t.speaker, "start": t.start, "end": t.end}
                | {"accent": labels[t.accent], "boundary": labels[t.boundary]}
                for t in self.tokens
            ]
            return {"id": self.id, "text": speech.text, "words": words}
        speakers = [speech.speakers[at] for at in np.flatnonzero(speech.cuts)]
        turns = [{"speaker": name, "text": line} for name, line in zip(speakers, speech.text.split("\n"), strict=False)]
        return {"id": self.id, "turns": turns}

    def chains(self, speech: Speech) -> Chains:
        """Return the entities, with offsets in the text of one of its `speech` forms."""
        entities: dict[str, set[tuple[int, int]]] = {}
        for first, last, entity, _ in self.mentions:
            entities.setdefault(entity, set()).add((int(speech.offsets[first, 0]), int(speech.offsets[last, 1])))
        return list(entities.values())

    def keeping(self, kept: list[bool]) -> "ChainDocument":
        """Return the document with only some tokens. Mentions shrink to those."""
        before = list(accumulate(kept, initial=0))
        tokens: list[Token] = []
        for token, keep in zip(self.tokens, kept, strict=True):
            if keep:
                tokens.append(token._replace(head=before[h] if (h := token.head) is not None and kept[h] else None))
            elif tokens:
                tokens[-1] = tokens[-1]._replace(spaced=True)
        mentions = [m._replace(first=before[m.first], last=before[m.last + 1] - 1) for m in self.mentions]
        distinct = {mention[:2]: mention for mention in mentions if mention.first <= mention.last}
        return ChainDocument(self.id, tokens, list(distinct.values()))

    def stripped(self) -> "ChainDocument":
        """Return it in lower case and without punctuation, as many recognisers write."""
        bare = self.keeping([any(map(str.isalnum, token.text)) for token in self.tokens])
        return replace(
            bare, tokens=[token._replace(text=token.text.lower().rstrip(".") or ".") for token in bare.tokens]
        )

    def with_tokens(self, **fields: Any) -> "ChainDocument":
        """Return it with some fields of all tokens set to one value."""
        return replace(self, tokens=[token._replace(**fields) for token in self.tokens])

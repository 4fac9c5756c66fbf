"""A document with coreference chains as the arrays that train the coreference model."""

from collections.abc import Sequence

import numpy as np

from zarengine.schema.chains import ChainDocument
from zarengine.schema.relations import IGNORED
from zarengine.schema.speech import Speech
from zarengine.text.analysis import Analysis

TARGETS = ("first", "last", "entity", "kind", "tag", "head", "relation")
"""Per word. The first four are those of the mention that it heads; the rest are syntax, where the corpus has it."""
_PIECE = 2000  # tokens


def pieces(document: ChainDocument) -> list[ChainDocument]:
    """Cut a long document between sentences, since the loss compares all pairs of its mentions."""
    sentence = np.array([token.sentence for token in document.tokens])
    part = np.searchsorted(sentence, sentence) * -(-len(sentence) // _PIECE) // len(sentence)
    return [document.keeping((part == number).tolist()) for number in np.unique(part)]


def mention_heads(document: ChainDocument) -> dict[int, int]:
    """Give each mention a token of its own, and return the mention of each such token.

    It is the syntactic head. Where a smaller mention has that, as in a coordination, it is a conjunction or the
    highest free token. Without syntax, it is the last word that no smaller mention holds.
    """
    tokens, taken, inside = document.tokens, dict[int, int](), set[int]()

    def depth(at: int) -> int:
        steps = 0
        while (parent := tokens[at].head) is not None and parent != at and steps < 50:
            at, steps = parent, steps + 1
        return steps

    for number, mention in sorted(enumerate(document.mentions), key=lambda pair: pair[1].last - pair[1].first):
        span = range(mention.first, mention.last + 1)
        if not (free := [at for at in span if at not in taken]):
            continue
        if tokens[mention.first].head is None:
            head = max(free, key=lambda at: (at not in inside, tokens[at].text.isalnum(), at))
        elif (head := min(span, key=lambda at: (tokens[at].relation == "punct", depth(at)))) in taken:
            head = min(free, key=lambda at: (tokens[at].relation != "cc", at in inside, depth(at)))
        taken[head] = number
        inside.update(span)
    return taken


def word_targets(
    document: ChainDocument, speech: Speech, analysis: Analysis, names: dict[str, Sequence[str]]
) -> np.ndarray:
    """Return words x TARGETS. A token that is several words is represented by its longest."""
    words = analysis.words
    starts = analysis.folded.source_start[words.start]
    low, high = np.searchsorted(starts, speech.offsets.T)
    size = (words.end - words.start) * 2 + np.char.isalnum(analysis.folded.codes[words.start].view("U1"))
    anchor = [a + int(size[a:b].argmax()) if a < b else IGNORED for a, b in zip(low, high, strict=True)]
    ids = {name: {value: at for at, value in enumerate(values)} for name, values in names.items()}
    targets = np.full((len(starts), len(TARGETS)), IGNORED)
    for token, word in zip(document.tokens, anchor, strict=True):
        if word != IGNORED:
            head = IGNORED if token.head is None else anchor[token.head]
            targets[word, 4:] = (
                ids["tag"].get(token.tag or "", IGNORED),
                head,
                ids["relation"].get(token.relation or "", IGNORED),
            )
    entities: dict[str, int] = {}
    for token_number, number in mention_heads(document).items():
        first, last, entity, kind = document.mentions[number]
        if (word := anchor[token_number]) != IGNORED:
            known = entities.setdefault(entity, len(entities))
            targets[word, :4] = low[first], high[last] - 1, known, ids["kind"].get(kind or "", IGNORED)
    return targets

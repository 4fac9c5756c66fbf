"""A batch of texts as sentences and words, in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from zarengine.kernels.ragged import owners, ranges, run_starts
from zarengine.text.folding import SPACE, Folded, decode, fold
from zarengine.text.sentences import find_sentences
from zarengine.text.tags import CONTENT
from zarengine.text.words import Words, find_words
from zarengine.text.wrapping import wrapped_line_ends


@dataclass(frozen=True)
class Analysis:
    """All offsets are into the folded text; `source_span` leads back."""

    folded: Folded
    text: str
    sentence_start: np.ndarray
    sentence_end: np.ndarray
    document_sentences: np.ndarray
    """Each document's first sentence, then the number of sentences."""
    words: Words

    @cached_property
    def word_sentence(self) -> np.ndarray:
        """The sentence of each word."""
        return owners(self.words.bounds)

    @cached_property
    def word_document(self) -> np.ndarray:
        """The document of each word."""
        return owners(self.words.bounds[self.document_sentences])

    def source_span(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the offsets, in the original texts joined by line ends, of the words `first` to `last`."""
        return self.folded.source_start[self.words.start[first]], self.folded.source_end[self.words.end[last] - 1]


def analyse(texts: Sequence[str], words: bool = True, lemmas: bool = True, cuts: ArrayLike = ()) -> Analysis:
    """Find the sentences and words of some texts. Leaving out the words, or only their lemmas, saves time.

    A sentence starts at each of the `cuts`, which are offsets in the texts joined by line ends.
    """
    folded = _unwrap(fold(texts))
    text, bounds = decode(folded.codes), folded.bounds
    edges = np.union1d(bounds, np.searchsorted(folded.source_start, cuts))
    spans = [span for start, end in pairwise(edges.tolist()) for span in find_sentences(text, start, end)]
    starts, ends = np.array(spans, np.int32).reshape(-1, 2).T
    found = find_words(folded.codes, starts, ends if words else starts, lemmas)
    return Analysis(folded, text, starts, ends, np.searchsorted(starts, bounds), found)


def resegment(analysis: Analysis, source_ends: np.ndarray) -> Analysis:
    """Cut the same text into given words, by where they end. Each takes the tags of its last content word."""
    old, folded = analysis.words, analysis.folded
    end = np.union1d(np.searchsorted(folded.source_start, source_ends), analysis.sentence_end)
    # Words that are only spaces go, and no word keeps any at its edges.
    inside = ranges(old.start, old.end)
    edges = np.unique(np.append(0, np.searchsorted(inside, end)))
    start, end = (side.astype(np.int32) for side in (inside[edges[:-1]], inside[edges[1:] - 1] + 1))
    source = np.searchsorted(old.end, end)
    content = run_starts(~CONTENT[old.context])[source]
    source = np.where(old.end[content] > start, content, source)
    bounds = np.append(np.searchsorted(start, analysis.sentence_start), len(start))
    return replace(analysis, words=Words(start, end, old.context[source], old.lemma[source], bounds))


def _unwrap(folded: Folded) -> Folded:
    """Join hard-wrapped lines: with a space between Latin words, and with nothing elsewhere."""
    text, dropped = decode(folded.codes), []
    for start, end in pairwise(folded.bounds.tolist()):
        for offset in wrapped_line_ends(text[start:end]):
            at = start + offset
            indented = text[at + 1] == " "
            if indented:
                dropped.append(at + 1)
            if (around := text[at - 1] + text[at + 1 + indented]).isascii() and around.isalpha():
                folded.codes[at] = SPACE
            else:
                dropped.append(at)
    return folded.without(dropped)

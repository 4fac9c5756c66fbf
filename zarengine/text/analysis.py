"""A batch of Japanese texts as sentences and words, in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from numpy.typing import ArrayLike

from zarengine.kernels.ragged import owners, ranges, run_starts
from zarengine.text.folding import SPACE, Folded, decode, fold
from zarengine.text.sentences import find_sentences
from zarengine.text.symbols import reduce_symbols
from zarengine.text.tags import CONTENT
from zarengine.text.words import Words, find_words
from zarengine.text.wrapping import joined_lines


@dataclass(frozen=True)
class Analysis:
    """The sentences and words of a batch. All offsets are into the folded text, and `source_span` leads back."""

    folded: Folded
    text: str
    """The folded text of all documents."""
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
        start = self.folded.source_start[self.words.start[first]]
        end = self.folded.source_end[self.words.end[last] - 1]
        return start, end


def analyse(texts: Sequence[str], words: bool = True, lemmas: bool = True, cuts: ArrayLike = ()) -> Analysis:
    """Find the sentences and words of some texts. Leaving out the words, or only their lemmas, saves time.

    A sentence starts at each of the `cuts`, which are offsets in the texts joined by line ends.
    """
    folded = fold(texts)
    reduced = reduce_symbols(folded.codes)
    spaced, dropped = joined_lines(decode(reduced), folded.bounds.tolist())
    folded.codes[spaced] = reduced[spaced] = SPACE
    folded = folded.without(dropped)
    reduced = np.delete(reduced, dropped) if dropped else reduced

    text = decode(reduced)
    document_bounds = folded.bounds
    edges = np.union1d(document_bounds, np.searchsorted(folded.source_start, cuts))
    sentences = chain.from_iterable(find_sentences(text, start, end) for start, end in pairwise(edges.tolist()))
    starts, ends = np.fromiter(chain.from_iterable(sentences), np.int32).reshape(-1, 2).T
    found = find_words(reduced, starts, ends if words else starts, lemmas)
    return Analysis(folded, decode(folded.codes), starts, ends, np.searchsorted(starts, document_bounds), found)


def resegment(analysis: Analysis, source_ends: np.ndarray) -> Analysis:
    """Cut an analysed text into a corpus's own words, given where they end in the original.

    Each new word takes the tags of the last content word that MeCab found in it.
    """
    old = analysis.words
    cuts = np.union1d(np.searchsorted(analysis.folded.source_start, source_ends), analysis.sentence_end)
    # Counting only characters that are in a word drops words of spaces alone, and spaces at a word's edges.
    characters = ranges(old.start, old.end)
    edges = np.unique(np.append(0, np.searchsorted(characters, cuts)))
    start = characters[edges[:-1]].astype(np.int32)
    end = (characters[edges[1:] - 1] + 1).astype(np.int32)

    last_word = np.searchsorted(old.end, end)
    last_content_word = run_starts(~CONTENT[old.context])[last_word]
    tagged_as = np.where(old.end[last_content_word] > start, last_content_word, last_word)
    bounds = np.append(np.searchsorted(start, analysis.sentence_start), len(start))
    return replace(analysis, words=Words(start, end, old.context[tagged_as], old.lemma[tagged_as], bounds))

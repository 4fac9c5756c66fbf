"""Raw text for training, without any document that shares a sentence with dev or test."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS
from zarengine.corpus.reader import ReadOptions, read_batches, whole_files
from zarengine.text.folding import decode, fold
from zarengine.text.sentences import find_sentences
from zarengine.train.recipe import Distil

_ASIDE = re.compile(r"\((?:[^()]|\([^()]*\))*+\)")
_DISTINCTIVE = 10  # characters; shorter sentences are shared by chance


def _sentences(text: str) -> list[str]:
    folded = decode(fold([text]).codes)
    return [folded[start:end] for start, end in find_sentences(folded, 0, len(folded))]


def _keys(sentences: Iterable[str]) -> set[str]:
    """Return sentences without their commas, and without parentheses, which the gold corpora leave out."""
    bare = (re.sub("[ 、,]", "", _ASIDE.sub("", sentence)) for sentence in sentences)
    return {sentence for sentence in bare if len(sentence) >= _DISTINCTIVE}


def unseen_documents(locations: Sequence[str], held_out: Iterable[str]) -> Iterator[list[str]]:
    """Yield the sentences of each raw document that shares none with the held-out texts."""
    forbidden = _keys(sentence for text in held_out for sentence in _sentences(text))
    parts = whole_files(find_files(locations, ENDINGS)[0])
    for records in read_batches(parts, ReadOptions(), check=True):
        for sentences in map(_sentences, records["text"].drop_null().to_pylist()):
            if forbidden.isdisjoint(_keys(sentences)):
                yield sentences


def find_passages(locations: Sequence[str], settings: Distil, held_out: Iterable[str]) -> Iterator[str]:
    """Yield runs of sentences from the start of each unseen document."""
    for index, sentences in enumerate(unseen_documents(locations, held_out)):
        if index % 4:  # the teacher has seen few parentheses, and the student needs only some
            sentences = [_ASIDE.sub("", sentence) for sentence in sentences]
        number = np.cumsum([len(sentence) for sentence in sentences]) // settings.passage
        for first, end in pairwise(np.searchsorted(number, range(settings.passages + 1)).tolist()):
            if first < end:
                yield "\n".join(sentences[first:end])

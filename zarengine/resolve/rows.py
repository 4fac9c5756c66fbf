"""From links between nodes to the Arrow columns of the output, with spans of the original text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.kernels.ragged import bounds_of, gather, owners
from zarengine.resolve.links import find_arguments, find_bridges, find_clusters
from zarengine.schema import results
from zarengine.schema.arrays import lists, numbers, packed_strings, structs
from zarengine.schema.relations import BRIDGING, CASES, KINDS, REFERENTS
from zarengine.text.features import Features
from zarengine.text.folding import encode
from zarengine.text.phrases import NOMINAL


def _names(names: Sequence[str], index: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Return `names[index]`, for ASCII names."""
    bounds = bounds_of([len(name) for name in names])
    starts, ends = bounds[:-1].take(index, mode="wrap"), bounds[1:].take(index, mode="wrap")
    return _slices(np.frombuffer("".join(names).encode(), np.uint8), starts, ends, valid)


def _slices(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, valid: np.ndarray | None) -> pa.Array:
    ends = ends if valid is None else np.where(valid, ends, starts)
    return packed_strings(gather(data, starts, ends), ends - starts, valid)


class _Spans:
    """Cuts spans out of a batch's original texts."""

    def __init__(self, texts: Sequence[str], features: Features) -> None:
        self.analysis, self.nodes = features.analysis, features.nodes
        joined = "\n".join([*texts, ""])
        codes = encode(joined)
        self.data, self.bytes = np.frombuffer(joined.encode(), np.uint8), np.zeros(len(codes) + 1, np.int32)
        np.cumsum(np.uint8(1) + (codes >= 0x80) + (codes >= 0x800) + (codes >= 0x10000), out=self.bytes[1:])
        self.base = self.analysis.folded.source_bounds.astype(np.int32)
        self.compound_start = features.compound_start
        self.predicate_start, self.predicate_end = features.predicate_start, features.predicate_end

    def _fields(self, first: np.ndarray, last: np.ndarray, valid: np.ndarray | None = None) -> list[pa.Array]:
        start, end = self.analysis.source_span(first, last)
        base = self.base[self.analysis.word_document[first]]
        text = _slices(self.data, self.bytes[start], self.bytes[end], valid)
        return [numbers(start - base, valid), numbers(end - base, valid), text]

    def phrases(self, nodes: np.ndarray) -> list[pa.Array]:
        """Return start, end and text of compound nouns, or of predicates used as arguments; null for referents."""
        words = self.nodes[nodes.clip(min=0)]
        nominal = NOMINAL[self.analysis.words.context[words]]
        return self._fields(self.compound_start[words], np.where(nominal, words, self.predicate_end[words]), nodes >= 0)

    def predicates(self, nodes: np.ndarray) -> list[pa.Array]:
        """Return start, end and text of predicates. One that has arguments of its own is no auxiliary of another."""
        words = self.nodes[nodes]
        last = np.minimum(self.predicate_end[words], np.append(words[1:] - 1, np.iinfo(np.int32).max)[: len(words)])
        return self._fields(self.predicate_start[words], last)

    def sentences(self) -> pa.Array:
        """Return each document's sentences."""
        analysis, folded = self.analysis, self.analysis.folded
        base = self.base[owners(analysis.document_sentences)]
        start, end = folded.source_start[analysis.sentence_start], folded.source_end[analysis.sentence_end - 1]
        return lists(structs(results.SENTENCE, numbers(start - base), numbers(end - base)), analysis.document_sentences)


def result_columns(
    texts: Sequence[str],
    features: Features,
    best: np.ndarray,
    scores: np.ndarray,
    thresholds: np.ndarray,
    referent_names: Sequence[str] = REFERENTS,
) -> dict[str, pa.Array]:
    """Return the sentences, predicates, bridges and clusters of each text."""
    spans, given = _Spans(texts, features), (scores >= thresholds) & (scores > 0)
    document = features.analysis.word_document[features.nodes]

    def referents(target: np.ndarray) -> pa.Array:
        return _names(referent_names, target.clip(max=0), target < 0)

    def by_document(values: pa.Array, nodes: np.ndarray) -> pa.Array:
        return lists(values, np.searchsorted(document[nodes], np.arange(len(texts) + 1)))

    found = find_arguments(best, scores, given, features.analysis.word_sentence[features.nodes])
    predicate, case, target, kind, score = (column[found.score >= thresholds[found.case]] for column in found)
    labels = _names(CASES, case), _names(KINDS, kind)
    arguments = structs(results.ARGUMENT, *labels, *spans.phrases(target), referents(target), numbers(score))
    heads, starts = np.unique(predicate, return_index=True)
    predicates = structs(results.PREDICATE, *spans.predicates(heads), lists(arguments, np.append(starts, len(target))))

    anaphors = find_bridges(given)
    target, score = best[anaphors, BRIDGING], scores[anaphors, BRIDGING]
    antecedents = structs(results.ANTECEDENT, *spans.phrases(target), referents(target))
    bridges = structs(results.BRIDGE, structs(results.SPAN, *spans.phrases(anaphors)), antecedents, numbers(score))

    mentions, bounds, referent = find_clusters(best, given, document)
    members = lists(structs(results.SPAN, *spans.phrases(mentions)), bounds)
    return {
        "sentences": spans.sentences(),
        "predicates": by_document(predicates, heads),
        "bridges": by_document(bridges, anaphors),
        "clusters": by_document(structs(results.CLUSTER, members, referents(referent)), mentions[bounds[:-1]]),
    }

"""From the Japanese model's links between nodes to the Arrow columns of the output."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.japanese.features import Features
from zarengine.japanese.links import find_arguments, find_bridges, find_clusters
from zarengine.japanese.participants import Participants
from zarengine.japanese.phrases import NOMINAL
from zarengine.schema import results
from zarengine.schema.arrays import lists, numbers, structs
from zarengine.schema.relations import BRIDGING, CASES, COREFERENCE, KINDS, REFERENTS
from zarengine.text.span_columns import Spans, named
from zarengine.text.timeline import Timeline


def result_columns(
    texts: Sequence[str],
    features: Features,
    best: np.ndarray,
    scores: np.ndarray,
    thresholds: np.ndarray,
    referent_names: Sequence[str] = REFERENTS,
    timeline: Timeline | None = None,
) -> dict[str, pa.Array]:
    """Return the sentences, predicates, bridges and clusters of each text."""
    analysis, words, given = features.analysis, features.nodes, (scores >= thresholds) & (scores > 0)
    spans = Spans(texts, analysis, timeline or Timeline(texts))
    people = Participants(analysis, words, spans.timeline)

    def phrases(nodes: np.ndarray, asking: np.ndarray) -> list[pa.Array]:
        """Return compound nouns, or predicates used as arguments; for a referent, only the speaker who is meant."""
        head = words[nodes.clip(min=0)]
        last = np.where(NOMINAL[analysis.words.context[head]], head, features.predicate_end[head])
        return spans.fields(features.compound_start[head], last, nodes >= 0, people.speaker(asking, nodes))

    def referents(target: np.ndarray) -> pa.Array:
        return named(referent_names, target.clip(max=0), target < 0)

    found = find_arguments(best, scores, given, analysis.word_sentence[words])
    predicate, case, target, kind, score = (column[found.score >= thresholds[found.case]] for column in found)
    labels = named(CASES, case), named(KINDS, kind)
    arguments = structs(results.ARGUMENT, *labels, *phrases(target, predicate), referents(target), numbers(score))
    heads, starts = np.unique(predicate, return_index=True)
    # A predicate that has arguments of its own is no auxiliary of another.
    following = np.append(words[heads][1:] - 1, np.iinfo(np.int32).max)[: len(heads)]
    own = spans.fields(
        features.predicate_start[words[heads]], np.minimum(features.predicate_end[words[heads]], following)
    )
    predicates = structs(results.PREDICATE, *own, lists(arguments, np.append(starts, len(target))))

    anaphors = find_bridges(given)
    target, score = best[anaphors, BRIDGING], scores[anaphors, BRIDGING]
    antecedents = structs(results.ANTECEDENT, *phrases(target, anaphors), referents(target))
    bridges = structs(results.BRIDGE, structs(results.SPAN, *phrases(anaphors, anaphors)), antecedents, numbers(score))

    mentions, bounds, referent = find_clusters(best, given, people)
    linked = numbers(scores[mentions, COREFERENCE], given[mentions, COREFERENCE] & (people.pronoun[mentions] == 0))
    members, firsts = (
        lists(structs(results.MENTION, *phrases(mentions, mentions), linked), bounds),
        mentions[bounds[:-1]],
    )
    clusters = structs(results.CLUSTER, members, referents(referent), spans.speakers(people.speaker(firsts, referent)))
    return {
        "sentences": spans.sentences(),
        "predicates": spans.by_document(predicates, words[heads]),
        "bridges": spans.by_document(bridges, words[anaphors]),
        "clusters": spans.by_document(clusters, words[firsts]),
    }

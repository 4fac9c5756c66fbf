"""From the Japanese model's links between nodes to the Arrow columns of the output."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from zarengine.japanese.entities import Entities
from zarengine.japanese.features import Features
from zarengine.japanese.links import Arguments, find_arguments, find_clusters, find_heads, subtree_starts
from zarengine.japanese.participants import Participants
from zarengine.japanese.phrases import NOMINAL
from zarengine.japanese.tuned import Scored, Tuning
from zarengine.japanese.voices import PERSONS, THIRD
from zarengine.schema import results
from zarengine.schema.arrays import lists, numbers, strings, structs
from zarengine.schema.relations import BRIDGING, CASES, COREFERENCE, KINDS, OVERT, REFERENTS
from zarengine.text.span_columns import Spans, named
from zarengine.text.timeline import Timeline

_SPEAKER_FIELD = results.SPAN.get_field_index("speaker")


class ResultColumns:
    """The answers of a batch that reach their thresholds."""

    def __init__(
        self,
        texts: Sequence[str],
        timeline: Timeline,
        features: Features,
        scored: Scored,
        tuning: Tuning,
        referent_names: Sequence[str] = REFERENTS,
    ) -> None:
        self._features = features
        self._scored = scored
        self._tuning = tuning
        self._referent_names = referent_names
        self._given = (scored.scores >= tuning.thresholds) & (scored.scores > 0)
        self._spans = Spans(features.analysis, timeline)
        self._people = Participants(features.analysis, features.nodes, timeline)
        self._clusters = find_clusters(scored.best, self._given, self._people)
        self._entities = Entities(texts, features, self._clusters, self._people, timeline.names)

    def build(self) -> dict[str, pa.Array]:
        """Return the sentences, predicates, bridges and clusters of each text."""
        return {
            "sentences": self._spans.sentences(),
            "predicates": self._predicate_column(),
            "bridges": self._bridge_column(),
            "clusters": self._cluster_column(),
        }

    def _predicate_column(self) -> pa.Array:
        features, scored = self._features, self._scored
        found = find_arguments(scored.best, scored.scores, self._given, features.node_keys.sentence)
        found = found.take(found.score >= self._tuning.thresholds[found.case])
        nodes, argument_starts = np.unique(found.predicate, return_index=True)
        words = features.nodes[nodes]
        # A predicate that has arguments of its own is no auxiliary of another.
        before_next = np.append(words[1:] - 1, np.iinfo(np.int32).max)[: len(words)]
        last_words = np.minimum(features.predicate_end[words], before_next)

        head = find_heads(scored.best, self._given)
        clause_words = features.compound_start[features.nodes[subtree_starts(head)[nodes]]]
        predicates = structs(
            results.PREDICATE,
            *self._spans.fields(features.predicate_start[words], last_words),
            arguments=lists(self._arguments(found), np.append(argument_starts, len(found.target))),
            clause_start=numbers(self._offsets(clause_words)),
            head=numbers(self._offsets(features.nodes[head[nodes]]), head[nodes] >= 0),
        )
        return self._spans.by_document(predicates, words)

    def _arguments(self, found: Arguments) -> pa.Array:
        identities = self._entities.identify(found, self._scored.person_scores(found.predicate, found.case))
        span = self._phrases(found.target, found.predicate)
        if identities.is_character.any():
            speakers = span[_SPEAKER_FIELD].to_pylist()
            for row in np.flatnonzero(identities.is_character).tolist():
                speakers[row] = speakers[row] or identities.entity[row]
            span[_SPEAKER_FIELD] = strings(speakers)
        needed = self._scored.needed(found.predicate, found.case, self._tuning)
        needed = np.where(found.kind == OVERT, 0 * needed, needed)
        return structs(
            results.ARGUMENT,
            named(CASES, found.case),
            named(KINDS, found.kind),
            *span,
            referent=self._referents(found.target),
            score=numbers(found.score),
            entity=strings(identities.entity),
            person=named([name or "" for name in PERSONS], identities.person, identities.person != THIRD),
            needed=numbers(needed, ~np.isnan(needed)),
        )

    def _bridge_column(self) -> pa.Array:
        anaphors = np.flatnonzero(self._given[:, BRIDGING])
        target = self._scored.best[anaphors, BRIDGING]
        bridges = structs(
            results.BRIDGE,
            anaphor=structs(results.SPAN, *self._phrases(anaphors, anaphors)),
            antecedent=structs(results.ANTECEDENT, *self._phrases(target, anaphors), referent=self._referents(target)),
            score=numbers(self._scored.scores[anaphors, BRIDGING]),
        )
        return self._spans.by_document(bridges, self._features.nodes[anaphors])

    def _cluster_column(self) -> pa.Array:
        nodes, bounds, referent = self._clusters
        by_model = self._given[nodes, COREFERENCE] & (self._people.pronoun[nodes] == 0)
        score = numbers(self._scored.scores[nodes, COREFERENCE], by_model)
        firsts = nodes[bounds[:-1]]
        clusters = structs(
            results.CLUSTER,
            mentions=lists(structs(results.MENTION, *self._phrases(nodes, nodes), score=score), bounds),
            referent=self._referents(referent),
            speaker=self._spans.speakers(self._people.speaker(firsts, referent)),
            name=strings(self._entities.cluster_names()),
            parts=lists(pa.nulls(0, results.SPAN), np.zeros(len(bounds))),
        )
        return self._spans.by_document(clusters, self._features.nodes[firsts])

    def _phrases(self, targets: np.ndarray, asking: np.ndarray) -> list[pa.Array]:
        """Return the span fields of compound nouns, or of predicates that are used as arguments.

        A referent has only a speaker: the one who is meant at the node that is `asking`.
        """
        features = self._features
        words = features.nodes[targets.clip(min=0)]
        last = np.where(NOMINAL[features.analysis.words.context[words]], words, features.predicate_end[words])
        meant = self._people.speaker(asking, targets)
        return self._spans.fields(features.compound_start[words], last, targets >= 0, meant)

    def _referents(self, targets: np.ndarray) -> pa.Array:
        return named(self._referent_names, targets.clip(max=0), targets < 0)

    def _offsets(self, words: np.ndarray) -> np.ndarray:
        """Return where words start in their own texts."""
        analysis = self._features.analysis
        start, _ = analysis.source_span(words, words)
        return (start - analysis.folded.source_bounds[analysis.word_document[words]]).astype(np.int32)

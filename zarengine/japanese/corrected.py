"""Results of `zarengine resolve`, corrected by a user, as gold documents."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

import numpy as np

from zarengine.japanese.phrases import auxiliaries, compound_starts, predicate_spans
from zarengine.schema.checking import offsets_of
from zarengine.schema.gold import Answers, GoldDocument, Phrase
from zarengine.schema.relations import CASES, REFERENT_NAMES, referent_target
from zarengine.text.analysis import analyse
from zarengine.text.tags import CONTENT

Row = Mapping[str, Any]
_RELATIONS = {"predicates": CASES, "bridges": ("bridging",), "clusters": ("coreference",)}


def document_from_row(row: Row) -> GoldDocument:
    """Return a row's labels. A null or absent list is not labelled. Raise ValueError for a wrong span or name."""
    text, predicates = row["text"], row.get("predicates") or []
    analysis = analyse([text], lemmas=False)
    _, last = predicate_spans(analysis, compound_starts(analysis))
    words = np.flatnonzero(CONTENT[analysis.words.context])
    start, end = analysis.source_span(words, words)
    # An auxiliary belongs to the phrase of its verb, unless it is labelled as a predicate itself.
    own = ~auxiliaries(last)[words] | np.isin(start, [offsets_of(text, predicate)[0] for predicate in predicates])
    columns = (start[own].tolist(), end[own].tolist(), analysis.word_sentence[words][own].tolist())
    phrases = [Phrase(*values, {}) for values in zip(*columns, strict=True)]  # type: ignore[call-arg]

    def locate(span: Row) -> int:
        if referent := span.get("referent"):
            if referent not in REFERENT_NAMES:
                raise ValueError(f"the referent {referent!r} is none of {', '.join(REFERENT_NAMES)}")
            return referent_target(referent)
        if (index := bisect_right(columns[0], offsets_of(text, span)[1] - 1) - 1) < 0:
            raise ValueError(f"{span.get('text')!r} holds no word")
        return index

    entities: dict[int, list[int]] = {}
    for cluster in row.get("clusters") or []:
        members = sorted({*map(locate, cluster["mentions"]), *([locate(cluster)] if cluster.get("referent") else [])})
        for at, member in enumerate(members):
            entities[member] = members
            if at and member >= 0:
                phrases[member].answers["coreference"] = Answers(members[:at], members[:at])
    links = [(predicate, argument["case"], argument) for predicate in predicates for argument in predicate["arguments"]]
    if unknown := [case for _, case, _ in links if case not in CASES]:
        raise ValueError(f"the case {unknown[0]!r} is none of {', '.join(CASES)}")
    links += [(bridge["anaphor"], "bridging", bridge["antecedent"]) for bridge in row.get("bridges") or []]
    for source, relation, span in links:
        target, answers = locate(span), phrases[locate(source)].answers.setdefault(relation, Answers([], []))
        answers.labelled.append(target)
        answers.accepted.extend(entities.get(target, [target]) if target != referent_target("someone") else [target])
        # Kinds are all that such labels say about dependencies.
        if span.get("kind") == "overt" and target >= 0:
            child, head = sorted((target, locate(source)))
            phrases[child].answers.setdefault("head", Answers([head], [head]))
    relations = [name for key, names in _RELATIONS.items() if row.get(key) is not None for name in names]
    return GoldDocument(str(row.get("id", "")), text, phrases, "results", relations)

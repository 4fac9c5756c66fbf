"""Results of `zarengine resolve`, corrected by a user, as gold documents."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from zarengine.japanese.base_phrases import phrase_heads
from zarengine.japanese.phrases import compound_starts, predicate_spans
from zarengine.schema.checking import CHECKABLE, checked_labels, kind_of, offsets_of
from zarengine.schema.gold import Answers, GoldDocument, Phrase
from zarengine.schema.relations import CASES, REFERENT_NAMES, referent_target
from zarengine.text.analysis import analyse

Row = Mapping[str, Any]
_RELATIONS = {"predicates": CASES, "bridges": ("bridging",), "clusters": ("coreference",)}


def document_from_row(row: Row) -> GoldDocument:
    """Return a row's labels. Raise ValueError for a wrong span or name.

    A list that is null or absent is not labelled. If the row says what was `checked`, nothing else is labelled.
    """
    labels = _Labels(row)
    for cluster in row.get("clusters") or []:
        labels.add_cluster(cluster)
    for predicate in row.get("predicates") or []:
        for argument in predicate["arguments"]:
            if argument["case"] not in CASES:
                raise ValueError(f"the case {argument['case']!r} is none of {', '.join(CASES)}")
            kind = kind_of(row["text"], predicate, argument)
            labels.add_link(predicate, argument["case"], {**argument, "kind": kind})
    for bridge in row.get("bridges") or []:
        labels.add_link(bridge["anaphor"], "bridging", bridge["antecedent"])

    relations = [name for key, names in _RELATIONS.items() if row.get(key) is not None for name in names]
    checked = None
    checked_spans = checked_labels(row)
    if checked_spans is not None:
        checked = labels.keep_only(checked_spans)
        relations = [name for name in CHECKABLE if any(name == relation for _, relation in checked)]
    return GoldDocument(
        id=str(row.get("id", "")),
        text=row["text"],
        phrases=labels.phrases,
        scheme="results",
        relations=relations,
        checked=checked,
        turns=_turns(row),
        title=row["title"] if isinstance(row.get("title"), str) else None,
    )


def _turns(row: Row) -> list[dict[str, Any]]:
    """Return a turn for each sentence, if any has a speaker."""
    sentences = row.get("sentences") or []
    if not any(sentence.get("speaker") for sentence in sentences):
        return []
    return [
        {"speaker": found.get("speaker"), "text": row["text"][found["start"] : found["end"]]} for found in sentences
    ]


class _Labels:
    """A row's phrases, one for each content word, as their answers are filled in."""

    def __init__(self, row: Row) -> None:
        self.text = row["text"]
        analysis = analyse([self.text], lemmas=False)
        _, predicate_end = predicate_spans(analysis, compound_starts(analysis))
        labelled = [offsets_of(self.text, predicate)[0] for predicate in row.get("predicates") or []]
        heads = phrase_heads(analysis, predicate_end, labelled)
        start, end = analysis.source_span(heads, heads)
        self.starts = start.tolist()
        columns = (self.starts, end.tolist(), analysis.word_sentence[heads].tolist())
        self.phrases = [Phrase(start, end, sentence, {}) for start, end, sentence in zip(*columns, strict=True)]
        self.entities: dict[int, list[int]] = {}
        """For each phrase or referent in a cluster, all that are in it."""

    def locate(self, span: Row) -> int:
        """Return the phrase that holds a span's last character, or the number of its referent."""
        if referent := span.get("referent"):
            if referent not in REFERENT_NAMES:
                raise ValueError(f"the referent {referent!r} is none of {', '.join(REFERENT_NAMES)}")
            return referent_target(referent)
        _, end = offsets_of(self.text, span)
        index = bisect_right(self.starts, end - 1) - 1
        if index < 0:
            raise ValueError(f"{span.get('text')!r} holds no word")
        return index

    def add_cluster(self, cluster: Row) -> None:
        """Make all that comes before a mention in its cluster a right answer for it."""
        spans = [*cluster["mentions"], *([cluster] if cluster.get("referent") else [])]
        members = sorted(set(map(self.locate, spans)))
        for at, member in enumerate(members):
            self.entities[member] = members
            if at and member >= 0:
                self.phrases[member].answers["coreference"] = Answers(members[:at], members[:at])

    def add_link(self, source_span: Row, relation: str, target_span: Row) -> None:
        """Add an argument or a bridge. Other mentions of its entity are accepted too."""
        target = self.locate(target_span)
        source = self.locate(source_span)
        answers = self.phrases[source].answers.setdefault(relation, Answers([], []))
        answers.labelled.append(target)
        is_anyone = target == referent_target("someone")
        answers.accepted.extend([target] if is_anyone else self.entities.get(target, [target]))
        # Kinds are all that such labels say about dependencies.
        if target_span.get("kind") == "overt" and target >= 0:
            child, head = sorted((target, source))
            self.phrases[child].answers.setdefault("head", Answers([head], [head]))

    def keep_only(self, checked: Sequence[Row]) -> list[tuple[int, str]]:
        """Forget the answers that nobody checked, and return the (phrase, relation) of those that somebody did."""
        kept = {(self.locate(span), span["relation"]) for span in checked}
        for index, phrase in enumerate(self.phrases):
            for relation in CHECKABLE:
                if (index, relation) not in kept:
                    phrase.answers.pop(relation, None)
        return sorted(kept)

"""Marks single answers in a row as right or wrong, and lists the gold ones that it misses, for the viewer."""

from collections import Counter
from typing import Any

from zarengine.japanese.metrics.cohesion import queries
from zarengine.schema.chains import Chains
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import CASES, REFERENTS

Row = dict[str, Any]


def mark_arguments(row: Row, document: GoldDocument) -> None:
    """Give each argument that the scorer counts a `right`, and the row its `missed` arguments."""
    phrases = document.phrases
    first: dict[tuple[int, str], Row] = {}
    for predicate in row["predicates"]:
        for argument in predicate["arguments"]:
            if (index := document.phrase_of(predicate)) != document.phrase_of(argument):
                first.setdefault((index, argument["case"]), argument)
    row["missed"] = []
    for index, case, predicted, answers in queries(document, row):
        right = any(target in answers.accepted for target in predicted)
        if predicted and (index, case) in first:
            first[index, case]["right"] = right
        if case in CASES and answers.labelled and not right:
            target = answers.labelled[0]
            text = REFERENTS[target] if target < 0 else document.text[phrases[target].start : phrases[target].head_end]
            row["missed"].append({"offset": phrases[index].start, "case": case, "text": text})


def mark_mentions(row: Row, key: Chains) -> None:
    """A mention is right if the gold chains it with another of its cluster. Chained ones that are not are `missed`."""
    entity = {span: number for number, spans in enumerate(key) for span in spans if len(spans) > 1}
    found = set()
    for cluster in row["clusters"]:
        numbers = [entity.get((mention["start"], mention["end"])) for mention in cluster["mentions"]]
        counts = Counter(numbers)
        for mention, number in zip(cluster["mentions"], numbers, strict=True):
            mention["right"] = number is not None and counts[number] > 1
            found |= {(mention["start"], mention["end"])} if mention["right"] else set()
    row["missed"] = [{"offset": start, "text": row["text"][start:end]} for start, end in sorted(entity.keys() - found)]

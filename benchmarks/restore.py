"""Precision and recall of `zarengine restore` at each threshold: python benchmarks/restore.py GOLD [--model M].

An insertion is right if the corpus accepts its argument for that predicate and case. Recall is over the gold arguments
of the kinds that are written by default: omitted ga, o and ni of verbs and adjectives, in the text or the author or the
reader, and not supplied by a topic of their own sentence.
"""

import argparse

import numpy as np

import zarengine
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.participants import AUTHOR, READER
from zarengine.japanese.restoration.grammar import INFLECTS, STARTS, Grammar, read_grammar
from zarengine.japanese.restoration.writing import choose, is_supplied, is_verbal
from zarengine.schema.gold import GoldDocument
from zarengine.schema.restore_options import RestoreOptions

THRESHOLDS = np.arange(30, 95, 5) / 100


def wanted(document: GoldDocument, grammar: Grammar) -> set[tuple[int, str]]:
    """Return the gold (phrase, case) pairs that a perfect system would write."""
    found, phrases = set(), document.phrases
    heads = [phrase.answers["head"].labelled if "head" in phrase.answers else [] for phrase in phrases]
    for index, phrase in enumerate(phrases):
        last = grammar.last(phrase.head_end)
        following = phrases[index + 1].start if phrases[index + 1 :] else len(document.text)
        while (
            last + 1 < len(grammar.flags)
            and grammar.start[last + 1] < following
            and grammar.flags[last + 1] & (INFLECTS | STARTS)
        ):
            last += 1
        predicate = {"start": phrase.start, "end": grammar.end[last]}
        for case in RestoreOptions.cases if is_verbal(grammar, predicate) else ():
            labelled, accepted = phrase.answers.get(case, ([], []))
            overt = any(target >= 0 and (index in heads[target] or target in heads[index]) for target in labelled)
            named = any(target >= 0 or target in (AUTHOR, READER) for target in labelled)
            mentions = [{"end": phrases[target].head_end} for target in accepted if target >= 0]
            if named and not overt and not is_supplied(grammar, predicate, mentions):
                found.add((index, case))
    return found


def curve(gold: str, model: str) -> list[tuple[float, float, float, int]]:
    """Return the threshold, precision, recall and number of insertions."""
    documents = read_labelled([gold], cached=True)
    resolver = zarengine.load(model, language="ja")
    rows = [found.to_dict() for found in resolver.pipe(document.text for document in documents)]
    analysed = read_grammar([row | {"predicates": True} for row in rows])
    written, total = [], 0
    for document, row, grammar in zip(documents, rows, analysed, strict=True):
        needed = wanted(document, grammar)
        total += len(needed)
        for predicate, argument, case, _ in choose(row, grammar, RestoreOptions(threshold=0)):
            index, target = document.phrase_of(predicate), document.phrase_of(argument)
            right = target in document.phrases[index].answers.get(case, ([], []))[1]
            written.append((argument["score"], right, right and (index, case) in needed))
            needed -= {(index, case)} if right else set()
    score, right, counted = np.array(written).T
    return [
        (t, 100 * right[score >= t].mean(), 100 * counted[score >= t].sum() / total, (score >= t).sum())
        for t in THRESHOLDS
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold")
    parser.add_argument("--model", default="ja")
    given = parser.parse_args()
    print("| Threshold | Precision | Recall | Insertions |\n| --- | --- | --- | --- |")
    for cells in curve(given.gold, given.model):
        print("| {:.2f} | {:.1f} | {:.1f} | {} |".format(*cells))

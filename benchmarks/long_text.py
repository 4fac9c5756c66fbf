"""Whether answers stay sound in long text: python benchmarks/long_text.py GOLD ARTICLES [--model M].

GOLD's short documents are scored alone and joined end to end. ARTICLES has no labels, so its longest records are only
described, by distance from their start. There, *kept* is the share of omitted arguments scored 0.7 or more that are
still given when the article's first sentences are cut off, which moves the edges of the windows.
"""

import argparse
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

import zarengine
from zarengine.bench.base import Bench
from zarengine.corpus.reader import ReadOptions
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import MEASURES, Counts, score_documents

RUNS, ARTICLES, CUT = (1, 4, 16, 128), 8, 3
EDGES = (0, 1_000, 5_000, 15_000, 10**9)  # characters


def joined(resolver: zarengine.Resolver, gold: str) -> None:
    """Print F1 for each number of documents in a run."""
    documents, names = read_labelled([gold], cached=True), ("zero", "bridging", "coreference")
    print("| Documents joined | Zero | Bridging | Coreference |\n" + "| --- " * 4 + "|")
    for size in RUNS:
        runs = [reduce(add, documents[at : at + size]) for at in range(0, len(documents), size)]
        scores = score_documents(runs, (found.to_dict() for found in resolver.pipe(run.text for run in runs)))
        counts: list[Counts] = [scores.total(**MEASURES[name]) for name in names]
        print(f"| {size} |", *(f"{found.f1:.1f} |" for found in counts))


def articles(resolver: zarengine.Resolver, corpus: str) -> None:
    """Print what is found at each distance from the start."""
    texts = sorted(Bench([corpus], ReadOptions(), None, None, None, 0, Path()).texts, key=len)[-ARTICLES:]
    rows = []
    for text in texts:
        whole = resolver(text).to_dict()
        cut = whole["sentences"][CUT]["start"]
        again = {
            (p.start + cut, a.case, a.text, a.referent) for p in resolver(text[cut:]).predicates for a in p.arguments
        }
        for predicate in whole["predicates"]:
            for a in predicate["arguments"] if predicate["start"] >= cut else ():
                is_kept = (predicate["start"], a["case"], a["text"], a["referent"]) in again
                rows.append((predicate["start"], a["kind"] != "overt", a["kind"] == "inter", a["score"], is_kept))
    start, omitted, inter, score, kept = map(np.array, zip(*rows, strict=True))
    print("\n| From character | Arguments | Omitted, % | In another sentence, % | Mean score | Kept, % |")
    print("| --- " * 6 + "|")
    for at, edge in enumerate(EDGES[:-1]):
        if (here := (start >= edge) & (start < EDGES[at + 1])).any():
            shares = (
                100 * share.mean() for share in (omitted[here], inter[here], kept[here & omitted & (score >= 0.7)])
            )
            print(
                "| {0:,} | {1:,} | {3:.0f} | {4:.0f} | {2:.2f} | {5:.0f} |".format(
                    edge, here.sum(), score[here].mean(), *shares
                )
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold")
    parser.add_argument("articles")
    parser.add_argument("--model", default="ja")
    given = parser.parse_args()
    model = zarengine.load(given.model, language="ja")
    joined(model, given.gold)
    articles(model, given.articles)

"""Whether answers stay sound in long text: python benchmarks/long_text.py GOLD ARTICLES [--model M].

GOLD's short documents are scored alone and joined end to end. ARTICLES has no labels, so its longest records are only
described, by distance from their start. There, *kept* is the share of omitted arguments scored 0.7 or more that are
still given when the article's first sentences are cut off, which moves the edges of the windows.
"""

import argparse
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np

import zarengine
from zarengine.bench.base import Bench
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import MEASURES, Counts, score_documents

RUNS = (1, 4, 16, 128)  # documents that are joined
ARTICLES = 8
CUT = 3  # sentences
EDGES = (0, 1_000, 5_000, 15_000, 10**9)  # characters


def joined(resolver: zarengine.Resolver, gold: str) -> None:
    """Print F1 for each number of documents in a run."""
    documents = read_labelled([gold], cached=True)
    names = ("zero", "bridging", "coreference")
    print("| Documents joined | Zero | Bridging | Coreference |\n" + "| --- " * 4 + "|")
    for size in RUNS:
        runs = [reduce(add, documents[at : at + size]) for at in range(0, len(documents), size)]
        scores = score_documents(runs, (found.to_dict() for found in resolver.pipe(run.text for run in runs)))
        counts: list[Counts] = [scores.total(**MEASURES[name]) for name in names]
        print(f"| {size} |", *(f"{found.f1:.1f} |" for found in counts))


def articles(resolver: zarengine.Resolver, corpus: str) -> None:
    """Print what is found at each distance from the start."""
    texts = sorted(Bench([corpus]).texts, key=len)[-ARTICLES:]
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
    for low, high in pairwise(EDGES):
        here = (start >= low) & (start < high)
        if here.any():
            shares = f"{100 * omitted[here].mean():.0f} | {100 * inter[here].mean():.0f}"
            still_given = 100 * kept[here & omitted & (score >= 0.7)].mean()
            print(f"| {low:,} | {here.sum():,} | {shares} | {score[here].mean():.2f} | {still_given:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold")
    parser.add_argument("articles")
    parser.add_argument("--model", default="ja")
    given = parser.parse_args()
    model = zarengine.load(given.model, language="ja")
    joined(model, given.gold)
    articles(model, given.articles)

"""Do intonation units, marked by ear, help coreference? python benchmarks/intonation_units.py DATA WORK.

DATA holds gum.{train,dev,test}.conllu.gz and santa-barbara/. A small model is trained on GUM without its conversations.
In each fold it is finetuned on the other folds' conversations from the train split, with and without their units.
GUM's punctuation and sentences were derived from the units, so both arms see neither. The same command resumes.
"""

import argparse
import csv
import gzip
import json
import re
import sys
from contextlib import redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from zarengine.coreference.chain_resolver import ChainResolver
from zarengine.coreference.chain_scoreboard import ChainRun
from zarengine.coreference.conll_metrics import chain_report
from zarengine.corpus.chain_files import read_chains
from zarengine.models.folder import open_model
from zarengine.models.network import Placement
from zarengine.train.loading import load_recipe

with redirect_stdout(sys.stderr):  # DeepSpeed logs to what is standard output when it is imported
    from zarengine.train.run import run_recipe

FOLDS = 3
BARE = [
    "coreference.stripped=1",
    "coreference.unsegmented=1",
    "coreference.anonymous=0",
    "validate_every=100000",
    "average=none",
]


def bare(word: str) -> str:
    """Return a word's letters and digits."""
    return re.sub(r"\W", "", word.lower())


def with_units(document: str, data: Path) -> tuple[str, float]:
    """Return CoNLL-U with `Boundary=Yes` where a unit ends, and the share of its words that were found."""
    number = int(re.search(r"sourceURL = .*(?:SBC|SBCSAE/)(\d+)", document)[1])
    with gzip.open(data / f"santa-barbara/sbc{number:03}.csv.gz", "rt", encoding="utf-8-sig") as file:
        heard = [(bare(row["text"]), row["unitId"]) for row in csv.DictReader(file) if row["kind"] == "Word"]
    ends = {unit: at for at, (_, unit) in enumerate(heard)}
    rows = [line.split("\t") for line in document.split("\n")]
    words = [cells for cells in rows if cells[0].isdigit() and bare(cells[1])]
    matcher, found = SequenceMatcher(None, [bare(cells[1]) for cells in words], [word for word, _ in heard], False), 0
    for ours, theirs, size in matcher.get_matching_blocks():
        found += size
        for step in range(size):
            words[ours + step][9] += f"|Boundary={'Yes' if ends[heard[theirs + step][1]] == theirs + step else 'No'}"
    return "\n".join("\t".join(cells) for cells in rows), found / len(words)


def train(work: Path, name: str, documents: list[str], *changes: str) -> Path:
    """Train to the last update, with no choice on dev."""
    for part, chosen in (("train", documents), ("dev", documents[:1])):
        (work / f"{name}.{part}.conllu").write_text("".join(chosen), "utf-8")
    places = [
        f"data.root={work}",
        f"data.train={name}.train.conllu",
        f"data.dev={name}.dev.conllu",
        f"output={work / name}",
    ]
    return run_recipe(load_recipe("en-gum", [*places, *BARE, "coreference.pack_embeddings=false", *changes]))


def experiment(data: Path, work: Path) -> dict:
    """Return the comparison over all fifteen conversations."""
    work.mkdir(parents=True, exist_ok=True)
    texts = {
        split: gzip.decompress((data / f"gum.{split}.conllu.gz").read_bytes()).decode()
        for split in ("train", "dev", "test")
    }
    found = [(split, document) for split, text in texts.items() for document in re.split("(?=# newdoc)", text)[1:]]
    others = [document for split, document in found if split == "train" and "GUM_conversation" not in document[:50]]
    talks = [(split, *with_units(document, data)) for split, document in found if "GUM_conversation" in document[:50]]
    base = train(work, "base", others, "encoder.layers=4", "optimiser.epochs=4")
    arms: dict[bool, list[np.ndarray]] = {True: [], False: []}
    for fold in range(FOLDS):
        seen = [text for at, (split, text, _) in enumerate(talks) if at % FOLDS != fold and split == "train"]
        (work / "held.conllu").write_text("".join(text for _, text, _ in talks[fold::FOLDS]), "utf-8")
        held = [document.stripped() for document in read_chains([str(work / "held.conllu")])]
        for units, counts in arms.items():
            changes = [f"encoder.name={base}", "encoder.layers=4", "optimiser.epochs=10", "optimiser.rate=1e-4"]
            model = train(work, f"fold-{fold}-{units}", seen, *changes, f"coreference.boundaries={units}")
            counts.append(ChainRun(held, ChainResolver(open_model(model), Placement()), lines=False).counts())
    report = chain_report([np.concatenate(arms[True])], [np.concatenate(arms[False])])
    return report | {"words matched": round(float(np.mean([share for _, _, share in talks])), 3)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    given = parser.parse_args()
    print(json.dumps(experiment(given.data, given.work.resolve()), indent=1))

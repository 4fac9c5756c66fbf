"""The whole table of Rösiger et al. 2017, on a corpus with accents.

    python benchmarks/prosody_paper.py TEST AUTO WORK [key=value...]

TEST is the test corpus. AUTO is what `zarengine prosody --relabel` wrote for the train, dev and test corpora.
The keys change the recipe `paper-prosody`, and must name data.train and data.dev.
It trains nine models, and the same command resumes.
"""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from zarengine.coreference.chain_resolver import ChainResolver
from zarengine.coreference.chain_scoreboard import ChainRun
from zarengine.coreference.conll_metrics import chain_report
from zarengine.corpus.chain_files import read_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.models.folder import open_model
from zarengine.models.network import Placement
from zarengine.train.loading import load_recipe

with redirect_stdout(sys.stderr):  # DeepSpeed logs to what is standard output when it is imported
    from zarengine.train.run import run_recipe

SETTINGS = {"gold": (False, False), "gold/auto": (False, True), "auto": (True, True)}
"""Whether training, and testing, take the predicted labels."""


def print_table(test: str, auto: Path, work: Path, overrides: list[str]) -> None:
    """Print each cell's CoNLL score, and Wilcoxon's p against the model without prosody."""

    def counts(name: str, setting: str, *changes: str) -> np.ndarray:
        trains, tests = SETTINGS[setting]
        own = [f"output={work / (name + '-auto' * trains)}", *([f"coreference.prosody={auto}"] * trains)]
        recipe = load_recipe("paper-prosody", [*overrides, *changes, *own])
        folder = open_model(run_recipe(recipe))
        columns = ProsodyColumns(recipe.coreference.accent_column, recipe.coreference.boundary_column)
        documents = read_chains([test], columns, [str(auto)] * tests)
        return ChainRun(documents, ChainResolver(folder, Placement())).counts()

    baseline = counts("baseline", "gold", "coreference.features=[]")
    score = chain_report([baseline])["conll"]["f1"]
    print(f"| Baseline {score:.2f} | {' | '.join(SETTINGS)} |\n| --- | --- | --- | --- |")
    for feature in ("accent", "nuclear"):
        for mentions in ("short", "all"):
            changes = f"coreference.features={feature}", f"coreference.mentions={mentions}"
            cells = (
                chain_report([counts(f"{feature}-{mentions}", setting, *changes)], [baseline]) for setting in SETTINGS
            )
            print(
                f"| {feature}, {mentions} |",
                *("{f1:.2f} (p = {p:.3f}) |".format(**cell["conll"]) for cell in cells),
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("test")
    parser.add_argument("auto", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("overrides", nargs="*")
    given = parser.parse_args()
    print_table(given.test, given.auto.resolve(), given.work.resolve(), given.overrides)

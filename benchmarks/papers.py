"""Both ZAR papers' tables on KWDLC, with a small encoder: python benchmarks/papers.py DATA WORK [--scale 1].

DATA holds kwdlc.{train,dev,test}.knp.gz and kyoto-wikipedia/. Everything goes into WORK, and the same command resumes.
The tables go to standard output as Markdown. `--scale` multiplies the labelled documents and the pretraining updates.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.training.raw_text import unseen_documents
from zarengine.train.loading import load_recipe

ENCODER = load_recipe("small-fused").encoder.name
MASKED_LM = "FacebookAI/xlm-roberta-base"  # it has the encoder's vocabulary
DOCUMENTS, UPDATES, RATE = 3915, 5000, 0.15
MODELS = {"as": "AS", "as-pzero": "AS-PZERO", "fused": "fused"}
MASKING = {"masking all": "all", "masking verbs only": "verb", "masking all but verbs": "all-but-verb"}


def children_seconds() -> float:
    """Return the processor time of the finished commands, which other work on the machine hardly changes."""
    return os.times().children_user + os.times().children_system


class Experiment:
    """Runs each step once, and remembers what it cost."""

    def __init__(self, data: Path, work: Path, scale: float) -> None:
        self.data, self.work, self.scale = data, work, scale
        work.mkdir(parents=True, exist_ok=True)

    def step(self, name: str, *arguments: object) -> Path:
        """Run a command whose output is `name` in the working folder, unless it has finished."""
        if not (record := self.work / f"{name}.seconds").exists():
            started, output = children_seconds(), self.work / name
            place = [f"output={output}"] if arguments[0] == "train" else ["-o", output]
            subprocess.run(
                [sys.executable, "-m", "zarengine", *map(str, [*arguments, *place])], check=True, stdout=sys.stderr
            )
            record.write_text(str(children_seconds() - started))
        return self.work / name

    def minutes(self, *outputs: Path) -> str:
        """Return the cost of some steps."""
        return f"{sum(float(Path(f'{output}.seconds').read_text()) for output in outputs) / 60:.1f}"

    def part(self, split: str, count: float) -> Path:
        """Return evenly spaced documents of a split."""
        if not (path := self.work / f"{split}.knp").exists():
            blocks = gzip.decompress((self.data / f"kwdlc.{split}.knp.gz").read_bytes()).decode().strip().split("\n\n")
            count = max(5, min(len(blocks), round(count)))
            path.write_text("\n\n".join(blocks[at * len(blocks) // count] for at in range(count)) + "\n", "utf-8")
        return path

    def raw_text(self) -> Path:
        """Return the articles that share no sentence with dev or test."""
        if not (path := self.work / "raw.jsonl").exists():
            held_out = read_labelled([str(self.data / f"kwdlc.{name}.knp.gz") for name in ("dev", "test")], cached=True)
            found = unseen_documents([str(self.data / "kyoto-wikipedia")], (document.text for document in held_out))
            path.write_text("".join(json.dumps({"text": "\n".join(sentences)}) + "\n" for sentences in found))
        return path

    def pretrain(self, task: str) -> Path:
        """Mine, then pretrain."""
        options = ("--task", task, "--encoder", ENCODER, "--max-length", 128, "--language", "ja")
        mined, updates = (
            self.step(f"mined-{task}", "mine", self.raw_text(), *options),
            max(2, round(UPDATES * self.scale)),
        )
        return self.step(task, "train", f"small-{task}", f"data.train={mined}", f"optimiser.updates={updates}")

    def finetune(self, name: str, task: str, *changes: str) -> Path:
        """Finetune on our part of the corpus."""
        train, dev = self.part("train", DOCUMENTS * self.scale / 2), self.part("dev", 200 * self.scale**0.5)
        return self.step(name, "train", f"small-{task}", f"data.train={train}", f"data.dev={dev}", *changes)

    def score(self, models: list[Path], against: list[Path]) -> str:
        """Return table cells: zero F1 on test with gold predicates, its interval, and the gain over a control."""
        if not (record := self.work / f"{models[0].name}-{len(models)}.json").exists():
            systems = [f"--model={model}" for model in models] + [f"--against={model}" for model in against]
            command = [
                "evaluate",
                str(self.part("test", 2800 * self.scale)),
                *systems,
                "--gold-predicates",
                "--json",
            ]
            record.write_bytes(subprocess.check_output([sys.executable, "-m", "zarengine", *command]))
        zero = json.loads(record.read_text())["zero"]
        f1 = f"{zero['f1']:.1f}" + (f" ± {zero['sd']:.1f}" if "sd" in zero else "")
        gain = f"{zero['difference']:+.1f} (p = {zero['p']:.3f})" if against else ""
        return "{} | {:.1f} to {:.1f} | {}".format(f1, *zero["interval"], gain)


def pretraining_table(experiment: Experiment) -> None:
    """Konno et al. 2021."""
    print("| Model | Pretraining | Zero F1 | 95% interval | Against Cloze | Core minutes, pretraining + finetuning |")
    print("|---|---|---|---|---|---|")
    encoders = {task: experiment.pretrain(task) for task in ("cloze", "pzero")}
    for task, label in MODELS.items():
        control: list[Path] = []
        for source, encoder in encoders.items():
            model = experiment.finetune(f"{source}-{task}", task, f"encoder.name={encoder}")
            cost = f"{experiment.minutes(encoder)} + {experiment.minutes(model)}"
            print(f"| {label} | {source} | {experiment.score([model], control)} | {cost} |", flush=True)
            control = [model]


def augmentation_table(experiment: Experiment, seeds: int) -> None:
    """Konno et al. 2020, on AS, with the same number of updates in every arm.

    MASKING spares only the target predicate, as in the paper. Contextual copies are made once per document, and so
    spare all its predicates.
    """
    print("\n| Augmentation | Zero F1 | 95% interval | Against none | Core minutes, all seeds |\n|---|---|---|---|---|")
    options = ("--method", "contextual", "--encoder", MASKED_LM, "--rate", RATE, "--copies", 2)
    filled = experiment.step("filled", "augment", experiment.part("train", DOCUMENTS * experiment.scale / 2), *options)
    arms = {"none": [], "contextual": ["data.train=[]", f"data.augmented={filled}"]}
    arms |= {name: [f"masking.rate={RATE}", f"masking.pos={pos}"] for name, pos in MASKING.items()}
    control: list[Path] = []
    for name, changes in arms.items():
        stem = name.replace(" ", "-")
        models = [experiment.finetune(f"{stem}-{seed}", "as", f"seed={seed}", *changes) for seed in range(seeds)]
        cost = experiment.minutes(*models, *([filled] if name == "contextual" else []))
        print(f"| {name} | {experiment.score(models, control)} | {cost} |", flush=True)
        control = control or models


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seeds", type=int, default=1, help="for the augmentation table")
    given = parser.parse_args()
    chosen = Experiment(given.data.resolve(), given.work.resolve() / f"scale-{given.scale:g}", given.scale)
    pretraining_table(chosen)
    augmentation_table(chosen, given.seeds)

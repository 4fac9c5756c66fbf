"""Runs a recipe, from its corpora to a model folder."""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import torch

from zarengine.corpus.files import find_files
from zarengine.corpus.gold import read_gold
from zarengine.corpus.reader import FORMATS
from zarengine.models.folder import open_model
from zarengine.schema.errors import ZarError
from zarengine.schema.gold import GoldDocument
from zarengine.train.distil import find_passages, teach
from zarengine.train.engine import join_ranks, uses_bf16
from zarengine.train.fused import FusedTask
from zarengine.train.loop import fit
from zarengine.train.recipe import Distil, Recipe, is_recipe, load_recipe

FORMAT_VERSION = 1
"""Of the working folder."""


def run_recipe(recipe: Recipe) -> Path:
    """Train, or go on training, and return the model folder. Checkpoints and logs go beside it, in NAME.training."""
    output = Path(recipe.output).expanduser().absolute()
    work = output.with_name(f"{output.name}.training")
    finished = output.exists() and (output.is_file() or any(output.iterdir()))
    if finished and not (work / "recipe.json").exists():
        raise ZarError(f"{recipe.output} exists and is not empty. Set output to a new folder.")
    data, distil = recipe.data, recipe.distil
    for names in (data.train, data.dev, distil.held_out if distil else []):
        find_files(data.locate(names), (".knp",), any_named=True)
    if distil:
        find_files(data.locate(distil.corpus), FORMATS)
    rank, _ = join_ranks()
    train, dev = _gold(data.locate(data.train)), _gold(data.locate(data.dev))
    passages = []
    if distil:
        held_out = (document.text for document in dev + _gold(data.locate(distil.held_out)))
        passages = list(find_passages(data.locate(distil.corpus), distil, held_out))
    identity = recipe.model_dump(exclude={"output": True, "checkpoint_minutes": True, "card": True, "data": {"root"}})
    identity["corpora"] = hashlib.sha256(repr((train, dev, passages)).encode()).hexdigest()
    _check_resumable(work, identity)
    if finished:
        print(f"{recipe.output} is already trained.", file=sys.stderr)
        return output

    task = FusedTask(recipe, train, dev)
    teacher = open_model(_teacher(recipe, distil, work)) if distil else None
    work.mkdir(parents=True, exist_ok=True)
    if rank == 0:
        (work / "recipe.partial").write_text(json.dumps({"format_version": FORMAT_VERSION, "recipe": identity}))
        (work / "recipe.partial").replace(work / "recipe.json")
    if teacher:
        labels = work / f"labels-{teacher.fingerprint()[:16]}"
        task.taught = teach(teacher, task.featuriser, passages, labels, uses_bf16(recipe.optimiser))
    fit(task, recipe, work)
    if rank == 0:
        draft = work / "export"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        task.export(draft)
        draft.replace(output)
        print(f"Wrote {recipe.output}. Run it with: zarengine resolve --model {recipe.output}", file=sys.stderr)
    torch.distributed.barrier()
    return output


def _gold(locations: list[str]) -> list[GoldDocument]:
    return read_gold(locations, Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zarengine"))


def _teacher(recipe: Recipe, distil: Distil, work: Path) -> str | Path:
    """Return the teacher's model, after training it on this recipe's data if it is named by a recipe."""
    if not is_recipe(distil.teacher):
        return distil.teacher
    changes = {"output": str(work / "teacher"), "data": recipe.data, "seed": recipe.seed, "distil": None}
    return run_recipe(load_recipe(distil.teacher).model_copy(update=changes))


def _check_resumable(work: Path, identity: dict[str, Any]) -> None:
    if not (work / "recipe.json").exists():
        return
    stored = json.loads((work / "recipe.json").read_text())
    if stored["format_version"] != FORMAT_VERSION:
        raise ZarError(f"{work} was written by a later release. Upgrade zarengine, or set another output.")
    if changed := [key for key, value in identity.items() if stored["recipe"].get(key) != value]:
        raise ZarError(f"{work} holds a run that differs in {', '.join(changed)}. Undo that, or set another output.")

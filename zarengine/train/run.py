"""Runs a recipe, from its corpora to a model folder."""

import json
import sys
from pathlib import Path
from typing import Any

import torch

from zarengine.corpus.atomic import replacing
from zarengine.schema.errors import ZarError
from zarengine.train.checkpoints import PRUNED, load_chosen
from zarengine.train.engine import deepspeed_config, join_ranks
from zarengine.train.loading import earlier_recipe
from zarengine.train.loop import fit
from zarengine.train.recipe import Recipe
from zarengine.train.task import find_task

FORMAT_VERSION = 1
"""Of the working folder."""
# What may change between a run and its resumption.
_FREE = {"output": True, "checkpoint_minutes": True, "card": True, "data": {"root"}, "optimiser": {"tokens"}}


def run_recipe(recipe: Recipe) -> Path:
    """Train, or go on training, and return the model folder. Checkpoints and logs go beside it, in NAME.training."""
    output = Path(recipe.output).expanduser().resolve()
    work = output.with_name(f"{output.name}.training")
    finished, started = (path.exists() and (path.is_file() or any(path.iterdir())) for path in (output, work))
    for path, taken in ((output, finished), (work, started)):
        if taken and not any(work.glob("recipe.*")):
            raise ZarError(f"{path} exists and is not empty. Set output to a new folder.")
    kind, identity = find_task(recipe.task), recipe.model_dump(exclude=_FREE)  # type: ignore[arg-type]
    deepspeed_config(recipe)
    _check_resumable(work, identity)
    rank = join_ranks()
    started_from = _after_earlier(recipe)
    torch.manual_seed(recipe.seed)
    task = kind(started_from)
    is_same = _check_resumable(work, identity := identity | {"corpora": task.fingerprint})
    if finished:
        print(f"{recipe.output} is already trained.", file=sys.stderr)
        return output

    if rank == 0:
        work.mkdir(parents=True, exist_ok=True)
        if not is_same:
            (work / PRUNED).unlink(missing_ok=True)
        with replacing(work / "recipe.json") as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "recipe": identity}))
    torch.distributed.barrier()
    task.prepare(work)
    fit(task, work)
    if rank == 0:
        load_chosen(task.module, work, recipe.average)
        with replacing(output, str(work)) as draft:
            draft.mkdir()
            task.export(draft)
        print(f"Wrote {recipe.output}.", file=sys.stderr)
    torch.distributed.barrier()
    return output


def _after_earlier(recipe: Recipe) -> Recipe:
    """Train the recipe that comes first, if any. Return this one with that model as its start."""
    if recipe.after is None:
        return recipe
    start = run_recipe(earlier_recipe(recipe))
    return recipe.model_copy(update={"encoder": recipe.encoder.model_copy(update={"name": str(start)})})


def _check_resumable(work: Path, identity: dict[str, Any]) -> bool:
    """Refuse to go on with another run than the folder's, and say whether it has this one."""
    if not (work / "recipe.json").exists():
        return False
    stored = json.loads((work / "recipe.json").read_text())
    if stored["format_version"] != FORMAT_VERSION:
        raise ZarError(f"{work} was written by a later release. Upgrade zarengine, or set another output.")
    if changed := [key for key, value in identity.items() if stored["recipe"].get(key) != value]:
        if not (work / "checkpoints" / "latest").exists():
            return False  # nothing was learnt yet, so a corrected recipe may take its place
        raise ZarError(f"{work} holds a run that differs in {', '.join(changed)}. Undo that, or set another output.")
    return True

"""Runs a recipe, from its corpora to a model folder. Checkpoints and logs go beside that, in OUTPUT.training."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from zarengine.corpus.atomic import replacing
from zarengine.models.folder import CARD, is_own_model, open_model
from zarengine.schema.errors import ZarError
from zarengine.train.checkpoints import PRUNED, has_checkpoint, load_chosen, reading_saved
from zarengine.train.engine import deepspeed_config, join_ranks
from zarengine.train.gain import report_gain
from zarengine.train.loading import earlier_recipe
from zarengine.train.loop import fit
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task, find_task

FORMAT_VERSION = 1
"""Of the working folder."""
_IDENTITY = "recipe.json"
# The keys that may change between a run and its resumption.
_FREE: Any = {"output": True, "checkpoint_minutes": True, "card": True, "data": {"root"}, "optimiser": {"tokens"}}


def run_recipe(recipe: Recipe) -> Path:
    """Train, or go on training, and return the model folder."""
    output = Path(recipe.output).expanduser().resolve()
    work = output.with_name(f"{output.name}.training")
    is_finished = _holds_something(output)
    for path in (output, work):
        if _holds_something(path) and not any(work.glob("*recipe.*")):
            raise ZarError(f"{path} exists and is not empty. Set output to a new folder.")

    # All that can be refused is, before the slow steps: an earlier recipe, and reading the corpora.
    task_class = find_task(recipe.task)
    deepspeed_config(recipe)
    identity = recipe.model_dump(exclude=_FREE)
    _check_resumable(work, identity)

    leads = join_ranks() == 0
    with_start = _train_earlier(recipe)
    torch.manual_seed(recipe.seed)
    task = task_class(with_start)
    identity["corpora"] = task.fingerprint
    resumes = _check_resumable(work, identity)
    if is_finished:
        print(f"{recipe.output} is already trained.", file=sys.stderr)
        return output

    if leads:
        work.mkdir(parents=True, exist_ok=True)
        if not resumes:
            (work / PRUNED).unlink(missing_ok=True)
        with replacing(work / _IDENTITY) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "recipe": identity}))
    torch.distributed.barrier()
    task.prepare(work)
    fit(task, work)
    if leads:
        _export(task, work, output)
    torch.distributed.barrier()
    return output


def _holds_something(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and any(path.iterdir()))


def _train_earlier(recipe: Recipe) -> Recipe:
    """Train the recipe that comes first, if any. Return this one with that model as its start."""
    if recipe.after is None:
        return recipe
    start = run_recipe(earlier_recipe(recipe))
    encoder = recipe.encoder.model_copy(update={"name": str(start)})
    return recipe.model_copy(update={"encoder": encoder})


def _export(task: Task, work: Path, output: Path) -> None:
    """Write the model folder with the chosen weights. It appears only when it is whole. Say how it did."""
    load_chosen(task.module, work, task.recipe.average)
    drafts = work / "export"
    shutil.rmtree(drafts, ignore_errors=True)  # what a killed run left
    drafts.mkdir()
    with replacing(output, scratch=str(drafts)) as draft:
        draft.mkdir()
        task.export(draft)
        gain = _gain_over_start(task, draft)
        if gain:
            with (draft / CARD).open("a", encoding="utf-8") as card:
                card.write(f"\n## Before and after\n\n{gain}\n")
    drafts.rmdir()
    print(f"Wrote {task.recipe.output}.", file=sys.stderr)
    if gain:
        print(gain, file=sys.stderr)


def _gain_over_start(task: Task, exported: Path) -> str | None:
    """Compare the new model with the one that training started from, if that is one of ours and of the same kind."""
    name = task.recipe.encoder.name
    if not is_own_model(name) or not is_own_model(str(exported)):
        return None
    start = open_model(name)
    new = open_model(exported)
    if start.family is not new.family:
        return None
    before = task.measure(start)
    after = task.measure(new)
    if before is None or after is None:
        return None
    return report_gain(before, after, Path(name).name)


def _check_resumable(work: Path, identity: dict[str, Any]) -> bool:
    """Refuse to go on with another run than the working folder's, and say whether the folder has this one."""
    if not (work / _IDENTITY).exists():
        return False
    with reading_saved(work / _IDENTITY, work):
        stored = _stored_identity(work)
    changed = [key for key, value in identity.items() if stored[key] != value]
    # Until something is learnt, a corrected recipe may take the place of the first.
    if changed and has_checkpoint(work):
        raise ZarError(f"{work} holds a run that differs in {', '.join(changed)}. Undo that, or set another output.")
    return not changed


def _stored_identity(work: Path) -> dict[str, Any]:
    """Return the recipe and corpora of a working folder. Keys that recipes have gained since get their defaults."""
    stored = json.loads((work / _IDENTITY).read_text())
    if stored["format_version"] != FORMAT_VERSION:
        raise ZarError(f"{work} was written by a later release. Upgrade zarengine, or set another output.")
    fields = stored["recipe"]
    corpora = fields.pop("corpora")
    try:
        recipe = Recipe(output="", **fields)
    except ValidationError as error:
        raise ZarError(
            f"{work} holds a recipe that this release cannot run. Upgrade zarengine, or set another output."
        ) from error
    return recipe.model_dump(exclude=_FREE) | {"corpora": corpora}

"""The one training loop, for every task."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from zarengine.schema.errors import ZarError
from zarengine.train.checkpoints import load_checkpoint, save_checkpoint
from zarengine.train.engine import start_engine
from zarengine.train.recipe import Recipe
from zarengine.train.schedule import plan_epoch, share
from zarengine.train.task import Task
from zarengine.view.progress import progress_bar


def fit(task: Task, recipe: Recipe, work: Path) -> None:
    """Train a task's module, from the last checkpoint in `work` if there is one."""
    settings = recipe.optimiser
    counts = [-(-len(task.lengths(epoch)) // settings.batch) for epoch in range(settings.epochs)]
    engine = start_engine(task.module, settings, sum(counts))
    done, saved = load_checkpoint(engine, work / "checkpoints"), time.monotonic()
    with progress_bar(sum(counts), "updates", shown=engine.global_rank == 0) as advance:
        advance(0, done)
        for epoch, count in enumerate(counts):
            if (skipped := done - sum(counts[:epoch])) >= count:
                continue
            engine.train()
            lengths, losses, started = task.lengths(epoch), [], time.monotonic()
            for update in plan_epoch(lengths, settings.batch, recipe.seed, epoch)[skipped:]:
                passes = share(update, lengths, settings.tokens, engine.global_rank, engine.world_size)
                losses.append(_update(engine, task, epoch, update, passes, [recipe.seed, done, engine.global_rank]))
                done += 1
                advance(1, 1)
                if skipped + len(losses) == count or _is_due(engine, saved + 60 * recipe.checkpoint_minutes):
                    save_checkpoint(engine, work / "checkpoints", done)
                    saved = time.monotonic()
            if engine.global_rank == 0:
                engine.eval()
                figures = {"epoch": epoch + 1, "update": done, "loss": round(float(np.mean(losses)), 3)}
                figures |= {"seconds": round(time.monotonic() - started)} | task.validate()
                print(", ".join(f"{name} {value}" for name, value in figures.items()), file=sys.stderr)
                with (work / "metrics.jsonl").open("a") as log:
                    print(json.dumps(figures), file=log)


def _update(engine: Any, task: Task, epoch: int, update: np.ndarray, passes: list[np.ndarray], key: list[int]) -> float:
    """Run one update and return its loss per instance. All chance comes from `key`, so a resumed run repeats it."""
    random = np.random.default_rng(key)
    torch.manual_seed(random.integers(2**62))
    total = torch.zeros((), device=engine.device)
    for number, indexes in enumerate(passes, 1):
        # A rank with nothing to do must still join in the reduction of gradients.
        batch = task.batch(epoch, indexes if len(indexes) else update[:1], random)
        engine.set_gradient_accumulation_boundary(number == len(passes))
        loss = engine(**{name: tensor.to(engine.device) for name, tensor in batch.items()})
        loss = loss * bool(len(indexes)) / len(update)
        engine.backward(loss * engine.world_size)  # DeepSpeed averages over ranks
        total += loss.detach()
        engine.step()
    torch.distributed.all_reduce(total)
    if not total.isfinite():
        raise ZarError("The loss is not finite. The last checkpoint is kept; lower optimiser.rate and train again.")
    return total.item()


def _is_due(engine: Any, deadline: float) -> bool:
    """Say whether the deadline has passed by rank 0's clock, so that all ranks agree."""
    due = torch.tensor(int(time.monotonic() >= deadline), device=engine.device)
    torch.distributed.broadcast(due, 0)
    return bool(due)

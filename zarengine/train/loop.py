"""The one training loop, for every task."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from zarengine.runtime.progress import progress_bar
from zarengine.runtime.stage import overlapped
from zarengine.schema.errors import ZarError
from zarengine.train.checkpoints import keep_if_best, load_checkpoint, require_finite, save_checkpoint, save_weights
from zarengine.train.engine import fetch_weights, start_engine
from zarengine.train.run_log import Metrics
from zarengine.train.schedule import count_updates, plan_epoch, share
from zarengine.train.task import Task

_LOG_EVERY = 50  # updates


class Update(NamedTuple):
    """This rank's share of an update."""

    number: int
    """From 1."""
    ends_epoch: bool
    instances: int
    """On all ranks."""
    passes: list[tuple[dict[str, np.ndarray], bool]]
    """Each batch, and whether it counts: a rank with nothing to do must still join in the reduction of gradients."""
    seed: int


def fit(task: Task, work: Path) -> None:
    """Train a task's module, from the last checkpoint in `work` if there is one, and keep its best weights there."""
    recipe, settings = task.recipe, task.recipe.optimiser
    counts = count_updates(task, settings)
    if max(recipe.average, default=0) > sum(counts):
        raise ZarError(
            f"Recipe key average names an update past the last, {sum(counts)}. Lower it, or give average=none."
        )
    engine = start_engine(task.module, recipe, sum(counts))
    done, leads = load_checkpoint(engine, work / "checkpoints"), engine.global_rank == 0
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bar(sum(counts), "updates", shown=leads))
        metrics = stack.enter_context(closing(Metrics(work, done))) if leads else None
        advance(0, done)
        saved = logged = time.monotonic()
        losses, working = [], 0.0
        for update in plan_updates(task, counts, done, engine.global_rank, engine.world_size):
            started = time.monotonic()
            losses.append(run_update(engine, update))
            working += time.monotonic() - started
            advance(1, 1)
            every = recipe.validate_every
            validates = update.number == sum(counts) or (update.number % every == 0 if every else update.ends_epoch)
            validates |= update.number in recipe.average
            if metrics and (validates or update.number % _LOG_EVERY == 0):
                seconds = time.monotonic() - logged
                figures = {"loss": float(np.mean(losses)), "rate": engine.get_lr()[0], "seconds": seconds}
                metrics.log(update.number, figures | {"waiting": 1 - working / seconds})
                losses, working, logged = [], 0.0, time.monotonic()
            paused = time.monotonic()
            if validates:
                fetch_weights(engine, task.module)
                if metrics:
                    metrics.log(update.number, figures := task.validate(), shown=True)
                    keep_if_best(task.module, figures.get("score", update.number), work)
                    if update.number in recipe.average:
                        save_weights(task.module, work / f"weights-{update.number}.safetensors")
            if validates or _is_due(engine, saved + 60 * recipe.checkpoint_minutes):
                save_checkpoint(engine, work / "checkpoints", update.number)
                saved = time.monotonic()
            logged += time.monotonic() - paused


def plan_updates(task: Task, counts: list[int], done: int, rank: int, ranks: int) -> Iterator[Update]:
    """Yield the updates after the first `done`, made ahead on other threads. All chance follows from their numbers."""
    seed, settings, number = task.recipe.seed, task.recipe.optimiser, 0
    for epoch, count in enumerate(counts):
        first, number = number, number + count
        if number <= done:
            continue
        lengths = task.lengths(epoch)
        plan = plan_epoch(lengths, settings, seed, epoch)

        def make(at: int, epoch: int = epoch, first: int = first, plan: Any = plan, lengths: Any = lengths) -> Update:
            random, instances = np.random.default_rng([seed, first + at, rank]), plan[at]
            shares = share(instances, lengths, settings.tokens, rank, ranks)
            passes = [(task.batch(epoch, own if len(own) else instances[:1], random), len(own) > 0) for own in shares]
            return Update(first + at + 1, at + 1 == len(plan), len(instances), passes, int(random.integers(2**62)))

        yield from overlapped(make, range(max(0, done - first), count), lambda _: 0)


def run_update(engine: Any, update: Update) -> float:
    """Run one update, and return its loss per instance over all ranks."""
    engine.train()
    torch.manual_seed(update.seed)
    total = torch.zeros((), device=engine.device)
    for batch, counts in update.passes:
        loss = engine(**{name: torch.as_tensor(array).to(engine.device) for name, array in batch.items()})
        loss = loss * counts / update.instances
        engine.backward(loss * engine.world_size)  # DeepSpeed averages over ranks
        total += loss.detach()
    torch.distributed.all_reduce(total)
    require_finite(total, "The loss is")
    engine.step()
    return total.item()


def _is_due(engine: Any, deadline: float) -> bool:
    """Say whether the deadline has passed by rank 0's clock, so that all ranks agree."""
    due = torch.tensor(int(time.monotonic() >= deadline), device=engine.device)
    torch.distributed.broadcast(due, 0)
    return bool(due)

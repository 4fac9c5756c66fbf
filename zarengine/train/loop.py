"""The one training loop, for every task, and its log.

An *update* is one step of the optimiser. Each rank takes its share of the update's instances in one or more *passes*.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tensorboardX import SummaryWriter

from zarengine.corpus.atomic import replacing
from zarengine.runtime.progress import progress_bar
from zarengine.runtime.stage import overlapped
from zarengine.schema.errors import ZarError
from zarengine.train.checkpoints import (
    keep_if_best,
    load_checkpoint,
    require_finite,
    save_checkpoint,
    save_weights,
    weights_after,
)
from zarengine.train.engine import fetch_weights, start_engine
from zarengine.train.recipe import Recipe
from zarengine.train.schedule import count_updates, plan_epoch, share
from zarengine.train.task import Task

_LOG_EVERY = 50  # updates


class Pass(NamedTuple):
    """One batch on one rank."""

    batch: dict[str, np.ndarray]
    counts: bool
    """False where the rank has nothing to do, but must still join in the reduction of gradients."""


class Update(NamedTuple):
    """This rank's share of an update."""

    number: int
    """From 1."""
    ends_epoch: bool
    instances: int
    """On all ranks."""
    passes: list[Pass]
    seed: int


class RunLog:
    """A run's figures, as JSON Lines and for TensorBoard. It forgets what a killed run logged after `done` updates."""

    def __init__(self, work: Path, done: int) -> None:
        self._path = work / "metrics.jsonl"
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        with replacing(self._path) as draft:
            draft.write_bytes(b"".join(line + b"\n" for line in lines if _was_logged_by(done, line)))
        self._board = SummaryWriter(str(work / "tensorboard"), purge_step=done + 1)

    def write(self, update: int, figures: dict[str, float]) -> None:
        """Record some figures."""
        with self._path.open("a") as log:
            print(json.dumps({"update": update} | figures), file=log)
        for name, value in figures.items():
            self._board.add_scalar(name, value, update)

    def close(self) -> None:
        """Write out what is pending."""
        self._board.close()


def _was_logged_by(update: int, line: bytes) -> bool:
    """Say whether a line of the log is whole, and of that update or an earlier one."""
    try:
        return json.loads(line)["update"] <= update
    except (ValueError, KeyError, TypeError):
        return False


class _Stretch:
    """The updates since the last line of the log."""

    def __init__(self) -> None:
        self.losses: list[float] = []
        self.working = 0.0  # seconds in the updates themselves
        self.paused = 0.0  # seconds spent validating and saving
        self._began = time.monotonic()

    def figures(self, rate: float) -> dict[str, float]:
        """Return the log's line. `waiting` is the share of the time in which no batch was ready."""
        seconds = time.monotonic() - self._began - self.paused
        loss = float(np.mean(self.losses))
        return {"loss": loss, "rate": rate, "seconds": seconds, "waiting": 1 - self.working / seconds}


def fit(task: Task, work: Path) -> None:
    """Train a task's module, from the last checkpoint in `work` if there is one, and keep its best weights there."""
    recipe = task.recipe
    counts = count_updates(task, recipe.optimiser)
    total = sum(counts)
    if max(recipe.average, default=0) > total:
        raise ZarError(f"Recipe key average names an update past the last, {total}. Lower it, or give average=none.")
    engine = start_engine(task.module, recipe, total)
    done = load_checkpoint(engine, work)
    leads = engine.global_rank == 0
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bar(total, "updates", shown=leads))
        advance(0, done)
        log = stack.enter_context(closing(RunLog(work, done))) if leads else None
        stretch = _Stretch()
        last_saved = time.monotonic()
        for update in plan_updates(task, counts, done, engine.global_rank, engine.world_size):
            began = time.monotonic()
            stretch.losses.append(run_update(engine, update))
            stretch.working += time.monotonic() - began
            advance(1, 1)
            validates = _is_validated(update, recipe, total)
            if log and (validates or update.number % _LOG_EVERY == 0):
                log.write(update.number, stretch.figures(engine.get_lr()[0]))
                stretch = _Stretch()

            began = time.monotonic()
            if validates:
                fetch_weights(engine, task.module)
                if log:
                    _validate(task, update.number, log, work)
            if validates or _is_due(engine, last_saved + 60 * recipe.checkpoint_minutes):
                save_checkpoint(engine, work, update.number)
                last_saved = time.monotonic()
            stretch.paused += time.monotonic() - began


def _is_validated(update: Update, recipe: Recipe, total: int) -> bool:
    if update.number == total or update.number in recipe.average:
        return True
    if recipe.validate_every:
        return update.number % recipe.validate_every == 0
    return update.ends_epoch


def _validate(task: Task, number: int, log: RunLog, work: Path) -> None:
    """Score the task's module on dev after an update, and save its weights if they may be exported."""
    figures = task.validate()
    log.write(number, figures)
    shown = ", ".join(f"{name} {value:g}" for name, value in figures.items())
    print(f"update {number}: {shown}", file=sys.stderr)
    keep_if_best(task.module, figures.get("score", number), work)
    if number in task.recipe.average:
        save_weights(task.module, weights_after(number, work))


def _is_due(engine: Any, deadline: float) -> bool:
    """Say whether the deadline has passed by rank 0's clock, so that all ranks agree."""
    due = torch.tensor(int(time.monotonic() >= deadline), device=engine.device)
    torch.distributed.broadcast(due, 0)
    return bool(due)


def plan_updates(task: Task, counts: list[int], done: int, rank: int, ranks: int) -> Iterator[Update]:
    """Yield the updates after the first `done`, made ahead on other threads. `counts` has those of each epoch."""
    recipe = task.recipe

    def make_update(epoch: int, lengths: np.ndarray, plan: list[np.ndarray], earlier: int, at: int) -> Update:
        random = np.random.default_rng([recipe.seed, earlier + at, rank])
        instances = plan[at]
        passes = []
        for own in share(instances, lengths, recipe.optimiser.tokens, rank, ranks):
            has_work = len(own) > 0
            batch = task.batch(epoch, own if has_work else instances[:1], random)
            passes.append(Pass(batch, counts=has_work))
        return Update(
            number=earlier + at + 1,
            ends_epoch=at + 1 == len(plan),
            instances=len(instances),
            passes=passes,
            seed=int(random.integers(2**62)),
        )

    earlier = 0  # the updates of the epochs before
    for epoch, count in enumerate(counts):
        remaining = range(max(0, done - earlier), count)
        if remaining:
            lengths = task.lengths(epoch)
            plan = plan_epoch(lengths, recipe.optimiser, recipe.seed, epoch)
            yield from overlapped(partial(make_update, epoch, lengths, plan, earlier), remaining, lambda _: 0)
        earlier += count


def run_update(engine: Any, update: Update) -> float:
    """Run one update, and return its loss per instance over all ranks."""
    engine.train()
    torch.manual_seed(update.seed)
    total = torch.zeros((), device=engine.device)
    for batch, counts in update.passes:
        tensors = {name: torch.as_tensor(array).to(engine.device) for name, array in batch.items()}
        loss = engine(**tensors) * counts / update.instances
        engine.backward(loss * engine.world_size)  # DeepSpeed averages over ranks
        total += loss.detach()
    torch.distributed.all_reduce(total)
    require_finite(total, "The loss is")
    engine.step()
    return total.item()

"""Which instances each update sees, and how they are shared among devices and passes."""

from itertools import count

import numpy as np

from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Optimiser
from zarengine.train.task import Task

_POOL = 64  # updates whose instances are sorted together: little padding, and other company in every epoch


def count_updates(task: Task, settings: Optimiser) -> list[int]:
    """Return the number of updates in each epoch."""
    counts: list[int] = []
    for epoch in count() if settings.updates else range(settings.epochs):
        if not (whole := len(plan_epoch(task.lengths(epoch), settings, task.recipe.seed, epoch))):
            raise ZarError("The task has no instances. Check data.train.")
        counts.append(min(whole, settings.updates - sum(counts)) if settings.updates else whole)
        if sum(counts) == settings.updates:
            break
    return counts


def plan_epoch(lengths: np.ndarray, settings: Optimiser, seed: int, epoch: int) -> list[np.ndarray]:
    """Return the instances of each update, of similar lengths. The plan is the same on any number of devices."""
    random = np.random.default_rng([seed, epoch])
    sizes, batch = (
        (lengths, settings.batch_tokens) if settings.batch_tokens else (np.ones_like(lengths), settings.batch)
    )

    def cut(instances: np.ndarray, size: int) -> list[np.ndarray]:
        number = (np.cumsum(sizes[instances]) - sizes[instances]) // size
        return np.split(instances, np.flatnonzero(np.diff(number)) + 1) if len(instances) else []

    pools = cut(random.permutation(len(lengths)), batch * _POOL)
    updates = [update for pool in pools for update in cut(pool[np.argsort(lengths[pool], kind="stable")], batch)]
    return [updates[index] for index in random.permutation(len(updates))]


def share(update: np.ndarray, lengths: np.ndarray, tokens: int, rank: int, ranks: int) -> list[np.ndarray]:
    """Return one device's passes for an update. All devices get equally many, so a pass may be empty."""
    per_pass = ranks * max(1, tokens // int(lengths[update].max()))
    return [part[rank::ranks] for part in np.array_split(update, -(-len(update) // per_pass))]

"""Which instances each update sees, and how they are shared among ranks and passes."""

import itertools
import math

import numpy as np

from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Optimiser
from zarengine.train.task import Task

_POOL = 64  # updates whose instances are sorted together: little padding, and other company in every epoch


def count_updates(task: Task, settings: Optimiser) -> list[int]:
    """Return the number of updates in each epoch. Where the recipe fixes the total, the last epoch may be cut short."""
    counts: list[int] = []
    for epoch in itertools.count() if settings.updates else range(settings.epochs):
        count = len(plan_epoch(task.lengths(epoch), settings, task.recipe.seed, epoch))
        if not count:
            raise ZarError("The task has no instances. Check data.train.")
        if settings.updates and sum(counts) + count >= settings.updates:
            return [*counts, settings.updates - sum(counts)]
        counts.append(count)
    return counts


def plan_epoch(lengths: np.ndarray, settings: Optimiser, seed: int, epoch: int) -> list[np.ndarray]:
    """Return the instances of each update, of similar lengths. The plan is the same on any number of ranks."""
    random = np.random.default_rng([seed, epoch])
    sizes = lengths if settings.batch_tokens else np.ones_like(lengths)
    update_size = settings.batch_tokens or settings.batch
    updates = []
    for pool in _cut(random.permutation(len(lengths)), sizes, update_size * _POOL):
        by_length = pool[np.argsort(lengths[pool], kind="stable")]
        updates += _cut(by_length, sizes, update_size)
    return [updates[index] for index in random.permutation(len(updates))]


def _cut(instances: np.ndarray, sizes: np.ndarray, group_size: int) -> list[np.ndarray]:
    """Cut instances, in their order, into groups whose sizes add up to about `group_size`."""
    if not len(instances):
        return []
    size_before = np.cumsum(sizes[instances]) - sizes[instances]
    group = size_before // group_size
    return np.split(instances, np.flatnonzero(np.diff(group)) + 1)


def share(update: np.ndarray, lengths: np.ndarray, tokens: int, rank: int, ranks: int) -> list[np.ndarray]:
    """Return one rank's passes, of at most `tokens`, for an update. All ranks get equally many, so one may be empty."""
    per_rank = max(1, tokens // int(lengths[update].max()))
    passes = math.ceil(len(update) / (ranks * per_rank))
    return [instances[rank::ranks] for instances in np.array_split(update, passes)]

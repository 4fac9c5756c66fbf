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
        if not (whole := -(-len(task.lengths(epoch)) // settings.batch)):
            raise ZarError("The task has no instances. Check data.train.")
        counts.append(min(whole, settings.updates - sum(counts)) if settings.updates else whole)
        if sum(counts) == settings.updates:
            break
    return counts


def plan_epoch(lengths: np.ndarray, batch: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Return the instances of each update, of similar lengths. The plan is the same on any number of devices."""
    random = np.random.default_rng([seed, epoch])
    order, updates = random.permutation(len(lengths)), []
    for at in range(0, len(order), batch * _POOL):
        pool = order[at : at + batch * _POOL]
        pool = pool[np.argsort(lengths[pool], kind="stable")]
        updates += np.split(pool, range(batch, len(pool), batch))
    return [updates[index] for index in random.permutation(len(updates))]


def share(update: np.ndarray, lengths: np.ndarray, tokens: int, rank: int, ranks: int) -> list[np.ndarray]:
    """Return one device's passes for an update. All devices get equally many, so a pass may be empty."""
    per_pass = ranks * max(1, tokens // int(lengths[update].max()))
    return [part[rank::ranks] for part in np.array_split(update, -(-len(update) // per_pass))]

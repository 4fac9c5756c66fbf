"""Which instances each update sees, and how they are shared among devices and passes."""

import numpy as np

_POOL = 64  # updates whose instances are sorted together: little padding, and other company in every epoch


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

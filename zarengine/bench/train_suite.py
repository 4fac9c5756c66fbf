"""The suite that times training, on the model's own encoder.

The labels are the model's own answers on the corpus. They set the amount of work, and no accuracy is taken from them.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from zarengine.api.resolver import Resolver
from zarengine.bench.base import Bench, Figure, timed
from zarengine.bench.mine_suites import mine_texts
from zarengine.japanese.masking import eligible_tokens_reference, mask_batch
from zarengine.mine.mining import MineStage
from zarengine.mine.shard_format import MineOptions
from zarengine.schema.errors import require_extra

Batch = dict[str, np.ndarray]
_MASKING_RATE = 0.15


class Timing(NamedTuple):
    """Some updates of one task."""

    rate: float
    """Whatever was counted, per second."""
    step: float
    """Seconds."""
    waiting: float
    """Percent of the time."""
    padding: float
    """Percent of the tokens."""
    task: Any
    batches: list[Batch]


def _time_updates(bench: Bench, count: Callable[[Batch], float], **fields: Any) -> Timing:
    """Train for a while on a recipe with these `fields`, and `count` the work in each batch."""
    from zarengine.train.engine import join_ranks, start_engine
    from zarengine.train.loop import plan_updates, run_update
    from zarengine.train.recipe import Recipe
    from zarengine.train.schedule import count_updates
    from zarengine.train.task import find_task

    join_ranks()
    recipe = Recipe.model_validate({"output": "", "encoder": {"name": str(bench.folder.path)}} | fields)
    task = find_task(recipe.task)(recipe)
    counts = count_updates(task, recipe.optimiser)
    engine = start_engine(task.module, recipe, sum(counts))
    updates = plan_updates(task, counts, 0, 0, 1)
    for update in islice(updates, 2):
        run_update(engine, update)
    batches: list[Batch] = []
    working = 0.0
    started = time.perf_counter()
    for update in updates:
        working += timed(partial(run_update, engine, update))
        batches += [batch for batch, _ in update.passes]
        seconds = time.perf_counter() - started
        if seconds > bench.seconds:
            break
    tokens = sum(batch["lengths"].reshape(len(batch["tokens"]), -1)[:, 0].sum() for batch in batches)
    padding = 100 - 100 * float(tokens / sum(batch["tokens"].size for batch in batches))
    rate = float(sum(map(count, batches))) / seconds
    return Timing(rate, seconds / len(batches), 100 - 100 * working / seconds, padding, task, batches)


def throughput(bench: Bench) -> Iterator[Figure]:
    """The fused model against AS-PZERO, several masks against one, and the shares of waiting, padding and MASKING."""
    require_extra("train", "Timing training")
    resolver = Resolver(bench.folder.path, language="ja")
    labelled = bench.save_records(document.to_dict() for document in resolver.pipe(bench.sample(200_000)))
    gold = {"train": [str(labelled)], "joined": 0}
    fused = _time_updates(bench, _fused_arguments, data=gold, masking={"rate": _MASKING_RATE})
    published = _time_updates(bench, _as_pzero_arguments, data=gold, task="as-pzero")
    yield Figure("fused training", "arguments/s", fused.rate, "AS-PZERO", published.rate)

    stage = MineStage(MineOptions(encoder=str(bench.folder.path), max_length=256, language="ja"))
    mined = {"train": [str(mine_texts(bench, stage, bench.sample(1_000_000)).folder)]}
    several = _time_updates(bench, _masks, data=mined, task="pzero", pzero={"mask_rate": 1})
    single = _time_updates(bench, _masks, data=mined, task="pzero", pzero={"mask_rate": 0})
    yield Figure("multi-mask PZERO", "instances/s", several.rate, "single mask", single.rate)

    for name, timing in (("fused", fused), ("AS-PZERO", published), ("PZERO", single), ("multi-mask", several)):
        yield Figure(f"{name}: waiting for data", "% of time", timing.waiting)
        yield Figure(f"{name}: padding", "% of tokens", timing.padding)
    yield from _masking(fused)


def _fused_arguments(batch: Batch) -> float:
    """Count the queries for ga, o and ni whose answer is not "none", which is option 0."""
    return batch["targets"][:, :, :3, 1:].any(-1).sum()


def _as_pzero_arguments(batch: Batch) -> float:
    """Count the instances whose answer is not "none", which is option 0."""
    return len(batch["tokens"]) - batch["options"][..., 0].sum()


def _masks(batch: Batch) -> float:
    return len(batch["masks"])


def _masking(fused: Timing) -> Iterator[Figure]:
    """Time MASKING on the first of the timed batches, and on that batch repeated to 256 windows."""
    batch = fused.batches[0]
    own = len(batch["tokens"])
    repeated = np.arange(max(256, own)) % own
    tokens = batch["tokens"][repeated]
    words = batch["words"][repeated]
    allowed = fused.task.maskable
    random = np.random.default_rng(0)
    protected = random.random(words.shape[:2]) < 0.2

    def mask(windows: slice) -> None:
        mask_batch(tokens[windows], words[windows], allowed, protected[windows], _MASKING_RATE, 0, random)

    ours = tokens.size / timed(partial(mask, slice(None)), 20)
    theirs = tokens.size / timed(partial(eligible_tokens_reference, words, allowed, protected, tokens.shape[1]), 20)
    yield Figure("MASKING, 256 windows", "tokens/s", ours, "Python loop", theirs)
    yield Figure("MASKING", "% of a step", 100 * timed(partial(mask, slice(own)), 20) / fused.step)

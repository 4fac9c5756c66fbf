"""The suite that times training, on the model's own encoder.

The labels are the model's own answers on the corpus. They set the amount of work, and no accuracy is taken from them.
"""

import json
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from zarengine.api.resolver import Resolver
from zarengine.bench.base import Bench, Figure, timed
from zarengine.bench.mine import mine_texts
from zarengine.japanese.masking_kernel import choose_tokens, choose_tokens_reference
from zarengine.mine.mining import MineStage
from zarengine.mine.shard_format import MineOptions
from zarengine.schema.errors import require_extra

Batch = dict[str, np.ndarray]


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
    from zarengine.train.engine import join_ranks, start_engine
    from zarengine.train.loop import plan_updates, run_update
    from zarengine.train.recipe import Recipe
    from zarengine.train.schedule import count_updates
    from zarengine.train.task import find_task

    join_ranks()
    recipe = Recipe.model_validate({"output": "", "encoder": {"name": str(bench.folder.path)}} | fields)
    task = find_task(recipe.task)(recipe)
    counts = count_updates(task, recipe.optimiser)
    engine, updates = start_engine(task.module, recipe, sum(counts)), plan_updates(task, counts, 0, 0, 1)
    for update in islice(updates, 2):
        run_update(engine, update)
    batches, working, started = list[Batch](), 0.0, time.perf_counter()
    for update in updates:
        working += timed(lambda update=update: run_update(engine, update))  # type: ignore[misc]
        batches += [batch for batch, _ in update.passes]
        if (seconds := time.perf_counter() - started) > bench.seconds:
            break
    tokens = sum(batch["lengths"].reshape(len(batch["tokens"]), -1)[:, 0].sum() for batch in batches)
    padding = 100 - 100 * float(tokens / sum(batch["tokens"].size for batch in batches))
    rate = float(sum(map(count, batches))) / seconds
    return Timing(rate, seconds / len(batches), 100 - 100 * working / seconds, padding, task, batches)


def throughput(bench: Bench) -> Iterator[Figure]:
    """The fused model against AS-PZERO, several masks against one, and the shares of waiting, padding and MASKING."""
    require_extra("train", "Timing training")
    labelled, resolver = bench.new_path(".jsonl"), Resolver(bench.folder.path, language="ja")
    labelled.write_text("".join(json.dumps(found.to_dict()) + "\n" for found in resolver.pipe(bench.sample(200_000))))
    gold = {"data": {"train": [str(labelled)], "joined": 0}}
    fused = _time_updates(
        bench, lambda batch: batch["targets"][:, :, :3, 1:].any(-1).sum(), masking={"rate": 0.15}, **gold
    )
    published = _time_updates(
        bench, lambda batch: len(batch["tokens"]) - batch["options"][..., 0].sum(), task="as-pzero", **gold
    )
    yield Figure("fused training", "arguments/s", fused.rate, "AS-PZERO", published.rate)

    stage = MineStage(MineOptions(encoder=str(bench.folder.path), max_length=256, language="ja"))
    mined = {"task": "pzero", "data": {"train": [str(mine_texts(bench, stage, bench.sample(1_000_000))[0])]}}
    several, single = (
        _time_updates(bench, lambda batch: len(batch["masks"]), pzero={"mask_rate": rate}, **mined) for rate in (1, 0)
    )
    yield Figure("multi-mask PZERO", "instances/s", several.rate, "single mask", single.rate)
    for name, timing in (("fused", fused), ("AS-PZERO", published), ("PZERO", single), ("multi-mask", several)):
        yield Figure(f"{name}: waiting for data", "% of time", timing.waiting)
        yield Figure(f"{name}: padding", "% of tokens", timing.padding)

    def masking(function: Callable[..., object], copies: int) -> float:
        """Return the seconds for a batch of the timed ones, repeated."""
        words, length = np.tile(fused.batches[0]["words"], (copies, 1, 1)), fused.batches[0]["tokens"].shape[1]
        protected = np.random.default_rng(0).random(words.shape[:2]) < 0.2
        return timed(lambda: function(words, fused.task.maskable, protected, length, 0.15, 1), 20)

    copies = -(-256 // len(fused.batches[0]["tokens"]))
    rates = (
        copies * fused.batches[0]["tokens"].size / masking(f, copies) for f in (choose_tokens, choose_tokens_reference)
    )
    yield Figure("MASKING, 256 windows", "tokens/s", next(rates), "Python loop", next(rates))
    yield Figure("MASKING", "% of a step", 100 * masking(choose_tokens, 1) / fused.step)

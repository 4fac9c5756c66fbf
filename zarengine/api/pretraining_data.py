"""Mining and augmentation from Python. The keywords are the options of the commands."""

import os
from collections.abc import Iterable
from typing import Any

from zarengine.augment.augmenting import AugmentOptions, AugmentStage
from zarengine.corpus.gold_files import GOLD
from zarengine.corpus.reader import ReadOptions
from zarengine.japanese.augmented import AugmentedCorpus
from zarengine.mine.mined_corpus import MinedCorpus
from zarengine.mine.mining import MineStage
from zarengine.mine.shard_format import MineOptions
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.schema.records import Fields

Location = str | os.PathLike[str]


def _locations(inputs: Location | Iterable[Location]) -> list[str]:
    return [os.fspath(inputs)] if isinstance(inputs, str | os.PathLike) else [os.fspath(one) for one in inputs]


def mine_corpus(
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    text_field: str = "text",
    id_field: str | None = None,
    encoding: str = "utf-8",
    split: str | None = None,
    workers: int | None = None,
    address: str | None = None,
    **options: Any,
) -> MinedCorpus:
    """Mine raw text into a local folder, or finish doing so, and open it. See `MineOptions`."""
    reading = ReadOptions(Fields(text_field, id_field), encoding, split)
    files, _ = find_inputs(_locations(inputs), os.fspath(output), reading)
    Job(MineStage(MineOptions(**options)), files, reading, workers, address).write(os.fspath(output), "arrow")
    return MinedCorpus(os.fspath(output))


def augment_corpus(gold: Location | Iterable[Location], output: Location, **options: Any) -> AugmentedCorpus:
    """Write augmented copies of gold corpora into a local folder, and open it. See `AugmentOptions`."""
    files, _ = find_inputs(_locations(gold), os.fspath(output), GOLD)
    Job(AugmentStage(AugmentOptions(**options)), files, GOLD).write(os.fspath(output), "arrow")
    return AugmentedCorpus(os.fspath(output))

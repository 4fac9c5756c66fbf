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
from zarengine.mine.shard_format import MineOptions, excluded_words
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields

Location = str | os.PathLike[str]


def _locations(inputs: Location | Iterable[Location]) -> list[str]:
    return [os.fspath(inputs)] if isinstance(inputs, str | os.PathLike) else [os.fspath(one) for one in inputs]


def mine_corpus(
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    exclude: str | Iterable[str] | None = None,
    text_field: str = "text",
    id_field: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    input_format: str | None = None,
    max_errors: int | None = None,
    retry_errors: bool = False,
    workers: int | None = None,
    address: str | None = None,
    **options: Any,
) -> MinedCorpus:
    """Mine raw text into a local folder, or finish doing so, and open it. The other keywords are `MineOptions`.

    If more records are rejected than a given `max_errors`, a `ZarError` says so once the folder is written.
    """
    if exclude is not None:
        options["excluded"] = excluded_words(exclude)
    reading = ReadOptions(Fields(text_field, id_field), encoding, split, input_format)
    files, _ = find_inputs(_locations(inputs), os.fspath(output), reading)
    _write(Job(MineStage(MineOptions(**options)), files, reading, workers, address), output, max_errors, retry_errors)
    return MinedCorpus(os.fspath(output))


def augment_corpus(
    gold: Location | Iterable[Location],
    output: Location,
    *,
    max_errors: int | None = None,
    retry_errors: bool = False,
    workers: int | None = None,
    address: str | None = None,
    **options: Any,
) -> AugmentedCorpus:
    """Write augmented copies of gold corpora into a local folder, and open it. The others are `AugmentOptions`."""
    files, _ = find_inputs(_locations(gold), os.fspath(output), GOLD)
    stage = AugmentStage(AugmentOptions(**options))
    _write(Job(stage, files, GOLD, workers, address), output, max_errors, retry_errors)
    return AugmentedCorpus(os.fspath(output))


def _write(job: Job, folder: Location, max_errors: int | None, retry_errors: bool) -> None:
    job.write(f"{os.fspath(folder)}/", "arrow", retry_errors)
    rejected = job.tally.rejected.total()
    if max_errors is not None and rejected > max_errors:
        raise ZarError(f"{rejected:,} records were rejected. The first: {job.tally.first_error}")

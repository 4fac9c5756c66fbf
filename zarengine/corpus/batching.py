"""Groups records into batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_FIRST, _USUAL, _MOST_RECORDS = 2_000, 48_000, 1024


def batched(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield lists by their total size in characters. The first ones are small, so that answers come at once."""
    batch, total, wanted = [], 0, _FIRST
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= wanted or len(batch) == _MOST_RECORDS:
            yield batch
            batch, total, wanted = [], 0, min(2 * wanted, _USUAL)
    if batch:
        yield batch

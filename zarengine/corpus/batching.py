"""Groups records into batches."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from threading import Condition, Thread
from typing import Generic, TypeVar

T = TypeVar("T")
_FIRST = 2_000  # characters in the first batch, which is small so that answers come at once
_USUAL = 48_000
_MOST_RECORDS = 1024
_PATIENCE = 0.1  # seconds that a live source has to fill a batch


def batched(items: Iterable[T], size: Callable[[T], int], live: bool = False) -> Iterator[list[T]]:
    """Yield lists by their total size in characters. If the source raises, what it gave until then comes first.

    A `live` source may pause, and is read on a thread of its own. At a pause, what has arrived is yielded, and then an
    empty list, which asks whoever holds earlier batches to finish them before waiting for more.
    """
    if live:
        yield from _Inbox(size).batches(iter(items))
        return
    batch = _Batch[T]()
    try:
        for item in items:
            batch.add(item, size(item))
            if batch.is_full:
                yield batch.take()
    except Exception:
        if batch.items:
            yield batch.take()
        raise
    if batch.items:
        yield batch.take()


class _Batch(Generic[T]):
    """The items that are being gathered."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self.is_full = False
        self._size = 0
        self._wanted = _FIRST

    def add(self, item: T, size: int) -> None:
        self.items.append(item)
        self._size += size
        self.is_full = self._size >= self._wanted or len(self.items) >= _MOST_RECORDS

    def take(self) -> list[T]:
        """Return the items, and begin the next batch. After a full one, that is twice as large, up to the usual."""
        taken = self.items
        if self.is_full:
            self._wanted = min(2 * self._wanted, _USUAL)
        self.items = []
        self.is_full = False
        self._size = 0
        return taken


class _Inbox(Generic[T]):
    """A batch that one thread fills and another takes. The source is never more than one batch ahead."""

    def __init__(self, size: Callable[[T], int]) -> None:
        self._size = size
        self._batch = _Batch[T]()
        self._changed = Condition()
        self._has_ended = False
        self._is_abandoned = False
        self._failure: BaseException | None = None
        # Python aborts if, as it exits, it closes a standard input that the thread is still waiting on.
        self._kept_open = sys.stdin

    def batches(self, items: Iterator[T]) -> Iterator[list[T]]:
        """Yield what `batched` does for a live source."""
        Thread(target=copy_context().run, args=(self._fill, items), name="zarengine-source", daemon=True).start()
        is_answered = True
        has_ended = False
        try:
            while not has_ended:
                with self._changed:
                    has_paused = not self._changed.wait_for(lambda: self._batch.is_full or self._has_ended, _PATIENCE)
                    has_ended = self._has_ended
                    taken = self._batch.take()
                    self._changed.notify()
                if taken:
                    is_answered = False
                    yield taken
                if has_paused and not is_answered:
                    is_answered = True
                    yield []
        finally:
            with self._changed:
                self._is_abandoned = True
                self._changed.notify()
        if self._failure:
            raise self._failure

    def _fill(self, items: Iterator[T]) -> None:
        try:
            for item in items:
                with self._changed:
                    self._batch.add(item, self._size(item))
                    if self._batch.is_full:
                        self._changed.notify()
                        self._changed.wait_for(lambda: not self._batch.is_full or self._is_abandoned)
                    if self._is_abandoned:
                        return
        except BaseException as error:
            self._failure = error
        with self._changed:
            self._has_ended = True
            self._changed.notify()

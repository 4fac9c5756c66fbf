"""How a command ends when it cannot go on: with one line and status 2, or quietly if its reader has had enough."""

import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn, TextIO

import typer

from zarengine.schema.errors import ZarError

_STORE_CLIENTS = ("botocore", "aiobotocore", "aiohttp", "fsspec", "gcsfs", "google.auth", "azure", "requests")


@contextmanager
def one_line_for_errors() -> Iterator[None]:
    """Report an error that a user can act on. Any other keeps its traceback."""
    try:
        yield
    except ZarError as error:
        _fail(str(error))
    except SystemExit as exit:
        if exit.code == 1 and isinstance(exit.__context__, BrokenPipeError):  # which Typer would not mention
            _fail("A pipe or a connection was closed before all was written. Run again.")
        raise
    except Exception as error:
        if not isinstance(error, OSError) and not type(error).__module__.startswith(_STORE_CLIENTS):
            raise
        _fail(f"{error}. Check the path, its permissions, the network and the free space.")


def _fail(message: str) -> NoReturn:
    from zarengine.view.terminal import printable

    print(f"zarengine: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    sys.exit(2)


@contextmanager
def until_reader_leaves(results: TextIO) -> Iterator[None]:
    """End the command with status 0 if, while the block writes, the reader of standard output leaves, as head does."""
    try:
        yield
        results.flush()
    except BrokenPipeError:
        if not _is_closed(results):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), results.fileno())  # Python flushes it once more as it exits
        raise typer.Exit(0) from None
    except SystemExit as exit:
        if isinstance(exit.__context__, BrokenPipeError):  # Rich has seen it first
            raise typer.Exit(0) from None
        raise


def _is_closed(pipe: TextIO) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))

"""Keeps the failures of a store apart from those of a file's content."""

import io
from typing import IO, Any

import pyarrow as pa

from zarengine.schema.errors import ZarError


def is_damage(error: Exception) -> bool:
    """Tell a file's own fault from one of the store or the network, which a later run may not meet."""
    if isinstance(error, OSError):
        return error.errno is None and type(error).__name__ in ("OSError", "BadGzipFile")
    return isinstance(error, EOFError | UnicodeError | pa.ArrowException) or type(error).__module__.endswith(
        ("zlib", "lzma", "zstd", "zipfile")
    )


def damage_problem(error: Exception, which: str) -> str:
    """Return the problem of the records that damage has cost."""
    return f"Damaged file ({' '.join(str(error).split())[:200]}). Records {which} were not read: get the file again."


class StoreStream(io.RawIOBase):
    """A remote file whose every failure, an early end included, stops the run and is never taken for damage."""

    def __init__(self, stream: IO[bytes], name: str, size: int) -> None:
        self._stream, self._name, self._size = stream, name, size

    def readinto(self, buffer: Any) -> int:
        """Fill a buffer."""
        try:
            data = self._stream.read(len(buffer))
            if not data and len(buffer) and self._stream.tell() < self._size:
                raise EOFError("the connection ended early")
        except Exception as error:
            raise ZarError(f"The store failed while reading {self._name}: {error}. Run again to resume.") from error
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        """Move."""
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        """Return the position."""
        return self._stream.tell()

    def readable(self) -> bool:
        """It is."""
        return True

    def seekable(self) -> bool:
        """It is if the store's own file is."""
        return self._stream.seekable()

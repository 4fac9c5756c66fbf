"""Audio files. Each is one record that names it; the speech stage reads the sound."""

from collections.abc import Iterator
from typing import IO

from zarengine.corpus.formats.interface import Entry, Reader
from zarengine.schema.records import Record


class AudioReader(Reader):
    """Makes a record of a recording."""

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Yield the one entry."""
        problem = None if self.file.store else "Audio from a pipe. Give the file's name."
        yield Entry(1, {"audio": self.file.location}, problem)

    def records(self, stream: IO[bytes], check: bool) -> Iterator[Record]:
        """Yield the one record, which has none of the fields that `check` would look for."""
        return self._in_part(self.entries(stream))

"""Fuzzes one reader: python tools/fuzz_readers.py ENDING CORPUS_FOLDER [-max_total_time=600]. It needs atheris.

Whatever the bytes, reading must end soon, with rows or with a `ZarError`. Put a few sample files in the folder first.
"""

import sys
from contextlib import suppress

import atheris
from fsspec.implementations.memory import MemoryFileSystem

ENDING = sys.argv.pop(1)
with atheris.instrument_imports(include=["zarengine"]):
    from zarengine.corpus.files import InputFile
    from zarengine.corpus.formats import ENDINGS, reader_class
    from zarengine.corpus.formats.rttm import parse_rttm
    from zarengine.corpus.reader import ReadOptions, read_batches, whole_files
    from zarengine.schema.errors import ZarError
    from zarengine.schema.speech import read_speech
    from zarengine.text.items import read_items

    reader_class(ENDINGS.get(f".{ENDING.lower()}"))

STORE = MemoryFileSystem()
OPTIONS = ReadOptions(encoding="utf-8")
WORDS = [{"text": "a", "start": start, "end": start + 0.4} for start in (0, 0.5, 1, 9)]


def read_file(data: bytes) -> None:
    """Read bytes as a file, as far as a stage's items."""
    path = f"/fuzzed.{ENDING}"
    STORE.pipe_file(path, data)
    with suppress(ZarError):
        for batch in read_batches(whole_files([InputFile(path, STORE, path, len(data))]), OPTIONS, check=True):
            for item in read_items(batch, None):
                assert item.error or item.recording or item.text is not None
                # Only a user's own JSON can give words that are not in its text.
                assert "differ" not in (item.error or "") or ENDING.startswith("json")


def read_rttm(data: bytes) -> None:
    """Read bytes as an RTTM file, and give some words their speakers by it."""
    try:
        recordings = parse_rttm(data.decode(errors="replace"))
    except ValueError:
        return
    for turns in recordings.values():
        assert all(read_speech(WORDS, True, None, " ", None, turns).speakers)


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_rttm if ENDING == "rttm" else read_file)
    atheris.Fuzz()

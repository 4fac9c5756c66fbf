"""Finds a job's input files, and keeps its output away from them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import STDIN, InputFile, find_files, locate, real_path
from zarengine.corpus.formats import AUDIO_ENDINGS, ENDINGS
from zarengine.corpus.gold_files import find_gold
from zarengine.corpus.reader import ReadOptions
from zarengine.corpus.recordings import pair_recordings
from zarengine.schema.errors import ZarError


def find_inputs(
    locations: Sequence[str], output: str | None, options: ReadOptions, audio_first: bool = False
) -> tuple[list[InputFile], int]:
    """Return the files to read, and how many others were passed over.

    Audio gives way to its transcript. With `audio_first`, all other files give way to audio.
    """
    if options.labels:
        files, skipped = find_gold(locations), 0
    else:
        files, skipped = find_files(locations, None if options.format else ENDINGS)
        count, audio = len(files), [file for file in files if file.suffix in AUDIO_ENDINGS]
        if not options.format:
            files = (audio or files) if audio_first else pair_recordings(files, locations)
        heard = {location for file in files for location in file.audio.values()}
        skipped += max(0, count - len(files) - sum(file.location in heard for file in audio))
    if output is not None:
        refuse_overlap(output, locations, files)
    else:
        _refuse_own_output(files)
    return files, skipped


def _refuse_own_output(files: Iterable[InputFile]) -> None:
    """Refuse an input that standard output is redirected to, which would be read without end."""
    for file in files:
        with suppress(OSError):
            if isinstance(file.store, LocalFileSystem) and os.path.samestat(os.fstat(1), os.stat(file.path)):
                raise ZarError(f"Standard output overlaps the input {file.name}. Write somewhere else.")


def refuse_overlap(output: str, locations: Iterable[str], files: Iterable[InputFile] = ()) -> None:
    """Refuse an output that is an input, holds one, or lies in an input folder."""

    def address(store: AbstractFileSystem, path: str) -> str:
        return store.unstrip_protocol(real_path(store, path)).rstrip("/") + "/"

    target = address(*locate(output))
    named = [(location, address(*locate(location))) for location in locations if location != STDIN]
    for name, source in named + [(file.name, address(file.store, file.path)) for file in files if file.store]:
        if source.startswith(target) or target.startswith(source):
            raise ZarError(f"The output {output} overlaps the input {name}. Write somewhere else.")

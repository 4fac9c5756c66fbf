"""Finds a job's input files, and keeps its output away from them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.files import STDIN, InputFile, find_files, locate, real_path
from zarengine.corpus.formats import ENDINGS
from zarengine.corpus.gold_files import find_gold
from zarengine.corpus.reader import ReadOptions
from zarengine.corpus.recordings import RTTM, pair_recordings
from zarengine.schema.errors import ZarError


def find_inputs(
    locations: Sequence[str], output: str | None, options: ReadOptions, audio_first: bool = False
) -> tuple[list[InputFile], dict[str, str]]:
    """Return the files to read, and by name why each of the others in their folders is skipped.

    Audio gives way to its transcript. With `audio_first`, all other files give way to audio.
    """
    skipped: dict[str, str] = {}
    if options.labels:
        files = find_gold(locations)
    elif options.format:
        files, skipped = find_files(locations, None)
    else:
        files, skipped = find_files(locations, [*ENDINGS, RTTM])
        files, unused = pair_recordings(files, locations, options, audio_first)
        skipped |= unused
        if not files:
            raise ZarError(f"{locations[0]} has only speakers' times. Give the recording or its transcript, beside it.")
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

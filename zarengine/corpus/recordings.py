"""Pairs the files of one recording: its audio, its transcript, and the RTTM file that says who speaks."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from glob import escape
from typing import NamedTuple

from zarengine.corpus.columns import python_values
from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile, describe
from zarengine.corpus.formats import AUDIO_ENDINGS
from zarengine.corpus.lines import detect_encoding, read_lines
from zarengine.corpus.reader import Part, ReadOptions, read_batches
from zarengine.schema.records import SPEECH

RTTM = ".rttm"
_TRANSCRIPTS = (".textgrid", ".json", ".ctm", ".conllu", ".vtt", ".srt")
"""Of several with one stem in a folder, as Whisper writes them, the first here is the best."""
_LESSER = (".vtt", ".srt", ".txt", ".tsv")
"""In a folder these give way to a better transcript, even where there is no audio."""
_RECORDING_IDS = {".ctm": re.compile(r"\s*(?!;;)(\S+)"), ".conllu": re.compile(r"# newdoc id = (.*\S)")}
_MANIFESTS = ("jsonl", "json", "csv", "tsv", "excel", "parquet")


class _Place(NamedTuple):
    folder: str
    stem: str

    @classmethod
    def of(cls, file: InputFile) -> "_Place":
        return cls(file.folder, file.stem)


def _by_place(files: Iterable[InputFile], endings: Sequence[str]) -> dict[_Place, list[InputFile]]:
    """Return the files that have one of the endings, in the order of those."""
    places = defaultdict(list)
    for file in sorted((file for file in files if file.suffix in endings), key=lambda file: endings.index(file.suffix)):
        places[_Place.of(file)].append(file)
    return dict(places)


class _Catalogue:
    """The inputs that belong to recordings, and the neighbours of those that were named one by one."""

    def __init__(self, files: Sequence[InputFile], locations: Sequence[str]) -> None:
        folders = tuple(f"{name.rstrip('/')}/" for name in locations)
        stored = [file for file in files if not file.is_pipe]
        beside = _neighbours(file for file in stored if not file.name.startswith(folders))
        self.own_audio = _by_place(stored, AUDIO_ENDINGS)
        self.audio = _by_place(beside, AUDIO_ENDINGS) | self.own_audio
        self.rttm = _by_place(beside, [RTTM]) | _by_place(stored, [RTTM])
        self.lesser = _by_place((file for file in stored if file.name.startswith(folders)), _LESSER)
        of_own_audio = (file for file in beside if _Place.of(file) in self.own_audio)
        self.transcripts = _by_place(of_own_audio, _TRANSCRIPTS) | _by_place(stored, _TRANSCRIPTS)
        self._stems = Counter(place.stem for place in self.own_audio.keys() | self.transcripts.keys())
        self._audio_folders = {place.folder for place in self.audio}
        transcript_folders = {place.folder for place in self.transcripts}
        self._audio_apart = {place.stem: place for place in self.own_audio if place.folder not in transcript_folders}

    def audio_of(self, transcript: _Place, name: str) -> _Place | None:
        """Return the audio that has a name and lies beside a transcript, or in a folder that is kept for audio."""
        beside = _Place(transcript.folder, name)
        if beside in self.audio:
            return beside
        is_unique = self._stems[name] == 1 + (name == transcript.stem)
        return self._audio_apart.get(name) if is_unique and transcript.folder not in self._audio_folders else None

    def partnered(self, file: InputFile, audio: dict[str, _Place]) -> InputFile:
        """Return a file that knows its recordings, and its RTTM file if one lies beside it or beside its audio."""
        recordings = {name: self.audio[place][0] for name, place in audio.items()}
        places = [_Place.of(file), *([audio[""]] if "" in audio else [])]
        rttm = next((self.rttm[place][0] for place in places if place in self.rttm), None)
        partners = (*recordings.values(), *([rttm] if rttm else []))
        locations = {name: found.location for name, found in recordings.items()}
        return replace(file, audio=locations, rttm=rttm, partners=partners)


def pair_recordings(
    files: Sequence[InputFile], locations: Sequence[str], options: ReadOptions, audio_first: bool = False
) -> tuple[list[InputFile], dict[str, str]]:
    """Return one file for each recording, among the other inputs, and by name why each that is not used is skipped.

    That file is the best transcript, or else the audio. With `audio_first`, all other files give way to audio.
    """
    catalogue = _Catalogue(files, locations)
    chosen: dict[str, InputFile | str] = {}  # by an input's URL: what is read in its place, or why nothing is
    if audio_first and catalogue.own_audio:
        chosen |= {file.url: "not audio" for file in files if file.suffix not in AUDIO_ENDINGS}
    else:
        chosen |= _choose_transcripts(catalogue, options)
        unheard = [file for found in catalogue.own_audio.values() for file in found if file.url not in chosen]
        listed = _listed_audio(files, options) if unheard else set()
        chosen |= {file.url: "audio that a record names" for file in unheard if _real(file.location) in listed}
    kept = {}
    reasons = {}
    for file in files:
        choice = chosen.get(file.url, file)
        if file.suffix == RTTM:
            reasons[file.url] = "RTTM with no recording or transcript beside it"
        elif isinstance(choice, str):
            reasons[file.url] = choice
        elif choice.url not in kept:
            kept[choice.url] = catalogue.partnered(choice, {}) if choice.suffix in AUDIO_ENDINGS else choice
        if isinstance(choice, InputFile) and choice.url != file.url:
            reasons[file.url] = "second copies of a recording"
    used = {partner.url for file in kept.values() for partner in file.partners}
    skipped = {file.name: reasons[file.url] for file in files if file.url in reasons and file.url not in used}
    return list(kept.values()), skipped


def _choose_transcripts(catalogue: _Catalogue, options: ReadOptions) -> dict[str, InputFile | str]:
    """Return, by URL, the best transcript for itself and its audio, and a reason for the transcripts that give way."""
    chosen: dict[str, InputFile | str] = {}
    for place, candidates in catalogue.transcripts.items():
        has_partner = catalogue.audio_of(place, place.stem) or place in catalogue.rttm or place in catalogue.lesser
        may_name_audio = catalogue.audio and any(file.suffix in _RECORDING_IDS for file in candidates)
        if not has_partner and not may_name_audio:
            continue
        best = next((file for file in candidates if file.suffix != ".json" or _holds_speech(file, options)), None)
        if best is None:
            continue
        audio = {}
        for name in dict.fromkeys([place.stem, *(_recording_ids(best, options) if catalogue.audio else ())]):
            found = catalogue.audio_of(place, name)
            if found:
                audio["" if name == place.stem else name] = found
        chosen |= {other.url: "second transcripts of a recording" for other in catalogue.lesser.get(place, ())}
        chosen[best.url] = catalogue.partnered(best, audio)
        for found in audio.values():
            for file in catalogue.audio[found]:
                chosen.setdefault(file.url, chosen[best.url])
    return chosen


def _holds_speech(file: InputFile, options: ReadOptions) -> bool:
    """Say whether a JSON file is a transcript, and not something else that shares a recording's stem."""
    first = next(read_batches([Part(file, 0)], options), None)
    if first is None or first["error"][0].is_valid:
        return False
    return str(first[SPEECH][0].as_py()).startswith(('{"words": [', '{"turns": ['))


def _recording_ids(file: InputFile, options: ReadOptions) -> Iterator[str]:
    """Yield the ids of the recordings in a transcript whose format can hold several."""
    if file.suffix not in _RECORDING_IDS:
        return
    with file.raw() as raw:
        try:
            stream = file.decompress(raw)
            for line in read_lines(stream, options.encoding or detect_encoding(stream)):
                found = _RECORDING_IDS[file.suffix].match(line.text)
                if found:
                    yield found[1]
        except Exception as error:
            if not is_damage(error):  # which reading the file will report
                raise


def _listed_audio(files: Sequence[InputFile], options: ReadOptions) -> set[str]:
    """Return the locations that the `audio` fields of the inputs' records lead to."""
    listed = set()
    for file in files:
        if file.is_pipe or options.format_of(file) not in _MANIFESTS:
            continue
        access = options.audio_access(file)
        for batch in read_batches([Part(file, 0)], options):
            for audio in python_values(batch["audio"]) if "audio" in batch.schema.names else ():
                with suppress(ValueError):
                    listed.add(_real(access.locate(audio)))
    return listed


def _real(location: str) -> str:
    """Return one spelling for all that lead to a file."""
    return location.partition("://")[2] if "://" in location else os.path.realpath(location)


def _neighbours(files: Iterable[InputFile]) -> list[InputFile]:
    """Return the files of recordings in the folders of such files."""
    endings = (*AUDIO_ENDINGS, *_TRANSCRIPTS, RTTM)
    found = []
    for file in {file.folder: file for file in files if file.suffix in endings and not file.is_on_web}.values():
        assert file.store is not None
        folder, _, base = file.path.rpartition("/")
        with suppress(PermissionError):  # a file can be readable in a folder that cannot be listed
            for path, info in file.store.glob(f"{escape(folder)}/*", detail=True).items():
                if info["type"] != "directory" and InputFile("", path=path).suffix in endings:
                    name = file.name.removesuffix(base) + path.rpartition("/")[2]
                    found.append(describe(file.store, name, info, file.partitions))
    return found

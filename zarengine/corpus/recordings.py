"""Pairs audio files with their transcripts, by file stem."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from glob import escape
from pathlib import PurePosixPath

from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile, describe
from zarengine.corpus.formats import AUDIO_ENDINGS

_TRANSCRIPTS = (".textgrid", ".json", ".ctm", ".conllu", ".vtt", ".srt")
"""Of several with one stem in a folder, as Whisper writes them, the first here is read."""
_LESSER = (".vtt", ".srt", ".txt", ".tsv")
"""These give way to a better transcript, even where there is no audio."""
_NAMES = {".ctm": re.compile(r"^(?!;;)(\S+)", re.MULTILINE), ".conllu": re.compile(r"# newdoc id = (.*\S)")}
_LISTED = re.compile(r'"audio"\s*:\s*"(?:[^"]*/)?([^"/]+)"')
_LARGEST = 1 << 28  # bytes of a file that is searched
Place = tuple[str, str]


def _place(file: InputFile) -> Place:
    """Return its folder, and its name without the format's ending."""
    folder, _, name = file.url.rpartition("/")
    path = PurePosixPath(name)
    return folder, (path.with_suffix("") if file.compression else path).stem


def _text(file: InputFile) -> str:
    try:
        with file.raw() as raw:
            return file.decompress(raw).read(_LARGEST).decode("utf-8-sig", "replace").replace("\0", "")
    except Exception as error:
        if not is_damage(error):
            raise
        return ""  # reading it will report that


def _neighbours(files: Sequence[InputFile]) -> list[InputFile]:
    """Return the audio and transcripts in the folders of some files."""
    found = []
    for file in {_place(file)[0]: file for file in files}.values():
        assert file.store is not None
        shown = file.name[: -len(file.path.rpartition("/")[2])]
        listed = {}
        with suppress(PermissionError):  # a file can be readable in a folder that cannot be listed, as on the web
            if not file.url.startswith("http"):
                listed = file.store.glob(f"{escape(file.path.rpartition('/')[0])}/*", detail=True)
        for path, info in listed.items():
            if info["type"] != "directory" and InputFile("", path=path).suffix in AUDIO_ENDINGS + _TRANSCRIPTS:
                found.append(describe(file.store, shown + path.rpartition("/")[2], info, file.partitions))
    return found


def _by_place(files: Sequence[InputFile], endings: Sequence[str]) -> dict[Place, list[InputFile]]:
    """Return the files that have one of the endings, in their order."""
    places = defaultdict(list)
    for file in sorted((file for file in files if file.suffix in endings), key=lambda file: endings.index(file.suffix)):
        places[_place(file)].append(file)
    return dict(places)


def _best_transcript(files: Sequence[InputFile]) -> InputFile | None:
    return next((f for f in files if f.suffix != ".json" or re.search('"(segments|words)"', _text(f))), None)


def pair_recordings(files: Sequence[InputFile], locations: Sequence[str]) -> list[InputFile]:
    """Return one file for each recording: its best transcript, which then knows its audio, or else the audio.

    A file that is named, and not found in a folder, finds its partner beside it even if that is no input. Among the
    inputs the two may be in different folders, if no other file has their stem. Audio that a JSON Lines input names is
    left to that record.
    """
    stored, folders = [file for file in files if file.store], tuple(f"{name.rstrip('/')}/" for name in locations)
    named = [f for f in stored if f.suffix in AUDIO_ENDINGS + _TRANSCRIPTS and not f.name.startswith(folders)]
    own_audio, beside = _by_place(stored, AUDIO_ENDINGS), _neighbours(named)
    audio, written = _by_place(beside, AUDIO_ENDINGS) | own_audio, _by_place(stored, _TRANSCRIPTS)
    written = {place: found for place, found in _by_place(beside, _TRANSCRIPTS).items() if place in own_audio} | written
    stems, lesser = (
        defaultdict[str, list[Place]](list),
        _by_place([f for f in stored if f.name.startswith(folders)], _LESSER),
    )
    for place in own_audio.keys() | written.keys():
        stems[place[1]].append(place)

    chosen, heard = dict[str, InputFile | None](), dict[Place, InputFile]()
    for (folder, stem), candidates in written.items():
        if not (audio or (folder, stem) in lesser) or not (file := _best_transcript(candidates)):
            continue
        partners = {}
        for name in [stem, *(_NAMES[file.suffix].findall(_text(file)) if audio and file.suffix in _NAMES else ())]:
            others = [place for place in stems.get(name, ()) if place != (folder, stem)]
            place = others[0] if len(others) == 1 and others[0] not in written else (folder, name)
            if (place := (folder, name) if (folder, name) in audio else place) in audio:
                partners["" if name == stem else name] = audio[place][0]
                heard.setdefault(place, file)
        version = " ".join([file.version, *(f"{other.size}:{other.version}" for other in partners.values())])
        chosen |= dict.fromkeys(other.url for other in lesser.get((folder, stem), ()))
        chosen[file.url] = replace(
            file, version=version, audio={name: other.location for name, other in partners.items()}
        )

    manifests = [file for file in stored if file.suffix == ".jsonl"] if own_audio.keys() - heard.keys() else []
    listed = {name for file in manifests for name in _LISTED.findall(_text(file))}
    kept = []
    for file in files:
        if file.suffix in AUDIO_ENDINGS and (_place(file) in heard or file.path.rpartition("/")[2] in listed):
            kept += [chosen[heard[_place(file)].url]] if _place(file) in heard else []
        else:
            kept.append(chosen.get(file.url, file))
    return list({file.url: file for file in kept if file}.values())

"""Pairs audio files with their transcripts, by file stem."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from glob import escape
from pathlib import PurePosixPath

from zarengine.corpus.damage import is_damage
from zarengine.corpus.files import InputFile, describe

AUDIO_ENDINGS = (".wav", ".flac", ".mp3", ".ogg", ".opus")
_TRANSCRIPTS = (".textgrid", ".json", ".ctm", ".conllu", ".vtt", ".srt")
"""Of several with one stem, as Whisper writes them, the first here is read."""
_NAMES = {".ctm": re.compile(r"^(?!;;)(\S+)", re.MULTILINE), ".conllu": re.compile(r"# newdoc id = (.*\S)")}
_LARGEST = 1 << 28  # bytes of a transcript that is searched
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
        for path, info in file.store.glob(f"{escape(file.path.rpartition('/')[0])}/*", detail=True).items():
            if info["type"] != "directory" and InputFile("", path=path).suffix in AUDIO_ENDINGS + _TRANSCRIPTS:
                found.append(describe(file.store, shown + path.rpartition("/")[2], info, file.partitions))
    return found


def pair_recordings(files: Sequence[InputFile], named: Sequence[str]) -> list[InputFile]:
    """Return the files, with each transcript knowing its audio, and without the audio that has a transcript.

    A file that was `named` finds its partner beside it even if that was not. Among the inputs they may be in different
    folders, as long as the stem is unique.
    """
    relevant = [file for file in files if file.store and file.suffix in AUDIO_ENDINGS + _TRANSCRIPTS]
    beside = _neighbours(
        [file for file in relevant if not any(file.name.startswith(f"{n.rstrip('/')}/") for n in named)]
    )
    audio, by_stem = dict[Place, InputFile](), defaultdict[str, list[InputFile]](list)
    for file in beside + relevant:
        if file.suffix in AUDIO_ENDINGS:
            audio[_place(file)] = file
    if not audio:
        return list(files)
    for file in relevant:
        by_stem[_place(file)[1]] += [file] * (file.suffix in AUDIO_ENDINGS)
    given, heard, paired = {file.url for file in relevant}, dict[str, InputFile](), dict[str, InputFile | None]()
    wanted = {_place(file) for file in relevant if file.suffix in AUDIO_ENDINGS}
    candidates = [file for file in relevant + [f for f in beside if _place(f) in wanted] if file.suffix in _TRANSCRIPTS]
    for file in sorted(candidates, key=lambda file: (file.url not in given, _TRANSCRIPTS.index(file.suffix))):
        (folder, stem), found = _place(file), {}
        for name in dict.fromkeys([stem, *(_NAMES[file.suffix].findall(_text(file)) if file.suffix in _NAMES else ())]):
            if partner := audio.get((folder, name)) or (by_stem[name][0] if len(by_stem[name]) == 1 else None):
                found["" if name == stem else name] = partner
        if (
            file.url in paired
            or not found
            or (file.suffix == ".json" and not re.search('"(segments|words)"', _text(file)))
        ):
            continue
        if all(partner.url in heard and _place(heard[partner.url]) == (folder, stem) for partner in found.values()):
            paired[file.url] = None  # another form of a transcript that is read
            continue
        version = " ".join([file.version, *(f"{partner.size}:{partner.version}" for partner in found.values())])
        paired[file.url] = replace(file, version=version, audio={name: other.location for name, other in found.items()})
        heard |= {partner.url: file for partner in found.values() if partner.url not in heard}
    # Audio gives way to its transcript, which takes its place if it is no input itself.
    chosen = [heard[file.url] if file.url in heard and heard[file.url].url not in given else file for file in files]
    kept = (paired.get(file.url, file) for file in chosen if file.url not in heard)
    return list({file.url: file for file in kept if file}.values())

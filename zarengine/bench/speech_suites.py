"""The suites that time prosody, transcription and English coreference."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle

import numpy as np

from zarengine.bench.base import Bench, Figure, one_core, timed
from zarengine.bench.baselines import bert_tokens_per_second, pass_lengths
from zarengine.coreference.discourse import read_discourse
from zarengine.models.folder import open_model
from zarengine.schema.errors import ZarError, require_extra
from zarengine.schema.speech import Speech, read_speech
from zarengine.speech.prosody.detector import open_detector
from zarengine.text.timeline import Timeline

_RATE = 16_000  # samples a second
_REAL_TIME = "x real time"


def _spoken(bench: Bench) -> list[Speech]:
    require_extra("speech", "Timing speech")
    found = [item.speech for item in bench.items if item.speech and item.speech.audio and item.speech.are_words]
    found = [speech for speech in found if speech.timed.any() and speech.timed.all()]
    if not found:
        raise ZarError("The corpus has no audio with timed words. Give one with --corpus, such as examples/speech.")
    return found


def long_recording(bench: Bench, seconds: float) -> tuple[str, list[dict], float]:
    """Join the corpus's recordings, over and over. Return the FLAC file, its words and its length."""
    import soundfile

    from zarengine.speech.audio import read_blocks

    path = str(bench.new_path(".flac"))
    words = []
    done = 0.0
    with soundfile.SoundFile(path, "w", _RATE, 1) as sound:
        for speech in cycle(_spoken(bench)):
            for (first, last), (start, end) in zip(speech.offsets, (speech.times + done).tolist(), strict=True):
                words.append({"text": speech.text[first:last], "start": start, "end": end})
            for block in read_blocks(speech.audio or "", _RATE):
                sound.write(block.mean(1).clip(-1, 1))
            done = sound.frames / _RATE
            if done >= seconds:
                break
    return path, words, done


def prosody(bench: Bench) -> Iterator[Figure]:
    """From a file to labels on one core, and our pitch tracker against Praat's if praat-parselmouth is installed."""
    audio, words, seconds = long_recording(bench, 600)
    from zarengine.speech.audio import read_blocks
    from zarengine.speech.prosody.detector import Detector
    from zarengine.speech.prosody.pitch import HOP, RATE, best_path, correlations

    detector = Detector(open_detector(None))
    speech = read_speech(words, True, None, " ", audio)
    with one_core():
        yield Figure("prosody, one core", _REAL_TIME, seconds / timed(lambda: detector(speech), 2))
    if not find_spec("parselmouth"):
        return
    import parselmouth

    samples = next(read_blocks(audio, RATE)).mean(1)
    sound = parselmouth.Sound(samples.astype(float), RATE)

    def track() -> None:
        alike = correlations(samples)
        best_path(alike, np.zeros(len(alike), np.float32))

    with one_core():
        ours = len(samples) / RATE / timed(track, 3)
        theirs = len(samples) / RATE / timed(lambda: sound.to_pitch(HOP / RATE, 60, 500), 3)
    yield Figure("pitch alone, one core", _REAL_TIME, ours, "Praat's autocorrelation tracker", theirs)


def recording(bench: Bench) -> Iterator[Figure]:
    """The command on a recording of two hours and its transcript."""
    audio, words, seconds = long_recording(bench, 7200)
    source = bench.save_records([{"language": "en", "audio": audio, "words": words}])
    cost = bench.command("resolve", source, "-o", bench.new_path(".jsonl"), "--workers", bench.cores)
    yield Figure("two hours, prosody and coreference", _REAL_TIME, seconds / cost.seconds)
    yield Figure("two hours, peak memory", "MB", cost.megabytes)


def transcribe(bench: Bench) -> Iterator[Figure]:
    """Whisper with word times, after it has loaded."""
    audio, _, seconds = long_recording(bench, 6 * bench.seconds)
    from zarengine.speech.whisper import Whisper

    for name in ("openai/whisper-tiny", "openai/whisper-base", "openai/whisper-small"):
        whisper = Whisper(name, None, bench.cores)
        yield Figure(name, _REAL_TIME, seconds / timed(partial(whisper, audio, "en")))


def coreference(bench: Bench) -> Iterator[Figure]:
    """The command on English text, with start-up, against an encoder of fastcoref's shape on the same tokens."""
    require_extra("train", "Timing the baselines")
    folder = open_model(bench.model or "en")
    texts = [item.usable for item in bench.items if item.language == folder.config.language != "ja"]
    if not texts:
        raise ZarError("The corpus has no English text. Give one with --corpus, such as a CoNLL-U file.")
    cost = bench.resolve(bench.save(texts), "-o", bench.new_path(".jsonl"), folder=folder)
    discourse = read_discourse(texts, Timeline(texts), folder.splitter, folder.config.options)
    counts = np.diff(discourse.subwords.bounds[discourse.analysis.document_sentences]).tolist()
    lengths = pass_lengths(counts, folder.config.window)
    ours = sum(lengths) / cost.seconds
    theirs = bert_tokens_per_second(bench, lengths, layers=6)
    yield Figure("command, to JSON Lines", "tokens/s", ours, "6 x 768 encoder (random weights)", theirs)
    yield Figure("peak memory", "MB", cost.megabytes)
    yield Figure("the model on its dev data", "CoNLL score", folder.config.dev_f1["CoNLL score"])

"""The prosody detector on human labels that it never saw: python benchmarks/prosody.py DATA [--detector DIR].

DATA holds todi/words.jsonl and bestiary/words.jsonl, with their audio. The table goes to standard output as Markdown.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr

from zarengine.schema.speech import YES, Speech, read_speech
from zarengine.speech.prosody.acoustics import ENERGY, F0
from zarengine.speech.prosody.detector import Detector, open_detector
from zarengine.speech.prosody.heard_words import HeardWords

Labeller = Callable[[Speech], np.ndarray]


def unsupervised(speech: Speech) -> np.ndarray:
    """A word is accented if it is longer, higher and louder than its utterance's others, and a pause ends a phrase."""
    frames, _ = HeardWords(speech).inputs(slice(None))
    peaks = np.where(frames[:, :, -2:-1] > 0, frames[:, :, [F0, ENERGY]], -np.inf).max(1)
    cues = np.column_stack([np.log(np.diff(speech.times).clip(min=0.01)), peaks])
    prominence = ((cues - cues.mean(0)) / cues.std(0).clip(min=1e-6)).mean(1)
    return np.column_stack([prominence > 0.4, np.append(speech.times[1:, 0] - speech.times[:-1, 1] > 0.01, True)])


def labelled(folder: Path, labeller: Labeller, scratch: Path | None) -> list[tuple[list[dict], np.ndarray]]:
    """Return each utterance's gold words and our labels. With `scratch`, the audio first goes through 8 kHz μ-law."""
    found = []
    for record in map(json.loads, (folder / "words.jsonl").read_text("utf-8").splitlines()):
        audio = folder / record["audio"]
        if scratch:
            samples, rate = soundfile.read(audio)
            soundfile.write(audio := scratch / "call.wav", soxr.resample(samples, rate, 8000).clip(-1, 1), 8000, "ULAW")
        words = [{key: word[key] for key in ("text", "start", "end")} for word in record["words"]]
        found.append((record["words"], labeller(read_speech(words, True, None, " ", str(audio)))))
    return found


def f1(gold: np.ndarray, ours: np.ndarray) -> float:
    """Return F1 in percent."""
    return 200 * (gold & ours).sum() / (gold.sum() + ours.sum())


def balanced(gold: np.ndarray, ours: np.ndarray) -> float:
    """Return the mean of the two classes' recalls."""
    return 50 * (ours[gold].mean() + (~ours[~gold]).mean())


def figures(data: Path, labeller: Labeller, scratch: Path | None) -> list[float]:
    """Return the table's cells."""
    todi, bestiary = (labelled(data / name, labeller, scratch) for name in ("todi", "bestiary"))
    accents = np.array(
        [(word["accent"], own[0]) for words, ours in todi for word, own in zip(words, ours, strict=True)]
    ).T
    inner = np.array(
        [(word["boundary"], own[1]) for words, ours in todi for word, own in zip(words[:-1], ours, strict=False)]
    ).T
    # Each of the Bestiary's utterances is one phrase, so its nuclear accent is its last.
    nuclear = [
        (np.array([w["nuclear"] for w in words]), ours[:, 0] & (np.cumsum(ours[::-1, 0])[::-1] == 1))
        for words, ours in bestiary
    ]
    by_word, last = (
        np.hstack([np.array(pair) for pair in nuclear]),
        np.array([(gold[-1], ours[-1]) for gold, ours in nuclear]).T,
    )
    return [100 * (accents[0] == accents[1]).mean(), f1(*accents), f1(*inner), balanced(*by_word), balanced(*last)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector")
    given = parser.parse_args()
    detector = Detector(open_detector(given.detector))
    print(
        "| | ToDI accents, % right | their F1 | Boundaries not final, F1 | Bestiary, all words | Bestiary, last word |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    with TemporaryDirectory() as scratch:
        for name, labeller in (("Detector", lambda speech: detector(speech).labels == YES), ("Baseline", unsupervised)):
            for quality, place in (("", None), (", 8 kHz μ-law", Path(scratch))):
                print(
                    f"| {name}{quality} |",
                    *(f"{cell:.1f} |" for cell in figures(given.data, labeller, place)),
                    flush=True,
                )

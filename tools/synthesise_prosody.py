"""Speech with known accents and boundaries, on which the bundled detector is trained.

    pip install piper-tts praat-parselmouth
    python tools/synthesise_prosody.py gum.train.conllu OUT    # writes OUT/train.jsonl, OUT/dev.jsonl and their audio
    python tools/synthesise_prosody.py --examples examples/speech

Piper reads sentences aloud. Each is then given accents and phrase ends at random, and Praat imposes their tunes and
lengths by overlap-add. The tunes are those that ToBI-like descriptions of West Germanic languages list.
"""

import argparse
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from parselmouth.praat import call
from piper import PiperVoice
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import butter, fftconvolve, sosfilt

from zarengine.corpus.chain_files import read_chains

RATE, STEP = 16_000, 0.01
VOICES = ("en_US/ljspeech/medium", "en_US/john/medium", "en_GB/cori/high")
VOWELS = set("aeiouæɐɑɒɔəɚɛɜɪʊʌᵻː")
# Targets as (place, height): 0 and 1 are the edges of the stressed vowel, and heights are shares of the excursion.
# A tune leaves the pitch where its last target is, so a high one is followed by a plateau: the "flat hat".
TUNES = {
    "fall": ([(-0.9, None), (0.45, 1), (2.0, 0)], 0.5),
    "late fall": ([(0.0, None), (1.2, 1), (2.8, 0)], 0.12),
    "slow fall": ([(-0.9, None), (0.7, 1), (4.0, 0.15)], 0.12),
    "high": ([(-0.8, None), (0.6, 0.9)], 0.14),
    "rise": ([(-0.6, None), (0.3, -0.1), (1.8, 0.9)], 0.09),
    "low": ([(-1.2, 0.45), (0.4, -0.25), (1.5, -0.15)], 0.03),
}


@dataclass
class Word:
    """A word as Piper said it, with times in seconds."""

    text: str
    start: float
    end: float
    vowel: tuple[float, float]
    stressed: bool
    pause: bool
    """Whether punctuation follows it."""


class Sentence:
    """A sentence as Piper said it, ready to be changed."""

    def __init__(self, voice: PiperVoice, text: str) -> None:
        chunk = next(iter(voice.synthesize(text, include_alignments=True)))
        samples = np.pad(soxr.resample(chunk.audio_float_array, chunk.sample_rate, RATE), (0, RATE // 5))
        self.manipulation = call(parselmouth.Sound(samples.astype(float), RATE), "To Manipulation", STEP, 60, 450)
        self.duration, self.words = len(samples) / RATE, list(_words(chunk))
        level = uniform_filter1d(samples**2, RATE // 100)
        loud = np.flatnonzero(level > level.max() * 3e-4) / RATE
        self.words[0].start = min(loud[0], self.words[0].vowel[0])
        self.words[-1].end = max(loud[-1], self.words[-1].vowel[1])
        for word, following in pairwise(self.words):
            between = loud[(loud >= word.vowel[0]) & (loud <= following.vowel[0])]
            if word.pause and len(between) > 1 and np.diff(between).max() > 0.05:
                word.end, following.start = between[np.diff(between).argmax() :][:2]
                word.vowel = word.vowel[0], min(word.vowel[1], word.end)
        if len(written := text.split()) == len(self.words):
            for word, spelling in zip(self.words, written, strict=True):
                word.text = spelling


def _words(chunk: object) -> Iterator[Word]:
    """Piper's times run a little late, and its time for a space holds the next word's onset."""
    groups, time = [[]], -0.02
    for found in chunk.phoneme_alignments:
        groups += [[]] * (found.phoneme == " ")
        groups[-1].append((found.phoneme, time, time := time + found.num_samples / chunk.sample_rate))
    for group in groups:
        names = "".join(name for name, _, _ in group)
        first = next((at for at in range(max(names.find("ˈ"), 0), len(group)) if names[at] in VOWELS), None)
        if first is not None:
            last = first + (names[first + 1 : first + 2] in VOWELS)
            onset = max(0, group[first - (names[first - 1] == "ˈ")][1])
            vowel = onset, min(group[last][2], onset + 0.25)
            pause = any(mark in names for mark in ",.;:?!")
            yield Word(names.strip("^$ "), group[0][1], group[-1][2], vowel, "ˈ" in names, pause)


def choose_labels(words: list[Word], random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return accents and boundaries. Every phrase has an accent, and long words are likelier to."""
    stressed, pause = (np.array([getattr(word, name) for word in words]) for name in ("stressed", "pause"))
    boundary = random.random(len(words)) < np.where(pause, 0.85, np.where(stressed, 0.06, 0.01))
    boundary[-1] = True
    weight = np.where(stressed, np.clip([(word.end - word.start) / 0.35 for word in words], 0.35, 1.3), 0.08)
    accent = random.random(len(words)) < weight * random.uniform(0.2, 0.75)
    for phrase in np.split(np.arange(len(words)), np.flatnonzero(boundary)[:-1] + 1):
        if not accent[phrase].any():
            accent[random.choice(phrase, p=weight[phrase] ** 2 / (weight[phrase] ** 2).sum())] = True
    return accent, boundary


def melody(
    sentence: Sentence, accent: np.ndarray, boundary: np.ndarray, size: float, random: np.random.Generator
) -> np.ndarray:
    """Return semitones above the speaker's floor, every STEP. `size` is the speaker's usual excursion."""
    words, points = sentence.words, []

    def add(time: float, height: float) -> None:
        points.append((max(time, points[-1][0] + 0.03) if points else time, height))

    shapes, shares = zip(*TUNES.values(), strict=True)
    for phrase in np.split(np.arange(len(words)), np.flatnonzero(boundary)[:-1] + 1):
        start, end, accented = words[phrase[0]].start, words[phrase[-1]].end, phrase[accent[phrase]]
        slope, step = random.uniform(0, 3) / max(end - start, 1), random.choice([1, 1, 0.7])
        level, excursion = random.uniform(0, 0.25) + 0.6 * (random.random() < 0.1), size * random.uniform(0.8, 1.2)
        add(start, level * excursion + slope * (end - start))
        for at, limit in zip(accented, [*(words[at].vowel[0] - 0.1 for at in accented[1:]), end - 0.08], strict=True):
            onset, length = words[at].vowel[0], np.clip(np.diff(words[at].vowel)[0], 0.08, 0.15)
            tune = shapes[random.choice(len(shapes), p=shares)]
            if level > 0.5:  # from a plateau, an accent is a fall, which may start early
                tune = [(-0.8, None), (random.uniform(-0.5, 0.5), random.uniform(0.7, 1.15)), (random.uniform(1, 2), 0)]
            scale = random.uniform(0.7, 1.25)
            for place, height in tune:
                time = min(onset + length * place + random.normal(0, 0.015), max(limit, onset + 0.05 * place))
                level = level if height is None else height * scale
                add(max(time, start), level * excursion + slope * (end - time))
            excursion *= step
        ending = random.choice([-0.25, 0, 0.9], p=[0.5, 0.2, 0.3] if phrase[-1] == len(words) - 1 else [0.2, 0.3, 0.5])
        add(end - random.uniform(0.12, 0.25), level * excursion)
        add(end, (max(ending, level + 0.3) if ending > 0 else level + ending) * size * random.uniform(0.6, 1.1))
    grid = np.arange(0, sentence.duration, STEP)
    drift = gaussian_filter1d(random.normal(size=len(grid)), 9) * random.uniform(1, 4)
    jitter = gaussian_filter1d(random.normal(size=len(grid)), 1.5) * random.uniform(0.2, 1)
    return gaussian_filter1d(np.interp(grid, *zip(*points, strict=True)), 2) + drift + jitter


def perform(
    sentence: Sentence, accent: np.ndarray, boundary: np.ndarray, floor: float, size: float, random: np.random.Generator
) -> list[np.ndarray]:
    """Return the samples of each word."""
    grid, words = np.arange(0, sentence.duration, STEP), sentence.words
    hertz = floor * 2 ** (melody(sentence, accent, boundary, size, random) / 12)
    stretch, gain = np.full(len(grid), random.uniform(0.8, 1.15)), 0.3 * 12 * np.log2(hertz / floor)
    for word, is_accented, ends in zip(words, accent, boundary, strict=True):
        inside = (grid >= word.start) & (grid < word.end)
        syllable = inside & (grid >= word.vowel[0] - 0.06) & (grid < word.vowel[1] + 0.06)
        stretch[inside] *= random.uniform(0.95, 1.15) if is_accented else random.uniform(0.8, 1.05)
        stretch[syllable] *= random.uniform(1, 1.2) if is_accented else 1
        gain[inside] += random.normal(0, 1.2)
        gain[syllable] += random.uniform(0, 3) * is_accented
        if ends != word.pause:  # Piper has lengthened the words before punctuation, and no others
            tail = inside & (grid > word.end - 0.2)
            stretch[tail] *= random.uniform(1.2, 1.8) if ends else 0.7
            gain[tail] -= np.linspace(0, random.uniform(0, 8) * ends, tail.sum())
    for kind, values in (("Pitch", hertz.clip(55, 520)), ("Duration", stretch)):
        tier = call(f"Create {kind}Tier", "tier", 0, sentence.duration)
        for time, value in zip(grid[::2].tolist(), values[::2].tolist(), strict=True):
            call(tier, "Add point", time, value)
        call([sentence.manipulation, tier], f"Replace {kind.lower()} tier")
    samples = call(sentence.manipulation, "Get resynthesis (overlap-add)").values[0]
    moved = (np.cumsum(stretch) - stretch) * STEP * RATE
    samples = samples * 10 ** (np.interp(np.arange(len(samples)), moved, gaussian_filter1d(gain, 3)) / 20)
    return [samples[slice(*np.interp([word.start, word.end], grid, moved).astype(int))].copy() for word in words]


def join(pieces: list[np.ndarray], gaps: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """Return words with silence before each and after the last, and their times."""
    parts = [np.zeros(int(gaps[0] * RATE))]
    for piece, before, after in zip(pieces, gaps, gaps[1:], strict=False):
        edge = np.arange(len(piece)) / RATE
        fade = np.minimum(edge / 0.01 if before else 1, edge[::-1] / 0.03 if after else 1).clip(max=1)
        parts += [piece * fade, np.zeros(int(after * RATE))]
    return np.concatenate(parts), np.cumsum([len(part) for part in parts])[:-1].reshape(-1, 2) / RATE


def degrade(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add a room and noise, and sometimes a telephone."""
    if random.random() < 0.35:
        tail = random.normal(size=RATE // 4) * np.exp(-np.arange(RATE // 4) / RATE / random.uniform(0.02, 0.06))
        samples = samples + fftconvolve(samples, tail / np.linalg.norm(tail) * random.uniform(0.1, 0.4))[: len(samples)]
    noise = sosfilt(butter(1, random.uniform(300, 7000), fs=RATE, output="sos"), random.normal(size=len(samples)))
    samples = samples + noise / noise.std() * samples.std() * 10 ** (-random.uniform(15, 55) / 20)
    if random.random() < 0.25:
        samples = sosfilt(butter(3, (300, 3400), "band", fs=RATE, output="sos"), samples)
    return samples / abs(samples).max() * random.uniform(0.1, 0.9)


def make_record(sentences: list[Sentence], random: np.random.Generator) -> tuple[np.ndarray, int, list[dict]]:
    """Return one speaker's samples, their rate, and labelled words."""
    floor, size = np.exp(random.uniform(np.log(75), np.log(220))), random.uniform(3.5, 11)
    pieces, gaps, words = [], [random.uniform(0.02, 0.3)], []
    for sentence in sentences:
        accent, boundary = choose_labels(sentence.words, random)
        pieces += perform(sentence, accent, boundary, floor, size, random)
        paused = random.random(len(accent)) < np.where(boundary, 0.85, 0.002)
        gaps += (paused * np.exp(random.uniform(np.log(0.02), np.log(0.8), len(accent)))).tolist()
        labels = zip(sentence.words, accent.tolist(), boundary.tolist(), strict=True)
        words += [{"text": word.text, "accent": a, "boundary": b} for word, a, b in labels]
    samples, times = join(pieces, gaps)
    # Playing it at another rate gives another vocal tract. Aligners and recognisers miss edges by a few frames.
    rate, missed = int(RATE * random.uniform(0.9, 1.12)), random.normal(0, random.uniform(0, 0.02), len(times) + 1)
    times = np.maximum.accumulate((times * RATE / rate + np.stack([missed[:-1], missed[1:]], 1)).ravel().clip(min=0))
    times = times.clip(max=len(samples) / rate).reshape(-1, 2).round(3).tolist()
    return (
        degrade(samples, random),
        rate,
        [word | {"start": s, "end": e} for word, (s, e) in zip(words, times, strict=True)],
    )


def load_voice(name: str) -> PiperVoice:
    """Fetch one of Piper's voices."""
    path = f"en/{name}/{name.replace('/', '-')}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + ending) for ending in ("", ".json"))
    return PiperVoice.load(model, config, include_alignments=True)


def write_corpus(corpus: str, output: Path, counts: list[int], variants: int) -> None:
    """Write training and dev records, which share no sentence."""
    random = np.random.default_rng(0)
    lines = {line for document in read_chains([corpus]) for line in document.speech().text.split("\n")}
    usable = [line for line in sorted(lines) if 3 <= len(line.split()) <= 14 and line.translate(_PLAIN).isalpha()]
    texts = iter(random.permutation(usable).tolist())
    (output / "audio").mkdir(parents=True, exist_ok=True)
    records: dict[str, list[dict]] = {"train": [], "dev": []}
    for voice, count in zip(map(load_voice, VOICES), counts, strict=True):
        for group in range(count // 10):
            said = [found for _ in range(10) if (found := Sentence(voice, next(texts))).words]
            split = records["dev" if group % 10 == 9 else "train"]
            for _ in range(variants):
                order = random.permutation(len(said))
                for chosen in np.split(order, [cut for cut in range(1, len(said)) if random.random() < 0.75]):
                    samples, rate, words = make_record([said[at] for at in chosen], random)
                    name = f"audio/{sum(map(len, records.values()))}.wav"
                    soundfile.write(output / name, samples, rate)
                    split.append({"audio": name, "words": words})
    for name, found in records.items():
        (output / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in found))


def write_examples(output: Path) -> None:
    """Write the paper's example twice: with an accent on "shed", and with one on "reconstructed" instead."""
    voice, texts = load_voice(VOICES[0]), ("John has an old cottage.", "Last year he reconstructed the shed.")
    said = [Sentence(voice, text) for text in texts]
    for name, last in (("new", "shed."), ("given", "reconstructed")):
        random, pieces, words = np.random.default_rng(1), [], []
        for sentence in said:
            spelt = np.array([word.text for word in sentence.words])
            pieces += perform(
                sentence, np.isin(spelt, ["John", "cottage.", "year", last]), spelt == spelt[-1], 165, 8, random
            )
            words += spelt.tolist()
        samples, times = join(pieces, [0.2, *(0.5 * word.endswith(".") for word in words)])
        soundfile.write(stored := io.BytesIO(), samples / abs(samples).max() * 0.8, RATE, format="ogg")
        (output / f"{name}.ogg").write_bytes(stored.getvalue())
        lines = (
            f"{name} A {start:.2f} {end - start:.2f} {word}\n" for word, (start, end) in zip(words, times, strict=True)
        )
        (output / f"{name}.ctm").write_text("".join(lines))


_PLAIN = str.maketrans("", "", " ,.?!'")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="?", help="a CoNLL-U file, for its sentences")
    parser.add_argument("output", type=Path)
    parser.add_argument("--examples", action="store_true")
    parser.add_argument("--sentences", type=int, nargs=3, default=[180, 180, 40], help="for each voice")
    parser.add_argument("--variants", type=int, default=10, help="of each sentence")
    given = parser.parse_args()
    if given.examples:
        write_examples(given.output)
    else:
        write_corpus(given.corpus, given.output, given.sentences, given.variants)

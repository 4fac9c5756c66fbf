"""What the prosody detector sees of each word: its frames and its neighbours', and their lengths."""

from typing import NamedTuple

import numpy as np

from zarengine.schema.speech import RecordError, Speech
from zarengine.speech.audio import read_blocks
from zarengine.speech.prosody.acoustics import ENERGY, F0, FEATURES, FRAMES_PER_SECOND, frame_features, normalised
from zarengine.speech.prosody.pitch import RATE

WIDTH = 192
"""The frames that the detector sees around a word."""
BEFORE, OWN, AFTER = range(3)
"""A word's place among the three that the detector sees."""
_OVERRUN = 0.5  # seconds by which a word may pass the end of its audio, as recognisers' last words do
_SILENT = -100  # decibels
_FIRST_CHANNEL_BONUS = 3  # decibels, so that channels that are about equal are not told apart
_PITCH_SAMPLES = 8  # of a word's pitch, for display
_LONGEST_PAUSE = 100  # frames


class WordInputs(NamedTuple):
    """The detector's inputs for some words."""

    frames: np.ndarray
    """Words x WIDTH x (FEATURES + 3), centred on each word. The last three mark the frames of BEFORE, OWN and AFTER."""
    measures: np.ndarray
    """Words x 7: the three words' lengths, the two pauses between them, and whether each neighbour is missing."""


class HeardWords:
    """The words of a record that have times, with their audio. A *voice* is one speaker on one channel."""

    def __init__(self, speech: Speech) -> None:
        assert speech.audio is not None
        channels = frame_features(read_blocks(speech.audio, RATE))
        self._count = channels.shape[1]
        self.numbers = np.flatnonzero(speech.timed)
        """Which of the record's words they are."""
        starts, ends = speech.times[self.numbers].T
        self._check_ends(speech, ends)
        self.start = (starts * FRAMES_PER_SECOND).round().astype(int).clip(0, self._count - 1)
        self.end = (ends * FRAMES_PER_SECOND).round().astype(int).clip(self.start + 1, self._count)

        names = [speech.speakers[number] for number in self.numbers]
        ids = {name: at for at, name in enumerate(dict.fromkeys(names))}
        speaker = np.array([ids[name] for name in names], int)
        levels = self._levels(channels)
        self.audible = levels.max(1) > _SILENT
        channel = _loudest_channels(levels, speaker, np.array([name is None for name in names], bool))
        _, voice = np.unique(speaker * len(channels) + channel, return_inverse=True)
        self._separate_voices(channels, channel, voice)

        spread = (np.arange(_PITCH_SAMPLES) + 0.5) / _PITCH_SAMPLES * (self.end - self.start)[:, None]
        self.pitch = channels[channel[:, None], self.start[:, None] + spread.astype(int), F0].round().astype(np.int16)

    def _check_ends(self, speech: Speech, ends: np.ndarray) -> None:
        is_late = ends > self._count / FRAMES_PER_SECOND + _OVERRUN
        if is_late.any():
            late = is_late.argmax()
            word = speech.text[slice(*speech.offsets[self.numbers[late]])][:30]
            length = (self._count - 1) / FRAMES_PER_SECOND
            place = f"{word!r} ends at {ends[late]:g} s, and {speech.audio} at {length:g}"
            raise RecordError(f"Times pass the end of the audio ({place}). Give seconds, and the whole recording.")

    def _levels(self, channels: np.ndarray) -> np.ndarray:
        """Return words x channels of mean energy."""
        running = np.cumsum(np.insert(channels[:, :, ENERGY], 0, 0, axis=1), 1, dtype=float)
        return ((running[:, self.end] - running[:, self.start]) / (self.end - self.start)).T

    def _separate_voices(self, channels: np.ndarray, channel: np.ndarray, voice: np.ndarray) -> None:
        """Give each voice its own normalised copy of the frames near its words, and each word its neighbours.

        A word's neighbours are its own voice's, even if another cuts in. A word without one is its own neighbour.
        """
        self._before = np.arange(len(voice))
        self._after = np.arange(len(voice))
        self._shift = np.zeros(len(voice), int)
        """Per word, what leads from a frame's number in the audio to its place in `_frames`."""
        copies = [np.zeros((0, FEATURES), np.float32)]
        copied = 0
        for number in range(voice.max(initial=-1) + 1):
            words = np.flatnonzero(voice == number)
            self._before[words[1:]] = words[:-1]
            self._after[words[:-1]] = words[1:]
            is_near = self._covered(words, WIDTH // 2)
            is_own = self._covered(words, 0)
            self._shift[words] = copied + np.cumsum(is_near)[self.start[words]] - 1 - self.start[words]
            copies.append(normalised(channels[channel[words[0]]][is_near], is_own[is_near]))
            copied += len(copies[-1])
        self._frames = np.concatenate(copies)

    def _covered(self, words: np.ndarray, margin: int) -> np.ndarray:
        """Say which frames lie within a margin of some words."""
        opened = np.bincount((self.start[words] - margin).clip(0, self._count), minlength=self._count + 1)
        closed = np.bincount((self.end[words] + margin).clip(0, self._count), minlength=self._count + 1)
        return np.cumsum(opened - closed)[: self._count] > 0

    def _triples(self, words: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return words x (BEFORE, OWN, AFTER): those words' numbers, and whether there is such a word."""
        own = np.arange(len(self.start))[words]
        triples = np.stack([self._before[own], own, self._after[own]], 1)
        is_present = triples != own[:, None]
        is_present[:, OWN] = True
        return triples, is_present

    def inputs(self, words: slice) -> WordInputs:
        """Return the detector's inputs for some words."""
        triples, is_present = self._triples(words)
        start = self.start[triples]
        end = self.end[triples]
        frame = (start[:, [OWN]] + end[:, [OWN]] - WIDTH) // 2 + np.arange(WIDTH)
        marks = (frame[:, :, None] >= start[:, None]) & (frame[:, :, None] < end[:, None]) & is_present[:, None]
        is_seen = (frame >= start.min(1, keepdims=True)) & (frame < end.max(1, keepdims=True))
        features = self._frames.take(frame + self._shift[words, None], 0, mode="clip") * is_seen[:, :, None]

        has_neighbour = is_present[:, [BEFORE, AFTER]]
        gaps = start[:, [OWN, AFTER]] - end[:, [BEFORE, OWN]]
        pauses = np.where(has_neighbour, gaps.clip(0, _LONGEST_PAUSE), _LONGEST_PAUSE)
        lengths = np.log((end - start).clip(3, 150) / 25) * is_present
        measures = np.hstack([lengths, np.log1p(pauses / 5), ~has_neighbour])
        return WordInputs(np.concatenate([features, marks], 2, dtype=np.float32), measures.astype(np.float32))

    def precede_pauses(self, speech: Speech) -> np.ndarray:
        """Say which words are followed by a pause in their own voice, or are its last."""
        starts, ends = speech.times[self.numbers].T
        gaps = (starts[self._after] - ends).round(4)
        is_last = self._after == np.arange(len(starts))
        return is_last | (gaps >= _shortest_pause(gaps[~is_last]))

    def tags(self, speech: Speech, names: list[str]) -> np.ndarray:
        """Return words x 3 parts of speech, as 1 plus their places in `names`, and 0 where they are unknown."""
        ids = {name: at for at, name in enumerate(names, 1)}
        tag = np.array([ids.get(speech.tags[number] or "", 0) for number in self.numbers.tolist()], np.int64)
        triples, is_present = self._triples(slice(None))
        return tag[triples] * is_present


def _shortest_pause(gaps: np.ndarray) -> float:
    """Return the seconds from which on a gap between words is a pause, given all of a transcript's gaps."""
    if len(gaps) >= 10 and np.median(gaps) > 0:
        return 0.15  # some aligners, such as WhisperX's, leave a gap after most words
    is_in_hundredths = np.allclose(gaps, gaps.round(2), rtol=0, atol=1e-6)
    return 0.02 if is_in_hundredths else 0.01  # rounding alone makes gaps of a hundredth


def _loudest_channels(levels: np.ndarray, speaker: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    """Return for each word the channel on which its speaker, or if that is unknown the word itself, is loudest."""
    totals = np.zeros((speaker.max(initial=0) + 1, levels.shape[1]))
    np.add.at(totals, speaker, levels)
    speakers_levels = totals[speaker] / np.bincount(speaker)[speaker, None]
    merit = np.where(is_unknown[:, None], levels, speakers_levels)
    merit[:, 0] += _FIRST_CHANNEL_BONUS
    return merit.argmax(1)

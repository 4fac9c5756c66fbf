"""What the prosody detector sees of each word: its frames and its neighbours', and their lengths."""

import numpy as np

from zarengine.schema.speech import RecordError, Speech
from zarengine.speech.audio import read_blocks
from zarengine.speech.prosody.acoustics import (
    ENERGY,
    F0,
    FEATURES,
    FRAMES_PER_SECOND,
    frame_features,
    normalised,
)
from zarengine.speech.prosody.detector_folder import WIDTH
from zarengine.speech.prosody.pitch import RATE

_OVERRUN = 0.5  # seconds by which a word may pass the end of its audio, as recognisers' last words do
_SILENT = -100  # decibels
_SAMPLES = 8  # of a word's pitch, for display


class HeardWords:
    """The words of a record that have times, with their audio."""

    def __init__(self, speech: Speech) -> None:
        assert speech.audio is not None
        self.numbers = np.flatnonzero(speech.timed)
        """Which of the record's words they are."""
        times, channels = speech.times[self.numbers], frame_features(read_blocks(speech.audio, RATE))
        count = channels.shape[1]
        if (late := np.flatnonzero(times[:, 1] > count / FRAMES_PER_SECOND + _OVERRUN)).size:
            word = speech.text[slice(*speech.offsets[self.numbers[late[0]]])][:30]
            place = (
                f"{word!r} ends at {times[late[0], 1]:g} s, and {speech.audio} at {(count - 1) / FRAMES_PER_SECOND:g}"
            )
            raise RecordError(f"Times pass the end of the audio ({place}). Give seconds, and the whole recording.")
        self.start = (times[:, 0] * FRAMES_PER_SECOND).round().astype(int).clip(0, count - 1)
        self.end = (times[:, 1] * FRAMES_PER_SECOND).round().astype(int).clip(self.start + 1, count)
        names = [speech.speakers[number] for number in self.numbers]
        ids = {name: at for at, name in enumerate(dict.fromkeys(names))}
        speaker = np.array([ids[name] for name in names], int)
        channel, self.audible = self._channels(channels, speaker, np.array([name is None for name in names], bool))
        self._voice = np.unique(speaker * len(channels) + channel, return_inverse=True)[1]

        # A word's neighbours are its own speaker's, even if another cuts in. Each voice gets a copy of its frames.
        self._before, self._after = np.arange(len(speaker)), np.arange(len(speaker))
        self._offset, copies = np.zeros(len(speaker), int), [np.zeros((0, FEATURES), np.float32)]
        for voice in range(self._voice.max(initial=-1) + 1):
            words = np.flatnonzero(self._voice == voice)
            self._before[words[1:]], self._after[words[:-1]] = words[:-1], words[1:]
            near, own = self._covered(words, WIDTH // 2, count), self._covered(words, 0, count)
            self._offset[words] = sum(map(len, copies)) + np.cumsum(near)[self.start[words]] - 1 - self.start[words]
            copies.append(normalised(channels[channel[words[0]]][near], own[near]))
        self._frames = np.concatenate(copies)
        spread = (np.arange(_SAMPLES) + 0.5) / _SAMPLES * (self.end - self.start)[:, None]
        self.pitch = channels[channel[:, None], self.start[:, None] + spread.astype(int), F0].round().astype(np.int16)

    def _channels(
        self, channels: np.ndarray, speaker: np.ndarray, unknown: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the channel where each word's speaker, or else the word, is loudest, and whether it has sound."""
        running = np.cumsum(np.insert(channels[:, :, ENERGY], 0, 0, axis=1), 1, dtype=float)
        level = ((running[:, self.end] - running[:, self.start]) / (self.end - self.start)).T
        np.add.at(pooled := np.zeros((speaker.max(initial=0) + 1, len(channels))), speaker, level)
        merit = np.where(unknown[:, None], level, pooled[speaker] / np.bincount(speaker)[speaker, None])
        merit[:, 0] += 3  # channels that are about equal are not told apart
        return merit.argmax(1), level.max(1) > _SILENT

    def _covered(self, words: np.ndarray, margin: int, count: int) -> np.ndarray:
        edges = [
            np.bincount(side.clip(0, count), minlength=count + 1)
            for side in (self.start[words] - margin, self.end[words] + margin)
        ]
        return np.cumsum(edges[0] - edges[1])[:count] > 0

    def inputs(self, words: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return words x WIDTH x (FEATURES + 3) frames, centred on each word, and words x 7 measures of time.

        The last three features mark the frames of the word before, the word itself and the word after.
        """
        own = np.arange(len(self.start))[words]
        three = np.stack([self._before[own], own, self._after[own]], 1)
        present = (three != own[:, None]) | [False, True, False]
        start, end = self.start[three], self.end[three]
        frame = (start[:, 1:2] + end[:, 1:2] - WIDTH) // 2 + np.arange(WIDTH)
        marks = (frame[:, :, None] >= start[:, None]) & (frame[:, :, None] < end[:, None]) & present[:, None]
        seen = (frame >= start.min(1, keepdims=True)) & (frame < end.max(1, keepdims=True))
        features = self._frames.take(frame + self._offset[own, None], 0, mode="clip") * seen[:, :, None]
        pauses = np.where(present[:, ::2], (start[:, 1:] - end[:, :-1]).clip(0, 100), 100)
        measures = [np.log((end - start).clip(3, 150) / 25) * present, np.log1p(pauses / 5), ~present[:, ::2]]
        return np.concatenate([features, marks], 2, dtype=np.float32), np.hstack(measures).astype(np.float32)

    def tags(self, speech: Speech, names: list[str]) -> np.ndarray:
        """Return words x 3 parts of speech, as 1 plus their places in `names`, and 0 where they are unknown."""
        ids, own = {name: at for at, name in enumerate(names, 1)}, np.arange(len(self.start))
        tag = np.array([ids.get(speech.tags[number] or "", 0) for number in self.numbers.tolist()], np.int64)
        return np.stack([tag[self._before] * (self._before != own), tag, tag[self._after] * (self._after != own)], 1)

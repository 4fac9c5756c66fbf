"""Acoustic features every 10 ms. They use only what lies under 4 kHz, so a telephone changes them little."""

from collections.abc import Callable, Iterable

import librosa
import numpy as np

from zarengine.speech.prosody.pitch import HOP, RATE, SPAN, best_path, correlations

FRAMES_PER_SECOND = RATE // HOP
FEATURES = 5
F0, ENERGY, LOUDNESS, VOICING, HARMONICITY = range(FEATURES)
_FFT = 256
_FREQUENCIES = librosa.fft_frequencies(sr=RATE, n_fft=_FFT).clip(min=1)
_A_WEIGHTS = (10 ** (librosa.A_weighting(_FREQUENCIES) / 10)).astype(np.float32)
_HELD = 15 * RATE  # samples that are analysed at once
Tracker = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes samples and each frame's energy. Returns each frame's F0 in hertz, or 0, and its periodicity, from 0 to 1."""


def track_pitch(samples: np.ndarray, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Track with our kernel. Hum and echoes are periodic too, so a frame far below the loud ones counts as unvoiced."""
    below_loudest = np.percentile(energy, 98) - energy
    quietness = ((below_loudest - 24) / 20).clip(0, 1)
    return best_path(correlations(samples), quietness)


def block_features(samples: np.ndarray, tracker: Tracker = track_pitch) -> np.ndarray:
    """Return frames x FEATURES for every SPAN samples that start at a multiple of HOP. Levels are in decibels."""
    margin = (SPAN - _FFT) // 2
    magnitude = abs(librosa.stft(samples[margin:-margin], n_fft=_FFT, hop_length=HOP, center=False))
    energy = 20 * np.log10(librosa.feature.rms(S=magnitude, frame_length=_FFT)[0] + 1e-7)
    loudness = 10 * np.log10((magnitude.T**2 * _A_WEIGHTS).sum(1) + 1e-12)
    hertz, periodicity = tracker(samples, energy)
    voicing = periodicity * (hertz > 0)
    periodic_share = periodicity.clip(0.05, 0.995)
    harmonicity = 10 * np.log10(periodic_share / (1 - periodic_share))
    return np.stack([hertz, energy, loudness, voicing, harmonicity], 1)


def frame_features(blocks: Iterable[np.ndarray], tracker: Tracker = track_pitch) -> np.ndarray:
    """Return channels x frames x FEATURES for blocks of samples x channels. Frame n is centred on sample n * HOP."""

    def analyse(samples: np.ndarray) -> np.ndarray:
        return np.array([block_features(np.ascontiguousarray(channel), tracker) for channel in samples.T], np.float32)

    found = []
    held = None
    for block in blocks:
        held = np.pad(block, ((SPAN // 2, 0), (0, 0))) if held is None else np.concatenate([held, block])
        if len(held) >= _HELD:
            features = analyse(held)
            found.append(features)
            held = held[features.shape[1] * HOP :]
    assert held is not None
    found.append(analyse(np.pad(held, ((0, SPAN // 2), (0, 0)))))
    return np.concatenate(found, 1)


def normalised(frames: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """Return the frames in units of about 1, against the usual pitch and level in a speaker's own frames.

    Pitch is in thirds of an octave, and is interpolated where there is no voice.
    """
    result = np.zeros_like(frames)
    is_voiced = frames[:, F0] > 0
    usual = frames[is_own]
    if (is_own & is_voiced).any():
        usual = frames[is_own & is_voiced]
        octaves = np.log2(frames[is_voiced, F0] / np.median(usual[:, F0]))
        result[:, F0] = 3 * np.interp(np.arange(len(frames)), np.flatnonzero(is_voiced), octaves).clip(-1.2, 1.5)
    levels = [ENERGY, LOUDNESS]
    above_usual = frames[:, levels] - np.percentile(usual[:, levels], 75, axis=0)
    result[:, levels] = (above_usual / 10).clip(-3, 2) + 1
    result[:, VOICING] = frames[:, VOICING]
    result[:, HARMONICITY] = frames[:, HARMONICITY] / 15
    return result

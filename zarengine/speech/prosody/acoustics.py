"""Acoustic features every 10 ms. They use only what lies under 4 kHz, so a telephone changes them little."""

from collections.abc import Callable, Iterable

import librosa
import numpy as np

from zarengine.speech.prosody.pitch import HOP, RATE, SPAN, best_path, correlations

FRAMES_PER_SECOND = RATE // HOP
F0, ENERGY, LOUDNESS, VOICING, HARMONICITY = range(FEATURES := 5)
_FFT = 256
_WEIGHTS = (10 ** (librosa.A_weighting(librosa.fft_frequencies(sr=RATE, n_fft=_FFT).clip(min=1)) / 10)).astype("f4")
Tracker = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes samples and each frame's energy. Returns its F0 in hertz, or 0, and how periodic it is, from 0 to 1."""


def track_pitch(samples: np.ndarray, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Track with our kernel. Hum and echoes are periodic too, so a frame far below the loud ones counts as unvoiced."""
    return best_path(correlations(samples), ((np.percentile(energy, 98) - energy - 24) / 20).clip(0, 1))


def block_features(samples: np.ndarray, tracker: Tracker = track_pitch) -> np.ndarray:
    """Return frames x FEATURES for every SPAN samples that start at a multiple of HOP. Levels are in decibels."""
    margin = (SPAN - _FFT) // 2
    magnitude = abs(librosa.stft(samples[margin:-margin], n_fft=_FFT, hop_length=HOP, center=False))
    energy = 20 * np.log10(librosa.feature.rms(S=magnitude, frame_length=_FFT)[0] + 1e-7)
    loudness = 10 * np.log10((magnitude.T**2 * _WEIGHTS).sum(1) + 1e-12)
    hertz, strength = tracker(samples, energy)
    periodic = strength.clip(0.05, 0.995)
    return np.stack([hertz, energy, loudness, strength * (hertz > 0), 10 * np.log10(periodic / (1 - periodic))], 1)


def frame_features(blocks: Iterable[np.ndarray], tracker: Tracker = track_pitch) -> np.ndarray:
    """Return channels x frames x FEATURES for blocks of samples x channels. Frame n is centred on sample n * HOP."""
    found, held = [], None

    def take(samples: np.ndarray) -> np.ndarray:
        found.append(np.array([block_features(np.ascontiguousarray(row), tracker) for row in samples.T], np.float32))
        return samples[found[-1].shape[1] * HOP :]

    for block in blocks:
        held = np.pad(block, ((SPAN // 2, 0), (0, 0))) if held is None else np.concatenate([held, block])
        if len(held) >= 15 * RATE:
            held = take(held)
    assert held is not None
    take(np.pad(held, ((0, SPAN // 2), (0, 0))))
    return np.concatenate(found, 1)


def normalised(frames: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return the frames in units of about 1, against the usual pitch and level in a speaker's `own` frames."""
    voiced = frames[:, F0] > 0
    result, usual = np.zeros_like(frames), frames[own & voiced] if (own & voiced).any() else frames[own]
    if (own & voiced).any():
        octaves = np.log2(frames[voiced, F0] / np.median(usual[:, F0]))
        result[:, F0] = 3 * np.interp(np.arange(len(frames)), np.flatnonzero(voiced), octaves).clip(-1.2, 1.5)
    levels = [ENERGY, LOUDNESS]
    result[:, levels] = ((frames[:, levels] - np.percentile(usual[:, levels], 75, axis=0)) / 10).clip(-3, 2) + 1
    result[:, VOICING], result[:, HARMONICITY] = frames[:, VOICING], frames[:, HARMONICITY] / 15
    return result

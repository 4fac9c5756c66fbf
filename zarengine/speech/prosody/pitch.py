"""F0 and voicing by normalised cross-correlation and a Viterbi path through its peaks, much as Praat and RAPT do."""

import numpy as np
from numba import njit

RATE, HOP = 8000, 80
"""The signal's samples a second, and from one frame to the next."""
_WINDOW, _SHORTEST, _LONGEST = 200, 16, 134  # samples; lags for 500 to 60 Hz
SPAN = _WINDOW + _LONGEST + 2
"""The samples that a frame reads."""
_PEAKS = 5
_VOICED, _SWITCH, _JUMP, _HIGHER = 0.45, 0.25, 0.7, 0.025  # the last two are per octave


def correlations_reference(samples: np.ndarray) -> np.ndarray:
    """Do the same as `correlations`, plainly."""
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), SPAN)[::HOP]
    frames, found = frames - frames.mean(1, keepdims=True), np.zeros((len(frames), _LONGEST + 2))
    for lag in range(_SHORTEST - 1, _LONGEST + 2):
        first = (SPAN - _WINDOW - lag) // 2
        left, right = frames[:, first : first + _WINDOW], frames[:, first + lag : first + lag + _WINDOW]
        found[:, lag] = (left * right).sum(1) / np.sqrt((left**2).sum(1) * (right**2).sum(1) + 1e-18)
    return found


@njit(cache=True, nogil=True, fastmath=True)
def correlations(samples: np.ndarray) -> np.ndarray:
    """Return frames x lags: how alike two stretches are that lie a lag apart, around the frame's middle."""
    count = max(0, (len(samples) - SPAN) // HOP + 1)
    found, frame, power = np.zeros((count, _LONGEST + 2), np.float32), np.empty(SPAN, np.float32), np.zeros(SPAN + 1)
    for number in range(count):
        source = samples[number * HOP : number * HOP + SPAN]
        mean = source.mean()
        for at in range(SPAN):
            frame[at] = source[at] - mean
            power[at + 1] = power[at] + frame[at] * frame[at]
        for lag in range(_SHORTEST - 1, _LONGEST + 2):
            first = (SPAN - _WINDOW - lag) // 2
            left, right, product = frame[first:], frame[first + lag :], np.float32(0)
            for at in range(_WINDOW):
                product += left[at] * right[at]
            both = (power[first + _WINDOW] - power[first]) * (power[first + lag + _WINDOW] - power[first + lag])
            found[number, lag] = product / np.sqrt(both + 1e-18)
    return found


@njit(cache=True, nogil=True)
def best_path(alike: np.ndarray, quiet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's F0 in hertz, or 0, and its best correlation. `quiet` adds to the merit of being unvoiced."""
    count = len(alike)
    octave, merit = np.zeros((count, _PEAKS + 1)), np.full((count, _PEAKS + 1), -1e9)
    strength, back, total = np.zeros(count, np.float32), np.zeros((count, _PEAKS + 1), np.int8), np.zeros(_PEAKS + 1)
    for frame in range(count):
        row, merit[frame, 0] = alike[frame], _VOICED + quiet[frame]
        for lag in range(_SHORTEST, _LONGEST + 1):
            if row[lag] > 0.2 and row[lag] > row[lag - 1] and row[lag] >= row[lag + 1]:
                slope = (row[lag + 1] - row[lag - 1]) / 2
                shift = slope / (2 * row[lag] - row[lag - 1] - row[lag + 1])  # to the top of a parabola
                height, level = min(1.0, row[lag] + slope * shift / 2), np.log2(RATE / (lag + shift))
                strength[frame] = max(strength[frame], height)
                worst = 1 + np.argmin(merit[frame, 1:])
                found = height + _HIGHER * (level - 7)
                if found > merit[frame, worst]:
                    octave[frame, worst], merit[frame, worst] = level, found
        before = total.copy()
        for state in range(_PEAKS + 1):
            total[state] = -np.inf
            for other in range(_PEAKS + 1):
                jump = _JUMP * abs(octave[frame, state] - octave[frame - 1, other]) if frame else 0.0
                cost = jump if state and other else _SWITCH * (state != other)
                if before[other] - cost + merit[frame, state] > total[state]:
                    total[state], back[frame, state] = before[other] - cost + merit[frame, state], other
    hertz, state = np.zeros(count, np.float32), int(total.argmax())
    for frame in range(count - 1, -1, -1):
        hertz[frame], state = 2 ** octave[frame, state] * (state > 0), int(back[frame, state])
    return hertz, strength

"""F0 and voicing by normalised cross-correlation and a Viterbi path through its peaks, much as Praat and RAPT do."""

import numpy as np
from numba import njit

RATE = 8000
"""The signal's samples a second."""
HOP = 80
"""The samples from one frame to the next."""
_WINDOW = 200  # samples that are compared
_SHORTEST_LAG = 16  # 500 Hz
_LONGEST_LAG = 134  # 60 Hz
SPAN = _WINDOW + _LONGEST_LAG + 2
"""The samples that a frame reads."""

_UNVOICED = 0  # a frame's first state; the others are its best peaks
_STATES = 6
_LOWEST_PEAK = 0.2
_UNVOICED_MERIT = 0.45
_MERIT_PER_OCTAVE = 0.025  # a period's multiples correlate as well as it does, so higher pitch is preferred
_SWITCH_COST = 0.25  # between voiced and unvoiced
_JUMP_COST = 0.7  # per octave


def correlations_reference(samples: np.ndarray) -> np.ndarray:
    """Return the same as `correlations`, in plain NumPy."""
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), SPAN)[::HOP]
    frames = frames - frames.mean(1, keepdims=True)
    found = np.zeros((len(frames), _LONGEST_LAG + 2))
    for lag in range(_SHORTEST_LAG - 1, _LONGEST_LAG + 2):
        first = (SPAN - _WINDOW - lag) // 2
        left = frames[:, first : first + _WINDOW]
        right = frames[:, first + lag : first + lag + _WINDOW]
        found[:, lag] = (left * right).sum(1) / np.sqrt((left**2).sum(1) * (right**2).sum(1) + 1e-18)
    return found


@njit(cache=True, nogil=True, fastmath=True)
def correlations(samples: np.ndarray) -> np.ndarray:
    """Return frames x lags: how alike two stretches are that lie a lag apart, around the frame's middle."""
    count = max(0, (len(samples) - SPAN) // HOP + 1)
    found = np.zeros((count, _LONGEST_LAG + 2), np.float32)
    frame = np.empty(SPAN, np.float32)
    power_before = np.zeros(SPAN + 1)
    for number in range(count):
        source = samples[number * HOP : number * HOP + SPAN]
        mean = source.mean()
        for at in range(SPAN):
            frame[at] = source[at] - mean
            power_before[at + 1] = power_before[at] + frame[at] * frame[at]
        for lag in range(_SHORTEST_LAG - 1, _LONGEST_LAG + 2):
            first = (SPAN - _WINDOW - lag) // 2
            left = frame[first:]
            right = frame[first + lag :]
            product = np.float32(0)
            for at in range(_WINDOW):
                product += left[at] * right[at]
            left_power = power_before[first + _WINDOW] - power_before[first]
            right_power = power_before[first + lag + _WINDOW] - power_before[first + lag]
            found[number, lag] = product / np.sqrt(left_power * right_power + 1e-18)
    return found


@njit(cache=True, nogil=True)
def _find_peaks(alike: np.ndarray, octave: np.ndarray, merit: np.ndarray) -> float:
    """Fill in the `octave` and `merit` of one frame's voiced states, and return the height of its highest peak."""
    highest = 0.0
    for lag in range(_SHORTEST_LAG, _LONGEST_LAG + 1):
        if alike[lag] > _LOWEST_PEAK and alike[lag] > alike[lag - 1] and alike[lag] >= alike[lag + 1]:
            slope = (alike[lag + 1] - alike[lag - 1]) / 2
            shift = slope / (2 * alike[lag] - alike[lag - 1] - alike[lag + 1])  # to the top of a parabola
            height = min(1.0, alike[lag] + slope * shift / 2)
            highest = max(highest, height)
            own_octave = np.log2(RATE / (lag + shift))
            own_merit = height + _MERIT_PER_OCTAVE * (own_octave - 7)
            worst = 1 + np.argmin(merit[1:])
            if own_merit > merit[worst]:
                octave[worst] = own_octave
                merit[worst] = own_merit
    return highest


@njit(cache=True, nogil=True)
def best_path(alike: np.ndarray, quietness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's F0 in hertz, or 0, and its best correlation. `quietness` adds to the merit of no voice."""
    count = len(alike)
    octave = np.zeros((count, _STATES))
    merit = np.full((count, _STATES), -1e9)
    periodicity = np.zeros(count, np.float32)
    came_from = np.zeros((count, _STATES), np.int8)
    total = np.zeros(_STATES)
    for frame in range(count):
        merit[frame, _UNVOICED] = _UNVOICED_MERIT + quietness[frame]
        periodicity[frame] = _find_peaks(alike[frame], octave[frame], merit[frame])
        total_before = total.copy()
        for state in range(_STATES):
            total[state] = -np.inf
            for earlier in range(_STATES):
                if state == _UNVOICED or earlier == _UNVOICED:
                    cost = _SWITCH_COST * (state != earlier)
                else:
                    cost = _JUMP_COST * abs(octave[frame, state] - octave[frame - 1, earlier]) if frame else 0.0
                reached = total_before[earlier] - cost + merit[frame, state]
                if reached > total[state]:
                    total[state] = reached
                    came_from[frame, state] = earlier
    hertz = np.zeros(count, np.float32)
    state = int(total.argmax())
    for frame in range(count - 1, -1, -1):
        hertz[frame] = 0 if state == _UNVOICED else 2 ** octave[frame, state]
        state = int(came_from[frame, state])
    return hertz, periodicity

"""Turns windows of mined tokens into a padded PZERO batch, with one mask or several in each window.

Window w has `tokens[token_bounds[w]:token_bounds[w + 1]]`, and likewise its mentions. Those are rows of the
`shard_format`, in order, with positions that count from the window's start.
"""

from itertools import pairwise

import numpy as np
from numba import njit

from zarengine.mine.shard_format import END, ENTITY, MASKABLE, START


@njit(nogil=True, cache=True)
def choose_masks(mentions: np.ndarray, bounds: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return which `wanted` mentions may be masked together: never an entity's first in its window, which stays."""
    chosen = np.zeros(len(mentions), np.bool_)
    for window in range(len(bounds) - 1):
        for mention in range(bounds[window], bounds[window + 1]):
            if wanted[mention] and mentions[mention, MASKABLE]:
                for earlier in range(mention - 1, bounds[window] - 1, -1):
                    if mentions[earlier, ENTITY] == mentions[mention, ENTITY]:
                        chosen[mention] = True
                        break
    return chosen


@njit(nogil=True, cache=True)
def assemble(
    tokens: np.ndarray,
    token_bounds: np.ndarray,
    mentions: np.ndarray,
    mention_bounds: np.ndarray,
    masked: np.ndarray,
    specials: tuple[int, int, int],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the padded tokens, their lengths, the masks as rows (window, position) and targets as (mask, position).

    `specials` are the start, mask and padding ids. A mask's targets are the last tokens of its entity's mentions
    that are not masked.
    """
    start_id, mask_id, padding_id = specials
    windows = len(token_bounds) - 1
    longest = most_targets = 0
    for window in range(windows):
        first, last = mention_bounds[window], mention_bounds[window + 1]
        longest = max(longest, token_bounds[window + 1] - token_bounds[window])
        most_targets += masked[first:last].sum() * (last - first)
    batch = np.empty((windows, longest + 1), np.int64)
    lengths = np.empty(windows, np.int64)
    masks = np.empty((masked.sum(), 2), np.int64)
    targets = np.empty((most_targets, 2), np.int64)
    position = np.empty(len(mentions), np.int64)  # of each mention's mask or last token, in its row

    mask = target = 0
    for window in range(windows):
        first, last = mention_bounds[window], mention_bounds[window + 1]
        source = tokens[token_bounds[window] : token_bounds[window + 1]]
        row = batch[window]
        row[0] = start_id
        read = 0
        written = 1
        for mention in range(first, last):
            if masked[mention]:
                written = _copy(source, read, mentions[mention, START], row, written)
                row[written] = mask_id
                position[mention] = written
                read = mentions[mention, END]
                written += 1
            else:
                position[mention] = written + mentions[mention, END] - 1 - read
        written = _copy(source, read, len(source), row, written)
        lengths[window] = written
        row[written:] = padding_id

        for mention in range(first, last):
            if masked[mention]:
                masks[mask, 0], masks[mask, 1] = window, position[mention]
                for other in range(first, last):
                    if not masked[other] and mentions[other, ENTITY] == mentions[mention, ENTITY]:
                        targets[target, 0], targets[target, 1] = mask, position[other]
                        target += 1
                mask += 1
    return batch[:, : lengths.max() if windows else 0], lengths, masks, targets[:target]


@njit(nogil=True, cache=True)
def _copy(source: np.ndarray, start: int, end: int, row: np.ndarray, written: int) -> int:
    """Put `source[start:end]` after the `written` tokens of a row, and return how many it then has."""
    if not 0 <= start <= end <= len(source) or written + end - start > len(row):
        raise IndexError("a mention lies outside its window")
    for at in range(end - start):
        row[written + at] = source[start + at]
    return written + end - start


def choose_masks_reference(mentions: np.ndarray, bounds: np.ndarray, wanted: np.ndarray) -> list[bool]:
    """Do the same as `choose_masks`, plainly."""
    return [
        bool(wanted[at] and mentions[at, MASKABLE] and mentions[at, ENTITY] in mentions[first:at, ENTITY])
        for first, last in pairwise(bounds)
        for at in range(first, last)
    ]


def assemble_reference(
    tokens: list[int], mentions: list[list[int]], masked: list[bool], specials: tuple[int, int, int]
) -> tuple[list[int], list[tuple[int, list[int]]]]:
    """Return one window's tokens, and each mask's position with its targets', plainly."""
    start_id, mask_id, _ = specials
    hidden = [mention for mention, is_masked in zip(mentions, masked, strict=True) if is_masked]
    shown = [mention for mention, is_masked in zip(mentions, masked, strict=True) if not is_masked]
    starts = {mention[START] for mention in hidden}
    kept = [at for at in range(len(tokens)) if not any(mention[START] < at < mention[END] for mention in hidden)]
    row = [start_id, *(mask_id if at in starts else tokens[at] for at in kept)]
    answers = []
    for mask in hidden:
        targets = [1 + kept.index(mention[END] - 1) for mention in shown if mention[ENTITY] == mask[ENTITY]]
        answers.append((1 + kept.index(mask[START]), targets))
    return row, answers

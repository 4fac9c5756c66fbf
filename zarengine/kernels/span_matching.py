"""Which spans of a text have the same characters. Spans are hashed and then compared, so a collision is harmless."""

import numpy as np

from zarengine.kernels import _spans


def match_spans(
    codes: np.ndarray, start: np.ndarray, end: np.ndarray, hash_bits: int = 64
) -> tuple[np.ndarray, np.ndarray]:
    """Return, per span, the first span with the same characters, and the last such span before it or -1.

    Tests lower `hash_bits` to make hashes collide.
    """
    if len(start) != len(end) or ((start < 0) | (start > end) | (end > len(codes))).any():
        raise IndexError("a span lies outside the text")
    return _spans.match_spans(codes, start, end, 2**hash_bits - 1)


def match_spans_reference(text: str, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do the same as `match_spans`, plainly."""
    seen: dict[str, list[int]] = {}
    first, previous = [], []
    for span, (low, high) in enumerate(zip(start.tolist(), end.tolist(), strict=True)):
        earlier = seen.setdefault(text[low:high], [])
        previous.append(earlier[-1] if earlier else -1)
        earlier.append(span)
        first.append(earlier[0])
    return np.array(first), np.array(previous)

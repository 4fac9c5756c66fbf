"""What a language's rules propose to write into a text. Offsets are into the original."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Omission(NamedTuple):
    """A participant that a sentence leaves out, to be written before an `offset`."""

    offset: int
    words: str
    particle: str
    case: str
    predicate: int
    """The number of the predicate that it is for."""
    argument: Mapping[str, Any]


class Naming(NamedTuple):
    """A name for the pronoun at `start:end`."""

    start: int
    end: int
    name: str
    score: float | None
    fits_beside: bool
    """Whether to write it beside the pronoun: its sentence does not have it yet, and no word goes on there."""
    replacement: str | None
    """What can take the place of `start:replaced_end`, or None if no words would be grammatical there."""
    replaced_end: int

"""Mined shards: Arrow files with a row per document, which hold its tokens once and its instances as indexes.

All positions and indexes count from the start of their document.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

FORMAT_VERSION = 1

# The columns of `mentions`, which has a row for each noun phrase that recurs nearby: the range of its tokens, the first
# mention with the same characters, and whether a mask would hide this phrase and nothing else.
START, END, ENTITY, MASKABLE = range(4)
MENTION_COLUMNS = 4
MENTION_TOKENS = slice(START, END + 1)

# The columns of `instances`: the range of the window's tokens, the range of its mentions, and the mention to mask,
# which is -1 for Cloze.
WINDOW_START, WINDOW_END, FIRST_MENTION, END_MENTION, MASKED = range(5)
WINDOW_TOKENS = slice(WINDOW_START, WINDOW_END + 1)
WINDOW_MENTIONS = slice(FIRST_MENTION, MASKED + 1)

EXCLUDED = ("もの", "こと", "ため", "何", "誰")


@dataclass(frozen=True)
class MineOptions:
    """How to mine. The defaults are the paper's."""

    task: str = "pzero"
    encoder: str = "ja"
    """A Hugging Face encoder, or one of our models, whose tokenizer is used."""
    window: int = 4
    """Sentences."""
    max_length: int = 512
    """Tokens of an instance, the start token and the separators included. Longer windows lose their beginning."""
    excluded: tuple[str, ...] = EXCLUDED
    """Phrases that are never masked and are never targets."""
    cap: int | None = None
    """The most instances of one window: its first ones."""
    language: str | None = None


def excluded_words(words: str | Iterable[str]) -> tuple[str, ...]:
    """Return the noun phrases to leave out, from a list of them or from one string with commas of any width."""
    return tuple(re.findall(r"[^,、，\s]+", words) if isinstance(words, str) else words)

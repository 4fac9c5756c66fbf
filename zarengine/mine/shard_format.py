"""Mined shards: Arrow files with a row per document, which hold its tokens once and its instances as indexes.

All positions and indexes count from the start of their document.
"""

from dataclasses import dataclass

FORMAT_VERSION = 1
# A row of `mentions` is a noun phrase whose surface recurs nearby: see zarengine.mine.assembly. A row of `instances`
# is its window's start and end, the range of the mentions in that window, and the mention to mask (-1 for Cloze).
WINDOW_START, WINDOW_END, FIRST_MENTION, END_MENTION, MASKED = range(5)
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
    cap: int | None = None
    """The most instances of one window: its first ones."""
    language: str | None = None

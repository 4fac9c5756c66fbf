"""MASKING (Konno et al., COLING 2020): some words of a labelled example are hidden, chosen by part of speech."""

from collections.abc import Sequence

import numpy as np

from zarengine.japanese.masking_kernel import choose_tokens
from zarengine.schema.errors import ZarError
from zarengine.text import tags

PARTS_OF_SPEECH = {
    "noun": ("名詞",),
    "pronoun": ("代名詞",),
    "verb": ("動詞",),
    "adjective": ("形容詞", "形状詞"),
    "adverb": ("副詞",),
    "adnominal": ("連体詞",),
    "conjunction": ("接続詞",),
    "interjection": ("感動詞",),
    "particle": ("助詞",),
    "auxiliary": ("助動詞",),
    "prefix": ("接頭辞",),
    "suffix": ("接尾辞",),
    "symbol": ("記号", "補助記号", "空白"),
}


def select_pos(names: str | Sequence[str]) -> np.ndarray:
    """Return, by part-of-speech id, what `all`, `all-but-verb`, `noun,verb` or a list of such names selects."""
    selected = np.zeros(tags.POS_COUNT, bool)
    for name in names.split(",") if isinstance(names, str) else names:
        name = name.strip()
        part = name.removeprefix("all-but-")
        prefixes = PARTS_OF_SPEECH.get(part, ("",) if name == "all" else (part,) if part else ())
        if not (contexts := tags.pos(*prefixes)).any():
            known = ", ".join(PARTS_OF_SPEECH)
            raise ZarError(f"Unknown part of speech {name!r}. Use all, all-but-NAME, a UniDic tag, or: {known}.")
        selected[tags.POS[contexts == (part == name)]] = True
    return selected


def mask_batch(
    tokens: np.ndarray, words: np.ndarray, allowed: np.ndarray, protected: np.ndarray, rate: float, mask: int, seed: int
) -> np.ndarray:
    """Hide tokens of a padded batch in place, and return which. See zarengine.japanese.masking_kernel."""
    hidden = choose_tokens(words, allowed, protected, tokens.shape[1], rate, seed)
    np.putmask(tokens, hidden, mask)
    return hidden

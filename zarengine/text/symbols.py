"""Emoji, faces, laughter and bullets, reduced to three symbols that MeCab and the sentence rules know.

MeCab takes a symbol that it does not know for a noun, and ② for a number. Only the analysis sees the replacements: the
encoder and the results keep the text as it was written.
"""

import re

import numpy as np

from zarengine.text.folding import SPACE, decode

FEELING = "♪"
"""Stands for what writers put in place of a full stop: 😊, ❤, (笑), (^^) or w."""
PICTURE = "☆"
"""Stands for any other picture, which may also illustrate a noun or lie inside a name: ケーキ🍰, らき☆すた."""
BULLET = "◆"
"""Stands for arrows, shapes, circled numbers and the like."""

_KEYCAP = 0x20E3  # makes 1️⃣ of the digit before it
# Ranges of characters, of which later ones win. Units and abbreviations such as ℃, ㎏ and ㈱ are words, and in none.
_REPLACEMENTS = (
    (BULLET, "¦-© ¬-¯ ´ ¶-¸ ÷ \u02c2-\u02df ‖-‗ †-․ ‧ ‸-⁞ \u20d0-\u20f0 ℗ ℠ ™ ℹ"),  # typographers' marks
    (BULLET, "\u2190-\u2bff \u2e00-\u2e7f"),  # arrows, mathematics, circled numbers, lines and shapes
    (BULLET, "〄 〒-〓 〠 〶 〽 ㈀-㈩ ㉈-㊿ ㋐-㋾ \ufe30-\ufe6b \uffe8-\uffee"),  # those of East Asian fonts
    (PICTURE, "⌚-⌛ ⏩-⏺ \u2600-\u2775 ⭐ ㊗ ㊙ \U0001f000-\U0001faff"),
    (BULLET, "☐-☒ ♀-♂ ✅ ✓-✘ \U0001f100-\U0001f1e5"),
    (FEELING, "☹-☻ ♡ ♥ ♩-♬ ✊-✌ ✨ ❣-❥ 🎉 🎵-🎶 👊-👏 💓-💟 💢 💤-💦 💪 🔥 😀-🙏 🤍-🤯 🥰-🥺 🧐 🧡 🩵-🩷 🫠-🫨 🫶"),
    ("!", "‼ ⁉ ❕ ❗"),
    ("?", "⁇-⁈ ❓-❔"),
    ("…", "‥ ⋯"),
    ("〜", "〰"),
    ("‐", "‑-‒"),
    ("”", "„-‟ 〞-〟"),
    ("“", "〝"),
    ("《", "≪"),
    ("》", "≫"),
)

_EMOTIONS = "[笑泣汗涙怒爆喜嬉驚照恥謎焦悲哀呆]|[苦爆失微]?笑い?|[号感]泣|[冷滝大]汗|わら|w+"
_IN_A_FACE = r"[^\w()\n]|[_oOTvwpqωДдεノロヮー艸皿益ºᴗ]"
_EYES_OR_MOUTH = rf"[\^;_ωДд<゜°]|[・*'`{BULLET}]{BULLET}[^)]|T.T"
_FACE = rf"(?=[^()\n]{{0,12}}?(?:{_EYES_OR_MOUTH}))(?:{_IN_A_FACE}){{2,14}}"
# Feelings and ellipses that are spelt with other characters.
# Each branch opens with a plain character, which lets the search skip all others quickly.
_SPELT_SYMBOL = re.compile(
    rf"\((?:{_EMOTIONS})\)"
    rf"|\((?P<face>{_FACE})\)(?:[/ノゞ;♪☆]|-☆|[mvb](?![A-Za-z]))*"
    r"|\^_*\^[;/]*"
    r"|>_<|:(?<![!-~]:)-?\)"
    r"|・(?P<dots>・+)|、(?P<commas>、+)"
    r"|orz(?<![!-~]orz)(?![A-Za-z])"
    # w and 笑 are laughter after Japanese, unless they are a variable or part of a word.
    r"|w(?<=[^\n \"-(*->@-~]w)(?:w+|(?![をがはのにと=(,、]))(?![A-Za-z0-9/:_-]|\.[A-Za-z0-9])"
    r"|笑(?<=[たすねよわるいんー!?。]笑)笑*(?![わいうえおっみんむひふへをがはのにと、顔声話点止納気劇殺覧窪福])"
)
_LEFT_ARMS = "\\ヽmv"


def _build_table() -> np.ndarray:
    """Return what each character of Unicode's first two planes is reduced to."""
    table = np.arange(0x20000, dtype=np.uint32)
    for replacement, ranges in _REPLACEMENTS:
        for found in ranges.split():
            table[ord(found[0]) : ord(found[-1]) + 1] = ord(replacement)
    return table


_TABLE = _build_table()


def reduce_symbols(codes: np.ndarray) -> np.ndarray:
    """Return a copy of folded text, of the same length, in which symbols are `FEELING`, `PICTURE` or `BULLET`."""
    reduced = np.where(codes < len(_TABLE), _TABLE.take(codes, mode="clip"), codes)
    before_keycap = np.flatnonzero(codes[1:] == _KEYCAP)
    reduced[before_keycap[codes[before_keycap] > ord(" ")]] = ord(BULLET)
    text = decode(reduced)
    for match in _SPELT_SYMBOL.finditer(text):
        start, end = match.span()
        if match["face"] and start > 0 and text[start - 1] in _LEFT_ARMS:
            start -= 1
        span = reduced[start:end]
        span[span != SPACE] = ord("…" if match["dots"] or match["commas"] else FEELING)
    return reduced

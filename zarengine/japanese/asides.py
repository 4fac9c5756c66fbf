"""Readings and dates in brackets, which the model does not read, so that they cannot part a topic from its predicate.

In 雪舟（せっしゅう、1420年 - 1506年）は, the model sees 雪舟は. The gold corpora leave such brackets out too.
"""

import re

HIDDEN = "\u200b"
"""What stands for each hidden character. Folding drops it, and all offsets stay those of the original."""

_INNER = r"[^（）()\n。]"
_BRACKETED = re.compile(rf"[ 　]?[（(]((?:{_INNER}|[（(]{_INNER}{{0,60}}+[）)]){{1,160}}+)[）)](?=[^\s（(])")
_READING = re.compile(r"[ぁ-ゖー][ぁ-ゖー ・　/／、]+")
_OPENS_WITH_READING = re.compile(r"[ぁ-ゖァ-ヺー ・　]{3,}[、,，]")
_DATE = re.compile(r"\d年|年不詳|^\d{3,4}\??\s?[-–〜～]")
_SAYS_SOMETHING = re.compile(r"[一-鿿][をが]|[一-鿿][ぁ-ゖ]*[たるだ]$")
_KANJI = re.compile("[一-鿿々]")
_AFTER_A_PHRASE = "はがもをのにとでへかま、，,､"


def hide_asides(text: str) -> str:
    """Return a text of the same length, with its readings and dates in brackets hidden."""
    return _BRACKETED.sub(_hidden_if_aside, text)


def _hidden_if_aside(match: re.Match[str]) -> str:
    content = match[1]
    before = match.string[match.start() - 1 : match.start()]
    after = match.string[match.end()]
    is_reading = _KANJI.match(before) and _READING.fullmatch(content)
    explains = (_OPENS_WITH_READING.match(content) or _DATE.search(content)) and not _SAYS_SOMETHING.search(content)
    if is_reading or (explains and before.isalnum() and after in _AFTER_A_PHRASE):
        return HIDDEN * len(match[0])
    return match[0]

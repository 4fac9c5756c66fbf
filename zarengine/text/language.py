"""Which language a record is in."""

import re

from zarengine.schema.records import loosely

_ALIASES = {"jpn": "ja", "jp": "ja", "japanese": "ja", "日本語": "ja", "eng": "en", "english": "en", "英語": "en"}
_JAPANESE = re.compile("[ぁ-ゖァ-ヺ々〆ｦ-ｯｱ-ﾝ㐀-䶿一-鿿\u2f00-\u2fd5\uf900-\ufad9\U00020000-\U0003ffff]")
_KANA = re.compile("[ぁ-ゖァ-ヺ]")
_LETTER = re.compile(r"[^\W\d_]")
_LATIN = re.compile("[A-Za-zＡ-Ｚａ-ｚ]")
_PROSE = re.compile(r"[^\W\d_][\s,.!?]{1,3}[^\W\d_]")
_SENTENCE = re.compile("[ぁ-ゖァ-ヺ一-鿿][。．]|[一-鿿][がをはに]")
_STRAY = 100  # Latin letters for each kana or kanji
_SAMPLE = 5000  # characters


def language_code(name: str | None) -> str | None:
    """Return the two-letter code for a tag such as `jpn` or `ja-JP`, and None for one that says nothing."""
    if not name:
        return None
    code = re.split("[-_.]", loosely(name))[0]
    return None if code in ("", "und") else _ALIASES.get(code, code)


def _has_japanese(text: str) -> bool:
    """Any kana or kanji counts, but for a name or two in a long Latin text with no Japanese sentence."""
    if _SENTENCE.search(text):
        return True
    count = len(_JAPANESE.findall(text))
    return count > 0 and (len(text) <= _STRAY * count or len(_LATIN.findall(text)) <= _STRAY * count)


def language_of(text: str, assumed: str | None) -> str:
    """Return the language of a text that states none: that of a model which the user named, else its script's.

    Naming a Japanese model covers "OK" or a URL, but not running text in another script; naming any other model does
    not cover text that is mostly Japanese.
    """
    if assumed not in (None, "ja"):
        return "ja" if _share(_JAPANESE, text) > 0.5 and assumed != "zh" else str(assumed)
    if _has_japanese(text) or not (_PROSE if assumed else _LETTER).search(text):
        return "ja"
    return "en" if _share(_LATIN, text) >= 0.5 else "und"


def contradicts(text: str, stated: str, is_heard: bool) -> bool:
    """Say whether a text's script shows that it is not in its stated language, as when WhisperX calls Japanese `en`.

    Written text that is said to be Japanese is taken as such in any script. A recogniser's word counts for less.
    """
    if stated == "ja":
        return is_heard and language_of(text, "ja") == "en"
    return _KANA.search(text, 0, _SAMPLE) is not None and _share(_JAPANESE, text) > 0.5


def _share(script: re.Pattern[str], text: str) -> float:
    """Return the share of a text's first letters that are in a script. With no letters, that is a half."""
    letters = len(_LETTER.findall(text[:_SAMPLE]))
    return len(script.findall(text[:_SAMPLE])) / letters if letters else 0.5


def word_separator(language: str | None) -> str:
    """Return what a language writes between words."""
    return "" if language in ("ja", "zh", "th") else " "

"""The prose of a text in Aozora Bunko's notation, without its ruby (readings), its notes and its legend."""

import re

from zarengine.text.markup.prose import MarkedProse

_KANJI = r"[一-鿿㐀-䶿々〆〇ヶ仝\uf900-\ufad9\U00020000-\U0003ffff]"
_NOTE = r"［＃(?:[^［］\n]|［[^［］\n]*+］){1,500}+］"
# Ruby is for what follows ｜, or else for the kanji or Latin letters before it. ※ is a kanji that a note spells.
_BASE = rf"｜[^｜《》\n]{{1,100}}+|(?:{_KANJI}|※{_NOTE}){{1,20}}+|[A-Za-zＡ-Ｚａ-ｚ]{{1,40}}+"
_MARKS = re.compile(
    rf"(?P<base>{_BASE})《[^《》\n]{{1,100}}+》"
    rf"|(?P<note>{_NOTE})"
    r"|^-{20,}\r?\n【テキスト中に現れる記号について】(?s:.{0,5000}?)^-{20,}"
    r"|^底本：(?s:.*)",
    re.MULTILINE,
)


def read_aozora(source: str) -> MarkedProse:
    """Return the prose of a text from Aozora Bunko."""
    prose = MarkedProse(source)
    done = 0
    for mark in _MARKS.finditer(source):
        prose.show(done, mark.start())
        prose.seal(mark.start() + 1, mark.end())
        done = mark.end()
        if mark["base"]:
            _show_base(prose, mark)
        elif mark["note"]:
            prose.enclose(mark.start(), mark.start(), mark.start(), mark.end())
    prose.show(done, len(source))
    return prose


def _show_base(prose: MarkedProse, ruby: re.Match[str]) -> None:
    """Show the characters that ruby is for, without any notes among them."""
    start = ruby.start() + ruby["base"].startswith("｜")
    end = ruby.end("base")
    done = start
    for note in re.compile(_NOTE).finditer(prose.source, start, end):
        prose.show(done, note.start())
        done = note.end()
    prose.show(done, end)
    prose.enclose(ruby.start(), start, end, ruby.end())

"""Speakers' names in the text of a transcript: `Dana: …`, `（佐藤）…`, or a heading such as Otter's `Dana  0:01`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from zarengine.corpus.transcripts import JAPANESE, Unit, has_stop, unspaced
from zarengine.schema.speech import to_seconds

_TIME = r"\d{1,2}(?::\d\d){1,2}(?:[.,]\d{1,3})?"
_NAME = r"[^\s:：。、!?！？「」\"“<>\[\]（(【][^:：。、!?！？「」\"“<>\[\]]{0,59}?"
_BRACKETED = r"[^()（）\[\]【】:：。、!?！？]{1,40}"
_LABELS = [
    re.compile(rf"(?:[-–]|>>)?\s*(?:[\[(]?(?P<time>{_TIME})[\])]?\s+)?{label}\s*")
    for label in (
        rf"\[(?P<name>{_BRACKETED})\](?::\s|：|:$)",
        rf"(?P<name>{_NAME}) ?(?:[\[(（](?P<time_after>{_TIME})[\])）])?(?:：|:(?=$|\s|[{JAPANESE}]))",
        rf"[\[(（【](?P<name>{_BRACKETED})[\])）】](?P<bare>)",
    )
]
_MARK = re.compile(r"[:：\])）】]")
"""What every label has, and most lines lack."""
_HEADING = re.compile(rf"(?:(?P<name>{_NAME})\s{{1,8}})?[\[(]?(?P<time>{_TIME})[\])]?:?")
_NOTICE = re.compile(
    r"(?:(?:pro )?tip|hint|warning|caution|danger|note|notice|important|remember|reminder|attention|error|info|debug"
    r"|example|step|chapter|part|section|lesson|rule|figure|table|update|edit|source|summary|abstract|title|subject"
    r"|from|to|cc|re|ps|p\.s\.|date|time|place|location|agenda|attendees|topic|name|address|phone|email|price|total"
    r"|status|result|reason|problem|solution|goal|background|conclusion|description|keyword|pro|con|todo|action item"
    r"|breaking|fun fact|first|second|third|next|finally|day|week|music|applause|laughter|silence|inaudible"
    r"|注|注意|注意点|注意事項|注釈|警告|重要|例|補足|参考|出典|ヒント|ポイント|メモ|備考|速報|手順|件名|宛先|日時|日付|時間"
    r"|場所|会場|住所|電話|氏名|名前|価格|料金|材料|議題|出席者|参加者|目的|概要|理由|原因|対策|結果|結論|内容|第\d+[章話回]"
    r"|.*(?:音|音楽|笑|笑い|泣|泣き声|鳴き声|歓声|拍手|ため息|悲鳴|チャイム|ノック)|株|有|[月火水木金土日])s?[\s\d]*|[\d\W]+"
)
"""Words that stand before a colon or in brackets and are no one's name."""
_NOT_A_NAME = re.compile(r"^(?:i|we|you|he|she|it|they|this|that|here|there)\b|を|[㐀-鿿][がはでに].|です|ます|した$")
_NAME_PARTICLES = {"van", "von", "de", "der", "da", "la", "bin", "al", "of", "and"}
_MOST_WORDS = 5
_MOST_JAPANESE = 16  # characters in a name
_PREAMBLE = 10  # lines, such as a title, that may come before the first speaker


class Label(NamedTuple):
    """What may be a speaker's name at the start of a line."""

    name: str
    said: str
    """The rest of the line."""
    start: float | None = None
    is_bare: bool = False
    """Whether it stands in brackets with no colon."""


def _label(line: str) -> Label | None:
    """Return the label that a line starts with, going by that line alone."""
    if not _MARK.search(line, 0, 100):
        return None
    for pattern in _LABELS:
        found = pattern.match(line[:100])
        if found:
            parts = found.groupdict()
            name = parts["name"].strip(" *")
            start = to_seconds(parts["time"] or parts.get("time_after"))
            return Label(name, line[found.end() :].strip(), start, "bare" in parts) if _may_be_name(name) else None
    return None


def _may_be_name(name: str) -> bool:
    folded = name.casefold()
    if not name or _NOTICE.fullmatch(folded) or _NOT_A_NAME.search(folded):
        return False
    return len(name.split()) <= _MOST_WORDS and len(re.findall(f"[{JAPANESE}]", name)) <= _MOST_JAPANESE


def _is_capitalised(name: str) -> bool:
    """Say whether each word is written as a name's is, which in a script without case is always."""
    return not any(word[0].islower() and word not in _NAME_PARTICLES for word in name.split())


def _labels(lines: Sequence[str]) -> list[Label | None]:
    """Return each line's label. A name of several words in lower case must come twice to be one."""
    labels = [_label(line) for line in lines]
    counts = Counter(label.name for label in labels if label)

    def is_name(label: Label) -> bool:
        if label.is_bare and label.name.isascii():
            # In English, brackets mostly hold sounds: (laughs), [DOOR CLOSES].
            return _is_capitalised(label.name) and not re.search(r"(?:[A-Z]S|ING|ing|ghs)\b", label.name)
        return _is_capitalised(label.name) or " " not in label.name or counts[label.name] > 1

    return [label if label and is_name(label) else None for label in labels]


def _recurs(labels: Sequence[Label]) -> bool:
    return len({label.name for label in labels}) < len(labels)


def caption_labels(lines: Sequence[str], cues: int) -> list[Label | None]:
    """Return the speaker's label of each line of some subtitles. A colon in one cue of many is only a colon."""
    labels = _labels(lines)
    found = [label for label in labels if label]
    if 2 * len(found) > cues:
        return labels
    # Captions name a speaker only when that changes: in Japanese in brackets, and in English in capitals.
    if _recurs(found):
        return [label if label and _is_capitalised(label.name) else None for label in labels]
    return [label if label and _is_captioners(label) else None for label in labels]


def _is_captioners(label: Label) -> bool:
    return not label.name.isascii() if label.is_bare else label.name.isupper()


def dialogue_turns(text: str) -> list[Unit] | None:
    """Return the turns of a plain text that is a conversation with its speakers' names, and None for any other."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not any(_label(line) or _heading(line) for line in lines[:_PREAMBLE]):
        return None
    labels = [_heading(line) for line in lines]
    if not _is_headed(labels):
        labels = _labels(lines)
        if not _is_dialogue(lines, labels):
            return None
    turns: list[Unit] = []
    for line, label in zip(lines, labels, strict=True):
        if label or not turns:
            speaker = label.name if label else ""
            turns.append({"speaker": speaker or None, "lines": [], "start": label.start if label else None})
        turns[-1]["lines"].append(label.said if label else line)
    texts = unspaced(["\n".join(turn.pop("lines")).strip() for turn in turns])
    return [turn | {"text": said} for turn, said in zip(turns, texts, strict=True) if said] or None


def _heading(line: str) -> Label | None:
    """Return a line that is only a name and a time, or only a time, as Otter, Teams and Rev write above each turn."""
    found = _HEADING.fullmatch(line) if ":" in line else None
    name = (found["name"] or "").strip() if found else ""
    if not found or (name and not (_may_be_name(name) and (_is_capitalised(name) or " " not in name))):
        return None
    return Label(name, "", to_seconds(found["time"]))


def _is_headed(headings: Sequence[Label | None]) -> bool:
    """Say whether headings are a transcript's, and not a timetable's: each has speech under it."""
    places = [at for at, heading in enumerate(headings) if heading]
    with_speech = [at for at in places if at + 1 < len(headings) and not headings[at + 1]]
    return len(places) > 1 and 4 * len(with_speech) > 3 * len(places) and 20 * len(places) > len(headings)


def _is_dialogue(lines: Sequence[str], labels: Sequence[Label | None]) -> bool:
    """Say whether labels are those of a conversation, and not of a form, a glossary or headings in prose."""
    found = [label for label in labels if label]
    speakers = {label.name for label in found}
    if len(found) < 2 or len(speakers) > max(4, len(found) // 2):
        return False
    if not _recurs(found) and any(label.is_bare for label in found) and not all(labels):
        return False
    # Turns may be wrapped or have paragraphs, but only where the same people keep coming back.
    lines_a_turn = 10 if len(speakers) > 1 and len(found) >= 2 * len(speakers) else 2
    if lines_a_turn * len(found) <= len(lines):
        return False
    return 2 * sum(map(_is_speech, (label.said for label in found))) >= len(found)


def _is_speech(said: str) -> bool:
    """Say whether what follows a label reads as speech, and not as a field's value. Nothing may follow on its line."""
    return not said or has_stop(said) or len(said.split()) > 2 or re.search("[ぁ-ゖ]", said) is not None

"""Praat's TextGrid, in its long, short and chronological forms.

To Praat all three are a run of numbers and quoted strings, among which anything else is a comment.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from zarengine.corpus.formats.interface import DocumentReader
from zarengine.corpus.transcripts import SILENCE, Unit, in_turns, unspaced

_TOKEN = re.compile(
    r'"(?P<string>[^"]*+(?:""[^"]*+)*+)"'
    r"|(?<![^\s=])(?P<number>[-+]?[\d.][\d.,]*+(?:[eE][-+]?\d++)?|--undefined--)(?!\S)"
    r"|![^\r\n]*|\[[ \d]{0,12}\]"
)
_WORD_TIER = re.compile(r"(?i)(?:^|[\W_])(?:words?|wrd|ort(?:-mau)?|単語)$|^(?:words?|wrd|単語)[@_ -]")
_TONE_TIER = re.compile(r"(?i)tones?|tobi|todi")
_NOTES_TIER = re.compile(
    r"(?i:(?<![a-z])(?:phon(?:e|eme|etic)?|syll(?:able)?|mora|break|comment|note|misc|translation|gloss|ipa)s?(?![a-z]))"
    r"|\b(?:KAN|MAU|MAS|POS)\b|音素|音節|分節音|モーラ|訳|品詞|注釈|コメント|備考"
)
"""Matches the name of a tier that describes the speech, and is not speech itself."""
_LONGEST_WORD = 2  # seconds


class Interval(NamedTuple):
    """A label and its times, which for a point are the same."""

    start: float
    end: float
    label: str


class Tier(NamedTuple):
    """A row of labels."""

    name: str
    has_points: bool
    intervals: list[Interval]


class TextGridReader(DocumentReader):
    """Reads a file as one record. Its tiers of words, or failing those its tiers of utterances, are its speakers."""

    noun = "transcript"

    def parse(self, text: str) -> list[dict[str, Any]]:
        """Return the one record."""
        tiers = _parse_tiers(text)
        tones = [tone for tier in tiers if _TONE_TIER.fullmatch(tier.name) for tone in tier.intervals if tone.label]
        spoken = [
            _without_silence(tier) for tier in tiers if not tier.has_points and not _TONE_TIER.fullmatch(tier.name)
        ]
        of_words = [tier for tier in spoken if _WORD_TIER.search(tier.name) and tier.intervals]
        chosen = of_words or _speech_tiers([tier for tier in spoken if not _NOTES_TIER.search(tier.name)])
        if not chosen:
            raise ValueError("no interval tier holds words; name one words")
        units: list[Unit] = []
        for tier in chosen:
            speaker = _WORD_TIER.sub("", tier.name).strip(" -_") if of_words or len(chosen) > 1 else None
            for start, end, label in tier.intervals:
                units.append({"text": label, "start": start, "end": end, "speaker": speaker or None})
        if not of_words and not all(map(_may_be_word, units)):
            texts = unspaced([unit["text"] for unit in units])
            turns = [unit | {"text": said} for unit, said in zip(units, texts, strict=True)]
            return [{"turns": sorted(turns, key=lambda turn: turn["start"])}]
        if tones and units and len(chosen) == 1:
            _add_tones(units, tones)
        return [{"words": in_turns(units)}]


def _without_silence(tier: Tier) -> Tier:
    return tier._replace(intervals=[found for found in tier.intervals if not SILENCE.fullmatch(found.label)])


def _may_be_word(unit: Unit) -> bool:
    return " " not in unit["text"] and unit["end"] - unit["start"] < _LONGEST_WORD


def _speech_tiers(tiers: list[Tier]) -> list[Tier]:
    """Return the tiers that are someone's speech. A tier of phones or of a translation shares another's boundaries."""
    kept: list[Tier] = []
    owners: dict[float, int] = {}  # by the start of an interval, which of the kept tiers has it
    for tier in sorted(tiers, key=lambda tier: len(tier.intervals)):
        shared = Counter(owners[found.start] for found in tier.intervals if found.start in owners)
        describes_another = any(
            2 * count > len(kept[owner].intervals) and tier.intervals[-1].end <= kept[owner].intervals[-1].end
            for owner, count in shared.items()
        )
        if tier.intervals and not describes_another:
            owners |= {found.start: len(kept) for found in tier.intervals}
            kept.append(tier)
    order = {id(tier): at for at, tier in enumerate(tiers)}
    return sorted(kept, key=lambda tier: order[id(tier)]) or tiers[:1]


def _add_tones(words: list[Unit], tones: list[Interval]) -> None:
    """In ToBI's notation a star marks an accent, and a final % the end of an intonation phrase."""
    starts = [word["start"] for word in words]
    for word in words:
        word |= {"accent": False, "boundary": False}
    for start, end, label in tones:
        is_boundary = label.endswith("%")
        time = (start + end) / 2 - 0.02 * is_boundary  # a boundary tone stands on its word's edge
        word = words[max(0, bisect_right(starts, time) - 1)]
        word["accent"] |= "*" in label
        word["boundary"] |= is_boundary


class _Tokens:
    """The numbers and strings of a file, to be taken in order."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: Iterator[re.Match[str]] = (found for found in _TOKEN.finditer(text) if found.lastgroup)
        self.following = next(self._tokens, None)

    def _take(self, kind: str) -> str:
        token = self.following
        if token is None:
            raise ValueError("it ends before its last tier does")
        if token.lastgroup != kind:
            line = self._text.count("\n", 0, token.start()) + 1
            raise ValueError(f"line {line} has {token[0][:30]} where a {kind} should be")
        self.following = next(self._tokens, None)
        return token[kind]

    def string(self) -> str:
        return self._take("string").replace('""', '"').strip()

    def number(self) -> float:
        written = self._take("number")
        try:
            return float(written.replace(",", "."))
        except ValueError:
            return -1.0  # which is no time, and so becomes null

    def count(self) -> int:
        return int(min(self.number(), len(self._text)))

    def tier(self) -> Tier:
        """Take a tier's kind, name and times."""
        kind = self.string()
        if kind not in ("IntervalTier", "TextTier"):
            raise ValueError(f"{kind[:30]!r} stands where a tier should start")
        name = self.string()
        self.number()
        self.number()
        return Tier(name, kind == "TextTier", [])

    def add_interval(self, tier: Tier) -> None:
        start = self.number()
        end = start if tier.has_points else self.number()
        tier.intervals.append(Interval(start, end, self.string()))


def _parse_tiers(text: str) -> list[Tier]:
    if text.startswith("ooBinaryFile"):
        raise ValueError("it is binary; in Praat, choose Save as text file")
    if "TextGrid" not in text[:200]:
        raise ValueError("it has no TextGrid header")
    tokens = _Tokens(text)
    while tokens.following and tokens.following.lastgroup == "string":
        tokens.string()
    tokens.number()
    tokens.number()
    count = tokens.count() if tokens.following else 0
    if "chronological" in text[:30]:
        tiers = [tokens.tier() for _ in range(count)]
        while tokens.following:
            number = tokens.count()
            if not 1 <= number <= len(tiers):
                raise ValueError(f"it has no tier {number}")
            tokens.add_interval(tiers[number - 1])
        return tiers
    # The stated numbers of tiers and intervals are often wrong after an edit by hand, so what is there counts.
    tiers = []
    while tokens.following:
        tiers.append(tokens.tier())
        stated = tokens.count()
        while tokens.following and tokens.following.lastgroup == "number":
            tokens.add_interval(tiers[-1])
        if not tokens.following and len(tiers[-1].intervals) < stated:
            raise ValueError("it ends before its last tier does")
    return tiers

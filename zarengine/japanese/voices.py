"""Who speaks each word, as the model is told it: a narrator, someone who is quoted, or a speaker in a dialogue."""

from dataclasses import replace

import numpy as np

from zarengine.text.analysis import Analysis
from zarengine.text.folding import NEWLINE, encode
from zarengine.text.subwords import Subwords
from zarengine.text.tags import pos
from zarengine.text.timeline import Timeline

PERSONS = (None, "I", "we", "you")
THIRD, FIRST, FIRST_PLURAL, SECOND = range(len(PERSONS))
_SINGULAR_WORDS = {
    FIRST: ("私", "わたし", "わたくし", "あたし", "僕", "ぼく", "俺", "おれ", "わし"),
    SECOND: ("あなた", "貴方", "貴女", "あんた", "君", "きみ", "お前", "おまえ"),
}
SINGULAR_PRONOUNS = {word: person for person, words in _SINGULAR_WORDS.items() for word in words}
PLURAL_SUFFIXES = ("たち", "達", "ら", "等", "方", "がた", "ども", "共")
PERSON_WORDS = {
    **SINGULAR_PRONOUNS,
    **{word + suffix: FIRST_PLURAL for word in _SINGULAR_WORDS[FIRST] for suffix in PLURAL_SUFFIXES},
    **{word + suffix: SECOND for word in _SINGULAR_WORDS[SECOND] for suffix in PLURAL_SUFFIXES},
    **dict.fromkeys(("我々", "われわれ", "我ら", "弊社", "当社", "当店", "当館", "我が社"), FIRST_PLURAL),
    **dict.fromkeys(("皆さん", "みなさん", "皆様", "御社", "貴社"), SECOND),
}
"""The phrases by which a speaker means themselves or their addressee."""

_SILENT_FOR = (300, 1000)  # characters of narration without an "I", after which one grows ever less likely
_NARRATOR_SAID_I = len(_SILENT_FOR) + 1
_QUOTED = _NARRATOR_SAID_I + 1  # and one more where the narrator has said "I"
_SPEAKER = _QUOTED + 2
_SPEAKERS_TOLD_APART = 3
VOICE_COUNT = _SPEAKER + _SPEAKERS_TOLD_APART


def in_quotation(analysis: Analysis) -> np.ndarray:
    """Say which words are inside quotation marks. A mark that is never closed holds until its line ends."""
    codes = analysis.folded.codes
    initial = codes[analysis.words.start]
    steps = np.isin(initial, encode("「『“")).astype(np.int32) - np.isin(initial, encode("」』”"))
    line = np.searchsorted(np.flatnonzero(codes == NEWLINE), analysis.words.start)
    # Each line starts far below the last, so the lowest depth so far is its own: where no quotation is open.
    depth = np.cumsum(steps) - line * len(steps)
    return depth > np.minimum.accumulate(np.minimum(depth, depth - steps))


def word_voices(analysis: Analysis, timeline: Timeline) -> np.ndarray:
    """Return a number under VOICE_COUNT for each word."""
    words, document = analysis.words, analysis.word_document
    first_word = np.searchsorted(document, document)
    quoted = in_quotation(analysis)

    says_i = np.zeros(len(quoted), bool)
    for at in np.flatnonzero(pos("代名詞")[words.context] & ~quoted).tolist():
        says_i[at] = PERSON_WORDS.get(analysis.text[words.start[at] : words.end[at]]) in (FIRST, FIRST_PLURAL)
    so_far = np.cumsum(says_i)
    has_said_i = so_far > (so_far - says_i)[first_word]

    silent = np.searchsorted(_SILENT_FOR, words.start - words.start[first_word])
    voices = np.select([quoted, has_said_i], [_QUOTED + has_said_i, _NARRATOR_SAID_I], silent)
    speaker = _speakers(analysis, timeline)
    in_turn = (speaker - speaker[first_word]) % _SPEAKERS_TOLD_APART
    return np.where(speaker >= 0, _SPEAKER + in_turn, voices)


def mark_turns(subwords: Subwords, analysis: Analysis, timeline: Timeline, mark: int) -> Subwords:
    """Put the token `mark` before each sentence whose speaker is another than just before, for the encoder to see."""
    if timeline.is_plain or not len(subwords.first):
        return subwords
    first_words = np.minimum(analysis.words.bounds[:-1], len(subwords.first) - 1)
    speaker = _speakers(analysis, timeline)[first_words]
    opens_turn = (speaker >= 0) & (speaker != np.roll(speaker, 1))
    firsts = analysis.document_sentences[:-1]
    opens_turn[firsts[firsts < len(opens_turn)]] = False
    added = np.cumsum(opens_turn, dtype=np.int32)
    return replace(
        subwords,
        ids=np.insert(subwords.ids, subwords.bounds[:-1][opens_turn], mark),
        bounds=subwords.bounds + np.append(0, added),
        first=subwords.first + added[analysis.word_sentence],
        last=subwords.last + added[analysis.word_sentence],
    )


def _speakers(analysis: Analysis, timeline: Timeline) -> np.ndarray:
    """Return each word's speaker, or -1 where nobody is named."""
    return timeline.speaker[timeline.unit(analysis.folded.source_start[analysis.words.start])]

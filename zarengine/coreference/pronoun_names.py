"""Names for English pronouns: he, she, it, they, and the I and you of speakers who have names."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from zarengine.schema.edits import Naming
from zarengine.schema.restore_options import RestoreOptions
from zarengine.text.markup.prose import Prose, visible

Row = Mapping[str, Any]

_I = {"i", "me", "my", "mine"}
_YOU = {"you", "your", "yours"}
_HE_OR_SHE = {"he", "him", "his", "she", "her", "hers"}
_IT = {"it", "its"}
_THEY = {"they", "them", "their", "theirs"}
_NAMED = _I | _YOU | _HE_OR_SHE | _IT | _THEY
_POSSESSIVE = {"my", "mine", "your", "yours", "his", "hers", "its", "their", "theirs"}
_NO_NAME = re.compile(
    r"\w+sel(?:f|ves)|this|that|these|those|there|here|one|who|which|(?:some|any|every|no)(?:one|body|thing)",
    re.IGNORECASE,
)
_LEANS = re.compile(rf'[(),;:"]|\b(?i:{"|".join(_NAMED)}|we|our|ours|each|every|any|no)\b|\bus\b')
_LABEL = re.compile(
    r"(?:speaker|spk|s|channel|ch|person|unknown)?[\s_-]*(?:\d+|[a-z])?|.*_\d+|\w*\d\d+\w*", re.IGNORECASE
)
"""What a tool calls a speaker whose name it does not know."""
_ARTICLE = re.compile(r"(?:an?|the)\s", re.IGNORECASE)
_DETERMINER = re.compile(r"(?:This|That|These|Those|Some|Many|Most|All|Both|Two|Three)\s")
_SAYS_I = re.compile(r"\b(?:I(?!\.\w|-| mean\b)|[Mm]e|[Mm]y(?! [Gg]o(?:d|sh|odness))|(?<=of )mine|(?<=s )mine)\b")
_GENERIC_YOU = re.compile(r" (?:know|see|guys|all|two|both)\b")
_MOST_WORDS = 6
_LOOKED_BACK = 500  # characters of a sentence
LEAST_CERTAINTY = 0.6
"""The least score of each of the links that lead from a pronoun back to its name."""

_NEXT_WORD = re.compile(r"[’']\w+|\s+[\w’']+")
_AFTER_OBJECT = re.compile(
    r"(?:a|an|the|this|that|these|those|some|his|her|my|your|our|their|and|or|but|if|because|when|while|so|as|than|to|in|on"
    r"|at|by|for|from|of|with|about|into|out|up|down|off|over|away|again|too|now|then|there|here|home|yesterday|today"
    r"|tomorrow|what|how|why|where|who|not|very|is|was|i|you|he|she|it|we|they|go|be|know|\w+ly|after|before|through)"
)
"""Words that no possessive stands before."""
_BEFORE_OBJECT = re.compile(
    r"\b(?:to|for|with|from|about|at|of|by|thank|tell|told|ask|asked|see|give|send|help)\s+$", re.I
)
_SINGULAR_VERBS = {
    "am": "is",
    "are": "is",
    "'m": "is",
    "'re": "is",
    "were": "was",
    "have": "has",
    "'ve": "has",
    "do": "does",
    "aren't": "isn't",
    "weren't": "wasn't",
    "haven't": "hasn't",
    "don't": "doesn't",
    "'ll": "will",
}
_ANY_PERSON = re.compile(
    r"(?:can|could|will|would|shall|should|may|might|must|did|had|was)(?:n?'t|not)?|won't|'d|(?!need|\w*ceed|feed)\w{2,}ed"
    r"|went|said|saw|told|got|made|took|came|thought|knew|left|sent|met|found|gave|wrote|bought|felt|heard"
)
"""Verbs that are the same after I, you, they and a name."""


class _Mention(NamedTuple):
    """A span that stands for someone or something with a name."""

    start: int
    end: int
    name: str
    score: float | None
    is_pronoun: bool


def propose(rows: Sequence[Row], texts: Sequence[Prose], options: RestoreOptions) -> Iterator[list[Naming]]:
    """Yield, for each row, the names for its pronouns."""
    for row, prose in zip(rows, texts, strict=True):
        yield list(_namings(row, prose)) if options.names else []


def _namings(row: Row, prose: Prose) -> Iterator[Naming]:
    text = prose.text
    starts = [0, *(sentence["start"] for sentence in row["sentences"][1:])]
    told: set[tuple[int, str]] = set()  # each sentence's names so far
    is_dialogue = len({sentence["speaker"] for sentence in row["sentences"]}) == 2
    found = list(_speakers(row, text))
    for cluster in row["clusters"]:
        found += _linked(cluster, prose, is_dialogue)
    for start, end, name, score, is_pronoun in sorted(found, key=lambda mention: mention.start):
        sentence_start = starts[bisect_right(starts, start) - 1]
        so_far = text[max(sentence_start, start - _LOOKED_BACK) : start]
        is_repeated = (sentence_start, name) in told or bool(re.search(rf"\b{re.escape(name)}\b", so_far))
        told.add((sentence_start, name))
        # In reported speech, "I" and "you" are other people.
        is_quoted = so_far.count('"') % 2 or so_far.count("“") > so_far.count("”")
        if not is_pronoun or (is_quoted and text[start:end].lower() in _I | _YOU):
            continue
        replacement, replaced_end = _replacement(text, start, end, name)
        if replacement and not any(map(str.isalnum, so_far)):
            replacement = replacement[0].upper() + replacement[1:]
        yield Naming(start, _word_end(text, end), name, score, not is_repeated, replacement, replaced_end)


def _speakers(row: Row, text: str) -> Iterator[_Mention]:
    """Yield each "I" that someone with a name says."""
    for sentence in row["sentences"]:
        name = _speaker_name(sentence["speaker"])
        for word in _SAYS_I.finditer(text, sentence["start"], sentence["end"]) if name else ():
            yield _Mention(word.start(), word.end(), name, None, True)


def _linked(cluster: Row, prose: Prose, is_dialogue: bool) -> Iterator[_Mention]:
    """Yield a cluster's pronouns for which it has a name that is sure, and the mentions that need none.

    Whom "you" means is sure only in a dialogue of two.
    """
    mentions = sorted(cluster["mentions"], key=lambda mention: mention["start"])
    name = _cluster_name(cluster, mentions, prose)
    says_i = (mention["speaker"] for mention in mentions if mention["text"].lower() in _I)
    speaker = cluster["speaker"] or next(says_i, None)
    certainty = float(bool(cluster.get("parts")))  # of the weakest link since the last mention that has the name
    for mention in mentions:
        word = mention["text"].lower()
        is_pronoun = word in _NAMED and mention["text"] != "IT"
        if not is_pronoun and _shares_a_word(word, name):
            certainty = 1.0
            yield _Mention(mention["start"], mention["end"], name, None, False)
            continue
        certainty = min(certainty, 1.0 if mention["score"] is None else mention["score"])
        if word in _YOU:
            is_generic = _GENERIC_YOU.match(prose.text, mention["end"]) or speaker == mention["speaker"]
            own = _speaker_name(speaker) if is_dialogue and not is_generic else ""
        else:
            own = name if is_pronoun and _fits(word, name, certainty) else ""
        if own:
            yield _Mention(mention["start"], mention["end"], own, mention["score"], True)


def _shares_a_word(mention: str, name: str) -> bool:
    own = set(re.findall(r"\w+", name.lower())) - {"the", "of", "and"}
    return not own.isdisjoint(re.findall(r"\w+", mention))


def _cluster_name(cluster: Row, mentions: Sequence[Row], prose: Prose) -> str:
    """Return a cluster's name as it would stand inside a sentence, or nothing if it has no short one."""
    parts = [prose.words(part["start"], part["end"]) for part in cluster.get("parts") or ()]
    if parts:
        return " and ".join(map(_inside_sentence, parts)) if all(map(_is_name, parts)) else ""
    if cluster.get("name"):
        names = [visible(cluster["name"])]
    else:
        names = [prose.words(mention["start"], mention["end"]) for mention in mentions]
    names = [_inside_sentence(name) for name in names if _is_name(name)]
    return next((name for name in names if name.istitle()), names[0] if names else "")


def _is_name(words: str) -> bool:
    """Say whether a mention is short, and tells who is meant without leaning on a pronoun or a quantifier."""
    return 0 < len(words.split()) <= _MOST_WORDS and not _NO_NAME.fullmatch(words) and not _LEANS.search(words)


def _inside_sentence(name: str) -> str:
    """Return "the car" for "A car" or "The car's"."""
    name = re.sub(r"\s?[’']s$|(?<=s)[’']$", "", name)
    article = _ARTICLE.match(name)
    if article:
        return "the " + name[article.end() :]
    return name[0].lower() + name[1:] if _DETERMINER.match(name) else name


def _fits(pronoun: str, name: str, certainty: float) -> bool:
    """Say whether a name is sure enough for a pronoun of the third person, and of its number."""
    if not name or pronoun in _I or certainty < LEAST_CERTAINTY:
        return False
    return pronoun in _THEY or " and " not in name


def _speaker_name(speaker: str | None) -> str:
    return "" if not speaker or _LABEL.fullmatch(speaker) else visible(speaker)


def _word_end(text: str, end: int) -> int:
    """Return the end of the word that a pronoun starts: a name follows the whole of "he's"."""
    following = _NEXT_WORD.match(text, end)
    return following.end() if following and text[end] in "’'" else end


def _replacement(text: str, start: int, end: int, name: str) -> tuple[str | None, int]:
    """Return the words that can replace a pronoun, with any verb that must agree, and the end of what they replace."""
    pronoun = text[start:end].lower()
    found = _NEXT_WORD.match(text, end)
    following = found[0].strip().lower().replace("’", "'") if found else ""
    is_plural = pronoun in _THEY and (" and " in name or bool(re.search(r"[^su]s$|people$|men$|children$", name)))
    if pronoun in _POSSESSIVE or (pronoun == "her" and following and not _AFTER_OBJECT.fullmatch(following)):
        return name + ("'" if is_plural and name.endswith("s") else "'s"), end
    is_object = pronoun == "you" and _BEFORE_OBJECT.search(text, max(start - 10, 0), start)
    if pronoun not in ("i", "you", "they") or is_object or _ANY_PERSON.fullmatch(following):
        return name, end
    if is_plural:
        spelt_out = {"'re": "are", "'ve": "have", "'ll": "will"}.get(following)
        return (f"{name} {spelt_out}", found.end()) if found and spelt_out else (name, end)
    if found and following in _SINGULAR_VERBS:
        return f"{name} {_SINGULAR_VERBS[following]}", found.end()
    return None, end

"""Guesses the head of an English mention from its words alone, as Universal Dependencies would choose it."""

from collections.abc import Sequence

_PREPOSITIONS = (
    "about above across after against among around as at before behind between by during for from in including inside "
    "into like near of on outside over than through to toward towards under with within without"
)
_CONNECTIVES = "and or but that which who whom whose where when why I you he she it we they"
_VERBS = "is are was were am be been has have had do does did will would can could called named known used made"
_ENDS_THE_CORE = frozenset(f"{_PREPOSITIONS} {_CONNECTIVES} {_VERBS} , ( [ : ; – —".split())
_DETERMINERS = frozenset(
    ["the", "a", "an", "this", "that", "these", "those", "my", "your", "his", "her", "our", "their"]
)
_TITLES = frozenset(["Mr", "Mrs", "Ms", "Miss", "Dr", "Doctor", "President", "Sir", "St"])
_CLITICS = frozenset(["'s", "’s"])
_ENDS_A_NAME = frozenset(
    ["University", "College", "School", "Street", "Park", "City", "Island", "River", "States", "Church", "Court"]
)
_STARTS_A_PLACE = frozenset(["New", "North", "South", "East", "West", "United", "Great"])


def guess_head(words: Sequence[str]) -> int:
    """Return the number of the head among a mention's words.

    It is the last word before whatever follows the noun, such as "of Spain" or "who left". In a person's name it is
    the first word.
    """
    core: list[int] = []
    for number, word in enumerate(words):
        has_noun = any(words[earlier].lower() not in _DETERMINERS for earlier in core)
        is_hyphenated = "-" in (*words[number - 1 : number], *words[number + 1 : number + 2])
        if has_noun and not is_hyphenated and (word in _ENDS_THE_CORE):
            break
        if any(map(str.isalnum, word)) and word not in _CLITICS:
            core.append(number)
    if not core:
        return 0
    name = [number for number in core if words[number].rstrip(".") not in _TITLES]
    return name[0] if name and _is_personal_name([words[number] for number in name]) else core[-1]


def _is_personal_name(words: Sequence[str]) -> bool:
    is_capitalised = all(word.istitle() for word in words) and words[0].lower() not in _DETERMINERS
    return is_capitalised and words[0] not in _STARTS_A_PLACE and words[-1] not in _ENDS_A_NAME

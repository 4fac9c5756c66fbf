"""What a mention's own words say of its entity, and when two such descriptions cannot be of one entity."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from zarengine.coreference.lexicon import (
    ANYTHING,
    HE_OR_SHE,
    PLURAL,
    SEVERAL,
    SINGULAR,
    THEY_AS_ONE,
    THING,
    Contrast,
    Lexicon,
)

APOSTROPHES = ("'", "’")
_NAME_JOINERS = ("-", ".", *APOSTROPHES)
_LONGEST_NAME = 4  # words, without titles
_MOST_KEPT = 16  # names or modifiers of a chain, so that a long chain is no slower to compare
_NUMBERED = -1  # the group of contrast in which "room 12" and "room 14" are


class Name(NamedTuple):
    """A proper name's parts, in lower case and without titles."""

    given: str | None
    """The first of several words, or a lone word that is a known given name."""
    family: str | None
    """The last of several words, or any other lone word."""
    is_personal: bool


class Modifier(NamedTuple):
    """A word that tells one entity from others of its kind."""

    contrast: Contrast
    noun: str | None
    """What it modifies. None where that is left unsaid, as in "the second" and "the blue one"."""


class Traits(NamedTuple):
    """What is known of an entity, from one mention or from a whole chain."""

    nature: int = ANYTHING
    """See zarengine.coreference.lexicon."""
    names: frozenset[Name] = frozenset()
    modifiers: frozenset[Modifier] = frozenset()

    def joined(self, other: "Traits") -> "Traits":
        """Return what is known of an entity that both describe."""
        names = self.names | other.names if len(self.names) < _MOST_KEPT else self.names
        modifiers = self.modifiers | other.modifiers if len(self.modifiers) < _MOST_KEPT else self.modifiers
        return Traits(self.nature & other.nature, names, modifiers)

    @property
    def is_person(self) -> bool:
        """Whether the entity can only be one human being."""
        return bool(self.nature & HE_OR_SHE) and not self.nature & (THING | SEVERAL)


def traits_clash(own: Traits, theirs: Traits, lexicon: Lexicon) -> bool:
    """Say whether two entities differ in gender or number, in their names, or by modifiers that contrast."""
    if not own.nature & theirs.nature:
        return True
    if own.names and theirs.names:
        if _is_stranger(own.names, theirs.names) or _is_stranger(theirs.names, own.names):
            return True
        if any(_names_clash(*pair, lexicon) for pair in product(own.names, theirs.names)):
            return True
    return bool(own.modifiers) and any(_modifiers_clash(*pair) for pair in product(own.modifiers, theirs.modifiers))


def _is_stranger(own: frozenset[Name], theirs: frozenset[Name]) -> bool:
    """Say whether an entity is known only by a lone word, which is no part of another entity's personal name."""
    if any(name.given or name.is_personal for name in own) or not any(name.is_personal for name in theirs):
        return False
    known = [part for name in theirs for part in (name.given, name.family) if part]
    return not any(part.startswith(name.family or "") for name in own for part in known)


def _names_clash(own: Name, theirs: Name, lexicon: Lexicon) -> bool:
    """Tell Tom from Anna, Alice Smith from Bob Smith and from Alice Jones, and North Korea from South Korea."""
    are_personal = own.is_personal and theirs.is_personal
    if own.given and theirs.given and not same_given_name(own.given, theirs.given, lexicon):
        is_family_name = own.given == theirs.family or theirs.given == own.family  # "Henry" may be Thierry Henry
        return (are_personal and not is_family_name) or (own.family is not None and own.family == theirs.family)
    return are_personal and None not in (own.family, theirs.family) and own.family != theirs.family


def same_given_name(own: str, theirs: str, lexicon: Lexicon) -> bool:
    """Say whether two given names may be one person's: Bob and Robert, or J. and John."""
    if own in lexicon.full_names and theirs in lexicon.full_names:
        if lexicon.full_names[own] & lexicon.full_names[theirs]:
            return True
        if not lexicon.names[own] & lexicon.names[theirs]:
            return False  # Paul and Paula
    return own.startswith(theirs) or theirs.startswith(own)


def _modifiers_clash(own: Modifier, theirs: Modifier) -> bool:
    is_one_noun = own.noun == theirs.noun or None in (own.noun, theirs.noun)
    return is_one_noun and own.contrast.group == theirs.contrast.group and own.contrast != theirs.contrast


def describe(words: Sequence[str], head: int, lexicon: Lexicon) -> Traits:
    """Return what a mention says of its entity. `words` are as they were written, and `head` is one of them."""
    lowered = [word.lower() for word in words]
    noun = lowered[head]
    if lexicon.is_empty:
        return Traits()
    if noun in lexicon.pronouns and words[head] != "US":
        return Traits(lexicon.pronouns[noun])
    if noun in lexicon.conjunctions:
        joins_people = any(word in lexicon.names or word in lexicon.titles for word in lowered)
        return Traits(PLURAL if joins_people else ANYTHING)
    first = _own_start(lowered, head, lexicon)
    modifiers = _modifiers(lowered, first, head, lexicon)
    if lexicon.conjunctions.intersection(lowered[first:head]):
        return Traits()
    has_determiner = first > 0 or lowered[0] in lexicon.determiners
    is_bare_name = not has_determiner and head == 0 and noun in lexicon.names  # in a text without capitals too
    if words[head][0].isupper() or is_bare_name:
        return _describe_name(words, first, head, lexicon)._replace(modifiers=modifiers)
    return Traits(_noun_nature(lowered, head, lexicon), modifiers=modifiers)


def _own_start(lowered: Sequence[str], head: int, lexicon: Lexicon) -> int:
    """Return where a mention's own words start, after those of an owner such as "the old man's"."""
    for at in range(head - 1, 0, -1):
        ends_owner = lowered[at] == lexicon.possessive_ending and lowered[at - 1] in APOSTROPHES
        ends_plural_owner = lowered[at] in APOSTROPHES and lexicon.plural_ending.search(lowered[at - 1])
        if ends_owner or ends_plural_owner:
            return at + 1
    return 0


def _noun_nature(lowered: Sequence[str], head: int, lexicon: Lexicon) -> int:
    noun = lowered[head]
    if noun in lexicon.nouns:
        nature = lexicon.nouns[noun]
        is_group_of = nature == THING | THEY_AS_ONE and head + 1 < len(lowered)  # "a group of friends"
        return nature | SEVERAL if is_group_of else nature
    if not noun.isalpha() or noun in lexicon.contrasts or noun in lexicon.placeholders or noun in lexicon.determiners:
        return ANYTHING
    return SEVERAL if lexicon.plural_ending.search(noun) else SINGULAR


def _modifiers(lowered: Sequence[str], first: int, head: int, lexicon: Lexicon) -> frozenset[Modifier]:
    noun = lowered[head]
    is_unsaid = noun in lexicon.placeholders or noun in lexicon.contrasts
    contrasts = [contrast for word in lowered[first : head + 1] for contrast in lexicon.contrasts.get(word, ())]
    beside = [*lowered[max(first, head - 1) : head], *lowered[head + 1 : head + 2]]
    contrasts += [Contrast(_NUMBERED, word) for word in beside if word.isdigit() and word not in lexicon.contrasts]
    contrasts += [Contrast(_NUMBERED, word) for word in lowered[head + 1 : head + 2] if word.isdigit()]
    # "The red and white flag" is neither red nor white.
    groups = [contrast.group for contrast in set(contrasts)]
    distinct = (contrast for contrast in contrasts if groups.count(contrast.group) == 1)
    return frozenset(Modifier(contrast, None if is_unsaid else noun) for contrast in distinct)


def name_words(words: Sequence[str], first: int, head: int) -> range:
    """Return the run of capitalised words around a head, with the stops and hyphens between them."""

    def joins(at: int, beyond: int) -> bool:
        if not first <= at < len(words):
            return False
        if words[at] in _NAME_JOINERS:
            return first <= beyond < len(words) and words[beyond][0].isupper()
        return words[at][0].isupper()

    start = end = head
    while joins(start - 1, start - 2):
        start -= 1
    while joins(end + 1, end + 2):
        end += 1
    return range(start, end + 1)


def _describe_name(words: Sequence[str], first: int, head: int, lexicon: Lexicon) -> Traits:
    run = name_words(words, first, head) if words[head][0].isupper() else range(head, head + 1)
    parts = [words[at].lower() for at in run if words[at].isalnum()]
    has_determiner = words[first].lower() in lexicon.determiners
    if has_determiner and run.start == first:
        parts = parts[1:]
    nature = ANYTHING
    has_title = False
    while len(parts) > 1 and parts[0] in lexicon.titles:
        nature &= lexicon.titles[parts.pop(0)]
        has_title = True
    if not parts or not nature:
        return Traits()
    is_thing = has_determiner or len(parts) > _LONGEST_NAME or not lexicon.nouns.get(parts[-1], ANYTHING) & HE_OR_SHE
    is_personal = not is_thing and (has_title or parts[0] in lexicon.names)
    if not is_personal:
        if len(parts) > 1:
            return Traits(names=frozenset([Name(parts[0], parts[-1], False)] if len(parts) == 2 else []))
        is_noun = has_determiner or parts[0] in lexicon.nouns or parts[0] in lexicon.titles
        names = frozenset([] if is_noun or parts[0] in lexicon.determiners else [Name(None, parts[0], False)])
        return Traits(lexicon.nouns.get(parts[0], ANYTHING), names)
    if len(parts) == 1 and has_title:  # "Mrs. Thomas" and "Aunt Jane" alike: either kind of name may follow a title
        name = Name(None, None if parts[0] in lexicon.names else parts[0], True)
        return Traits(nature, frozenset([name]))
    if not has_title or nature & THEY_AS_ONE:
        nature &= lexicon.names.get(parts[0], ANYTHING)
    return Traits(nature, frozenset([Name(parts[0], parts[-1] if len(parts) > 1 else None, True)]))

"""What the coreference rules know of a language's words, from the file lexicons/LANGUAGE.toml.

A language needs no such file. Without one, chains follow the network and who speaks, and nothing else.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

# A *nature* is the set of things that a word may stand for, as bits. Mentions of one entity have a bit in common.
MAN = 1
WOMAN = 2
THING = 4
THEY_AS_ONE = 8
"""One person or body that is called "they": someone, the team."""
SEVERAL = 16
HE_OR_SHE = MAN | WOMAN
SINGULAR = MAN | WOMAN | THING
PLURAL = THEY_AS_ONE | SEVERAL
ANYTHING = SINGULAR | PLURAL

_NATURES = {
    "man": MAN,
    "woman": WOMAN,
    "person": HE_OR_SHE | THEY_AS_ONE,
    "role": HE_OR_SHE | THEY_AS_ONE,
    "thing": THING,
    "group": THING | THEY_AS_ONE,
    "they": PLURAL,
    "we": PLURAL,
    "plural": SEVERAL,
    "either": ANYTHING,
}
_FOLDER = Path(__file__).parent / "lexicons"


class Contrast(NamedTuple):
    """A modifier's place in a set of modifiers that exclude each other, such as the colours."""

    group: int
    value: str


class Lexicon:
    """A language's word lists. All words are in lower case."""

    def __init__(self, table: dict[str, Any]) -> None:
        def words(key: str) -> frozenset[str]:
            return frozenset(table.get(key, "").split())

        self.is_empty = not table
        self.pronouns = _natures(table.get("pronouns", {}))
        """The nature of each pronoun other than "I" and "you", which the model's own options name."""
        self.we = frozenset(table.get("pronouns", {}).get("we", "").split())
        self.nouns = _natures(table.get("nouns", {}))
        self.roles = frozenset(table.get("nouns", {}).get("role", "").split())
        """The nouns that tell people apart, such as their occupations."""
        self.titles = _natures(table.get("titles", {}))
        self.names = _natures(table.get("names", {}))
        """The nature of each given name."""
        self.full_names: dict[str, set[str]] = {}
        """The given names for which each one may stand: "ted" is Edward or Theodore."""
        for variants in " ".join(table.get("names", {}).values()).split():
            full_name = variants.partition("/")[0]
            for name in variants.split("/"):
                self.full_names.setdefault(name, set()).add(full_name)
        self.definite = words("definite")
        self.determiners = words("determiners")
        self.conjunctions = words("conjunctions")
        self.placeholders = words("placeholders")
        """Heads that stand for a noun which was said before, as in "the blue one"."""
        self.relatives = words("relatives")
        self.subject_i = words("subject_i")
        self.salutations = words("salutations")
        """Words that, with a name alone, greet or thank someone."""
        self.greetings = self.salutations | words("openers")
        """All words that may come before the name of someone who is called."""
        self.possessive_ending = table.get("possessive_ending")
        """The word that follows an owner's apostrophe."""
        self.plural_ending = re.compile(table.get("plural_ending", "(?!)"))
        self.introductions = _phrases(table.get("introductions", ""))
        """What speakers say before their own name."""
        self.idioms: dict[str, list[tuple[list[str], list[str]]]] = {}
        """By a pronoun, the words before and after it with which it stands for nothing."""
        for phrase in _phrases(table.get("idioms", "")):
            at = next(at for at, word in enumerate(phrase) if word in self.pronouns)
            self.idioms.setdefault(phrase[at], []).append((phrase[:at], phrase[at + 1 :]))
        self._function_words = self.determiners | self.conjunctions | words("function_words") | set(self.pronouns)
        self.names_that_are_words = words("names_that_are_words")
        """Given names that may have a capital only because they open a sentence, as "Will" does."""
        self.counterparts = _counterparts(table.get("counterparts", ""))
        """For a word with a gender, that of the other gender."""
        self.possessive_counterparts = _counterparts(table.get("possessive_counterparts", ""))
        self.title_counterparts = _counterparts(table.get("title_counterparts", ""))
        self.contrasts: dict[str, list[Contrast]] = {}
        for group, members in enumerate(table.get("contrasts", "").split(",")):
            for variants in members.split():
                for word in variants.split("/"):
                    self.contrasts.setdefault(word, []).append(Contrast(group, variants))

    def is_function_word(self, word: str) -> bool:
        """Say whether a word is one that starts no noun phrase of its own, or is a pronoun or a determiner."""
        return word in self._function_words


def _counterparts(text: str) -> dict[str, str]:
    """Read pairs like `king/queen`, both ways. A word that is in several pairs takes its first."""
    found: dict[str, str] = {}
    for pair in text.split():
        masculine, feminine = pair.split("/")
        found.setdefault(masculine, feminine)
        found.setdefault(feminine, masculine)
    return found


def _phrases(text: str) -> list[list[str]]:
    return [phrase.split() for phrase in text.split(",") if phrase.strip()]


def _natures(lists: dict[str, str]) -> dict[str, int]:
    return {word: _NATURES[name] for name, words in lists.items() for word in words.replace("/", " ").split()}


@cache
def open_lexicon(language: str) -> Lexicon:
    """Return a language's lexicon, which is empty if it has no file."""
    files = {path.stem: path for path in _FOLDER.glob("*.toml")}
    return Lexicon(tomllib.loads(files[language].read_text("utf-8")) if language in files else {})

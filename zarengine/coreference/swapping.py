"""Other names and genders for a training document, so that the model learns agreement and not stereotypes."""

from dataclasses import replace

import numpy as np

from zarengine.coreference.lexicon import HE_OR_SHE, MAN, WOMAN, Lexicon
from zarengine.schema.chains import ChainDocument, Token

_POSSESSIVE_TAGS = ("PRP$", "DET")


def with_other_people(
    document: ChainDocument, lexicon: Lexicon, swaps_genders: bool, random: np.random.Generator
) -> ChainDocument:
    """Return a document in which everyone has another given name and, if asked, the other gender.

    Each token stays one token, so the labels hold as they are.
    """
    genders = _given_names(document, lexicon)
    unused = {
        gender: random.permutation([name for name, nature in lexicon.names.items() if nature == gender]).tolist()
        for gender in (MAN, WOMAN)
    }
    new_names = {}
    for name, gender in genders.items():
        names = unused[HE_OR_SHE ^ gender if swaps_genders else gender]
        new_names[name] = names.pop().title() if names else name
    in_mention = {at for mention in document.mentions for at in range(mention.first, mention.last + 1)}
    tokens = []
    for at, token in enumerate(document.tokens):
        text = token.text
        opens_sentence = at == 0 or document.tokens[at - 1].sentence != token.sentence
        may_be_a_word = opens_sentence and at not in in_mention and text.lower() in lexicon.names_that_are_words
        if text in new_names and not may_be_a_word:
            text = new_names[text]
        elif swaps_genders:
            text = _other_gender(token, document.tokens[at + 1 : at + 2], lexicon)
        speaker = new_names.get(token.speaker or "", token.speaker)
        tokens.append(token._replace(text=text, speaker=speaker))
    return replace(document, tokens=tokens, source=None)


def _given_names(document: ChainDocument, lexicon: Lexicon) -> dict[str, int]:
    """Return the gender of each given name: by the pronouns in its chain, or else by the lexicon."""
    gender_of_entity = {}
    names: list[tuple[str, list[str]]] = []
    for mention in document.mentions:
        words = [token.text for token in document.tokens[mention.first : mention.last + 1]]
        nature = lexicon.pronouns.get(words[0].lower())
        if len(words) == 1 and nature in (MAN, WOMAN):
            gender_of_entity[mention.entity] = nature
        elif all(word.istitle() for word in words) and not lexicon.is_function_word(words[0].lower()):
            names.append((mention.entity, words))
    later_words = {word for _, words in names for word in words[1:]}
    genders = {}
    for entity, words in names:
        given = words[0].lower()
        is_given_name = words[0] not in later_words and given.isalpha() and given not in lexicon.titles
        if entity in gender_of_entity and is_given_name and given not in lexicon.nouns:
            genders[words[0]] = gender_of_entity[entity]
    for token in document.tokens:
        nature = lexicon.names.get(token.text.lower())
        if token.text.istitle() and nature in (MAN, WOMAN):
            genders.setdefault(token.text, nature)
    return genders


def _other_gender(token: Token, following: list[Token], lexicon: Lexicon) -> str:
    """Return a word's counterpart of the other gender, in the same case, or else the word itself."""
    word = token.text.rstrip(".")
    counterpart = lexicon.counterparts.get(word.lower())
    if word.lower() in lexicon.possessive_counterparts and _is_possessive(token, following, lexicon):
        counterpart = lexicon.possessive_counterparts[word.lower()]
    if word.lower() in lexicon.title_counterparts and word.istitle():
        counterpart = lexicon.title_counterparts[word.lower()]
    if counterpart is None:
        return token.text
    cased = counterpart.upper() if word.isupper() else counterpart.title() if word.istitle() else counterpart
    return cased + token.text[len(word) :]


def _is_possessive(token: Token, following: list[Token], lexicon: Lexicon) -> bool:
    """Tell "her book" from "saw her", by the corpus's tag or else by the next word."""
    if token.tag:
        return token.tag in _POSSESSIVE_TAGS
    return any(after.text.isalnum() and not lexicon.is_function_word(after.text.lower()) for after in following)

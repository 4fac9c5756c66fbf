import re

import pytest

from zarengine.coreference.agreement import describe, traits_clash
from zarengine.coreference.lexicon import open_lexicon


def traits(phrase, language):
    """A star comes before the head."""
    words = re.findall(r"\*?\w+|\S", phrase)
    head = next(at for at, word in enumerate(words) if word.startswith("*"))
    return describe([word.lstrip("*") for word in words], head, open_lexicon(language))


def clash(one, other, language="en"):
    forwards = traits_clash(traits(one, language), traits(other, language), open_lexicon(language))
    assert forwards == traits_clash(traits(other, language), traits(one, language), open_lexicon(language))
    return forwards


@pytest.mark.parametrize(
    "pair",
    [
        "*he / *she",
        "*Anna / *him",
        "*anna / *him",
        "Mrs. *Patel / Mr. *Patel",
        "her *father / *she",
        "*Tom / *they",
        "the *coat / the *coats",
        "the *teacher / *it",
        "*Alice Smith / *Anna Smith",
        "*Paul / *Paula",
        "North *Korea / South *Korea",
        "the red *coat / the blue *one",
        "the first *quarter / the *second",
        "the 2019 *report / the 2020 *report",
        "his *car / her *car",
    ],
)
def test_these_are_two_entities(pair):
    assert clash(*pair.split(" / "))
    assert not clash(*pair.split(" / "), language="xx")


@pytest.mark.parametrize(
    "pair",
    [
        "*Alex / *she",
        "the *nurse / *he",
        "Dr. *Lee / *she",
        "Mrs. *John Smith / *she",
        "*Bob Smith / *Robert Smith",
        "*J. Smith / *John Smith",
        "President *Obama / *Barack Obama",
        "*Smith / *Alice Smith",
        "the *team / *they",
        "the United *States / *it",
        "the *US / *it",
        "the Victoria *Hotel / *it",
        "the *news / *it",
        "the *bus / *it",
        "the red *coat / the warm *coat",
        "the red and white *flag / the red *flag",
        "the old man's *dog / the young *dog",
        "the first *president / the second *son",
    ],
)
def test_these_may_be_one(pair):
    assert not clash(*pair.split(" / "))

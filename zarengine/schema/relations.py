"""The relations that the fused model scores, and the answers that are not words."""

CASES = ("ga", "o", "ni", "ga2")
PARTICLES = dict(zip(CASES, "がをには", strict=True))
# `head` is the syntactic head, which gives an argument its kind; `conjunct` links coordinated nouns.
RELATIONS = (*CASES, "bridging", "coreference", "head", "conjunct")
BRIDGING, COREFERENCE, HEAD, CONJUNCT = range(len(CASES), len(RELATIONS))

KINDS = ("overt", "intra", "inter", "exophora")
OVERT, INTRA, INTER, EXOPHORA = range(len(KINDS))

REFERENTS = ("author", "reader", "someone", "something")
REFERENT_NAMES = (*REFERENTS, "general")
"""NAIST has one `general` referent, which takes the place of `someone`."""
# A query's options are "none", the referents, then the words.
SPECIALS = 1 + len(REFERENTS)
IGNORED = -100
"""The training target that stands for "not labelled", as in torch and transformers."""


def referent_target(referent: str) -> int:
    """Return the negative number that stands for a referent wherever a target is otherwise an index."""
    return REFERENTS.index("someone" if referent == "general" else referent) - len(REFERENTS)

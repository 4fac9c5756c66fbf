"""The bundled English model's chains, from text to results."""

import random
import re
from itertools import product

import pytest

MEN = ["Tom", "Mr. Okafor", "David Lindqvist", "the king", "Bob Smith", "my brother"]
WOMEN = ["Anna", "Mrs. Patel", "Maria Okonkwo", "the actress", "Alice Smith", "Ngozi"]
FRAMES = [
    "{A} called {b}. {B:he} was asleep. {A:he} hung up.",
    "{A} met {b} at the station. {A:he} was late, and {b:he} was annoyed.",
    "{A} gave {b} a book. {B:he} thanked {a:him}.",
    "{A} works with {b}. {B:he} writes the code and {a:he} tests it.",
    "{A} and {b} went hiking. {B:he} carried the tent. {A:he} carried {a:his} camera.",
    "When {a} saw {b}, {a:he} waved. {B:he} did not notice {a:him}.",
]
MASCULINE = {"he": "he", "him": "him", "his": "his"}
FEMININE = {"he": "she", "him": "her", "his": "her"}


def texts(document):
    return [[mention.text for mention in cluster.mentions] for cluster in document.clusters]


def talk(*turns):
    return {"turns": [{"speaker": speaker, "text": text} for speaker, text in turns]}


def fill(frame, people):
    """Return a frame's text, where each person's name starts, and whose each pronoun is, by its start."""
    text, names, pronouns = "", {}, {}
    for at, piece in enumerate(re.split("[{}]", frame)):
        if at % 2:
            person, _, form = piece.partition(":")
            name, forms = people[person.lower()]
            if form:
                pronouns[len(text)] = person.lower()
            else:
                names[person.lower()] = len(text)
            piece = forms[form] if form else name
            piece = piece[0].upper() + piece[1:] if person.isupper() else piece
        text += piece
    return text, names, pronouns


def test_with_one_man_and_one_woman_pronouns_find_their_person_and_never_mix(english):
    couples = [((man, MASCULINE), (woman, FEMININE)) for man, woman in zip(MEN, WOMEN, strict=True)]
    couples += [couple[::-1] for couple in couples]
    filled = [fill(frame, {"a": a, "b": b}) for frame, (a, b) in product(FRAMES, couples)]
    found = []
    for (text, names, pronouns), document in zip(filled, english.pipe(text for text, *_ in filled), strict=True):
        chains = [{mention.start for mention in cluster.mentions} for cluster in document.clusters]
        assert all(len({pronouns[start] for start in chain & pronouns.keys()}) <= 1 for chain in chains), text
        found += [any({start, names[person]} <= chain for chain in chains) for start, person in pronouns.items()]
    assert sum(found) >= 0.95 * len(found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anna called her father. He was asleep. She hung up.", [["Anna", "her", "She"], ["her father", "He"]]),
        ("I bought the red coat. I returned the blue coat.", [["I", "I"]]),
        ("Alice Smith arrived. Bob Smith left.", []),
        ("Alice Smith arrived. Alice Jones left.", []),
        ("The first quarter was weak. The second quarter was strong.", []),
        ("Room 12 was cold. Room 14 was warm.", []),
        ("The coat was warm. The coats were sold out.", []),
        ("Maria Okonkwo called Thaddeus. He was asleep.", [["Thaddeus", "He"]]),
        ("We fixed the bug, so call it a day.", []),
        ("Robert Smith arrived. Mr. Smith sat down.", [["Robert Smith", "Mr. Smith"]]),
        ("Someone left a message. They sounded upset.", [["Someone", "They"]]),
        ("The company lost money. They fired the manager.", [["The company", "They"]]),
        (
            "The nurse checked the charts. He signed them. The porter moved the beds. He also cleaned the floor. "
            "The visitor lost a wallet. He reported it.",
            [
                ["The nurse", "He"],
                ["the charts", "them"],
                ["The porter", "He"],
                ["The visitor", "He"],
                ["a wallet", "it"],
            ],
        ),
    ],
)
def test_chains_are_consistent_as_wholes(english, text, expected):
    assert texts(english(text)) == expected


def test_they_may_be_two_people_together(english):
    (cluster,) = english("Tom met Anna in Berlin. They had lunch. Their table was small.").clusters
    assert [mention.text for mention in cluster.mentions] == ["They", "Their"]
    assert [(part.text, part.start) for part in cluster.parts] == [("Tom", 0), ("Anna", 8)]
    assert cluster.name == "Tom and Anna"


def test_scores_are_chances_and_the_threshold_holds(english, run):
    text = "Anna called her father. He was asleep. She hung up."
    scores = [mention.score for cluster in english(text).clusters for mention in cluster.mentions]
    assert [score is None for score in scores] == [True, False, False, True, False]
    assert all(0.5 < score < 0.99 for score in scores if score)
    assert run("resolve", "--text", text, "--threshold", 0.995).rows[0]["clusters"] == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Smith was late. Then Dr. Alice Smith, who runs the lab, said that she was sorry.", "Alice Smith"),
        ("Tom's car broke down, so he walked.", "Tom"),
        ("We bought an old\ncottage and painted it.", "an old cottage"),
        ("He came in and he sat down.", None),
    ],
)
def test_a_chain_is_named_by_its_fullest_form(english, text, name):
    assert [cluster.name and cluster.name.removeprefix("Dr. ") for cluster in english(text).clusters] == [name]


def test_a_speaker_is_one_chain_with_their_name_and_the_you_that_calls_them(english):
    document = english(
        talk(
            ("Reyes, Dana", "Omar, can you send the\nbudget sheet today?"),
            ("Omar Aziz", "Yes, I will send it."),
            ("Lee Park", "Good. Omar knows the numbers, and he is quick."),
        )
    )
    assert texts(document) == [["Omar", "you", "I", "Omar", "he"], ["the\nbudget sheet", "it"]]
    assert [(cluster.name, cluster.speaker) for cluster in document.clusters] == [
        ("Omar Aziz", "Omar Aziz"),
        ("the budget sheet", None),
    ]


def test_speakers_without_names_get_those_that_the_talk_gives_them(english):
    document = english(
        talk(
            ("SPEAKER_00", "Hi, I'm Dana. I run sales."),
            ("SPEAKER_01", "Omar, can you share the slides?"),
            ("SPEAKER_02", "Sure, I will."),
            ("SPEAKER_01", "I think Dana has seen them."),
        )
    )
    people = {cluster.speaker: (cluster.name, len(cluster.mentions)) for cluster in document.clusters}
    assert people.pop(None) == ("the slides", 2)
    assert people == {"SPEAKER_00": ("Dana", 4), "SPEAKER_02": ("Omar", 3), "SPEAKER_01": ("SPEAKER_01", 1)}


def test_a_name_that_two_speakers_share_is_tied_to_neither(english):
    document = english(talk(("Omar Aziz", "Hello."), ("Omar Khan", "Hi."), ("Lee", "Omar wrote it, and he is late.")))
    assert [(cluster.name, cluster.speaker) for cluster in document.clusters] == [("Omar", None)]


def test_between_two_speakers_you_is_the_other(english):
    document = english(talk(("Dana", "Can you book a room?"), ("Omar", "Yes. Will you come?")))
    assert [(c.speaker, c.referent, c.mentions[0].speaker) for c in document.clusters] == [
        ("Omar", "reader", "Dana"),
        ("Dana", "reader", "Omar"),
    ]


def test_a_plain_texts_i_is_its_author_but_not_in_anothers_quotation(english):
    text = 'Anna met my brother. "I am tired," she said. The wind was cold.\n\nI went home. "I know," I said.'
    (author,) = (cluster for cluster in english(text).clusters if cluster.referent == "author")
    starts = [found.start() for found in re.finditer(r"\bI\b|\bmy\b", text)]
    assert [mention.start for mention in author.mentions] == [starts[0], *starts[2:]]


def test_unknown_speakers_are_not_chained_through_a_name(english):
    document = english(talk((None, "Anna, you are late."), (None, "Anna, you forgot the keys.")))
    assert all([mention.text for mention in cluster.mentions].count("you") <= 1 for cluster in document.clusters)
    assert document.clusters


def test_any_jumble_of_people_gives_disjoint_chains_that_never_mix_he_and_she(english):
    pieces = """I my you he him she her they it Anna Tom Smith Mr. Dr. J. the The a nurse father coat coats red blue and
    met said Hi thanks I'm 's ' " “ ” , , . . ? ( ) - 12 first one US Omar call day"""
    draw = random.Random(0)
    speakers = ["Anna Smith", "Reyes, Omar", "B", None]

    def jumble():
        return " ".join(draw.choices(pieces.split(), k=draw.randint(1, 14)))

    records = [talk(*((draw.choice(speakers), jumble()) for _ in range(draw.randint(1, 4)))) for _ in range(150)]
    for document in english.pipe([record | {"language": "en"} for record in records]):
        assert document.error is None
        spans = [(mention.start, mention.end) for cluster in document.clusters for mention in cluster.mentions]
        assert len(spans) == len(set(spans))
        for chain in texts(document):
            assert not ({"he", "him"} & set(chain) and {"she", "her"} & set(chain)), document.text
        tied = [cluster.speaker for cluster in document.clusters if cluster.speaker]
        assert len(tied) == len(set(tied))

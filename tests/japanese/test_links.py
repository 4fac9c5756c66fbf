import numpy as np

from zarengine.japanese.links import find_arguments, find_clusters
from zarengine.japanese.participants import Participants
from zarengine.kernels.scorer import Choices
from zarengine.models.calibration import UNCALIBRATED, calibrate, fit_calibration
from zarengine.schema.relations import CASES, KINDS, RELATIONS, referent_target
from zarengine.text.analysis import analyse
from zarengine.text.timeline import Timeline

AUTHOR, SOMEONE = referent_target("author"), referent_target("someone")


def answers(count, **links):
    best, scores = np.zeros((count, len(RELATIONS)), int), np.zeros((count, len(RELATIONS)))
    for name, found in links.items():
        for query, target in found.items():
            best[query, RELATIONS.index(name)], scores[query, RELATIONS.index(name)] = target, 0.9
    return best, scores


def test_kinds_and_coordinated_subjects():
    # 姉と 兄が 来て 座った。 笑った。
    best, scores = answers(5, ga={2: 1, 3: 1, 4: 0}, ni={4: AUTHOR}, head={0: 1, 1: 2, 2: 3}, conjunct={0: 1})
    found = find_arguments(best, scores, scores > 0, np.array([0, 0, 0, 0, 1]))
    assert [(p, CASES[case], target, KINDS[kind], s) for p, case, target, kind, s in zip(*found, strict=True)] == [
        *((2, "ga", 1, "overt", 0.9), (2, "ga", 0, "overt", 0.81)),
        *((3, "ga", 1, "intra", 0.9), (3, "ga", 0, "intra", 0.81)),
        *((4, "ga", 0, "inter", 0.9), (4, "ga", 1, "inter", 0.81), (4, "ni", AUTHOR, "exophora", 0.9)),
    ]


def test_a_document_has_one_author_but_many_someones():
    best, scores = answers(9, coreference={0: AUTHOR, 1: SOMEONE, 2: AUTHOR, 3: SOMEONE, 5: 4, 6: 5, 8: AUTHOR})
    texts = ["本 " * 8, "本"]
    people = Participants(analyse(texts), np.arange(9), Timeline(texts))
    mentions, bounds, referent = find_clusters(best, scores > 0, people)
    assert [part.tolist() for part in np.split(mentions, bounds[1:-1])] == [[0, 2], [1], [3], [4, 5, 6], [8]]
    assert referent.tolist() == [AUTHOR, SOMEONE, SOMEONE, 0, AUTHOR]


def test_calibration_recovers_the_true_chance_from_an_overconfident_model():
    random, shape = np.random.default_rng(0), (4000, len(RELATIONS))
    chance = random.uniform(0.2, 0.95, shape)
    claimed = chance**3 / (chance**3 + (1 - chance) ** 3)
    choices = Choices(np.zeros(shape, int), claimed, np.maximum(claimed, 0.5))
    scores = calibrate(
        choices, fit_calibration(choices, random.random(shape) < chance, np.ones(shape, bool), UNCALIBRATED)
    )
    assert abs(scores - chance).mean() < 0.02 < abs(claimed - chance).mean() / 5

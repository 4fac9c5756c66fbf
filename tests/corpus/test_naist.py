import pytest

from zarengine.corpus.formats.naist import split_of
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.features import featuriser_of
from zarengine.japanese.labels import analyse_gold, featurise_gold, gold_predicates
from zarengine.japanese.metrics.cohesion import Counts, score_documents
from zarengine.models.folder import open_model
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import referent_target


def test_labels_words_and_voice(naist):
    (document,) = read_labelled([f"{naist}#dev"])
    heads = [document.text[phrase.start : phrase.head_end] for phrase in document.phrases]
    assert (document.id, document.text) == ("950112-0000", "市長は計画案を発表した。\n市長も見直すと思われる。")
    assert heads == ["市長", "計画", "案", "発表", "市長", "見直す", "思わ"]
    announce, revise, think = (document.phrases[at] for at in (3, 5, 6))
    assert (announce.answers["ga"], announce.answers["o"]) == (([0], [0, 4]), ([2], [2]))
    assert (revise.answers["ga"], revise.voice) == (([4], [4, 0]), "active")
    assert (think.answers["ga"].labelled, think.voice) == ([referent_target("general")], "passive")
    analysis = analyse_gold([document])
    words = [analysis.text[start:end] for start, end in zip(analysis.words.start, analysis.words.end, strict=True)]
    assert words[:7] == ["市長", "は", "計画", "案", "を", "発表", "した"]


def test_a_given_word_with_an_ending_is_still_a_content_word():
    document = GoldDocument("a", "本を 迎えた。", [], words=[[0, 1], [1, 2], [2, 3], [3, 6], [6, 7]])
    assert featurise_gold(featuriser_of(open_model("ja")), [document]).nodes.tolist() == [0, 2]


def test_the_papers_protocol(naist):
    (document,) = read_labelled([f"{naist}#test"])
    far, general = {"case": "ga", "end": 2}, {"case": "ga", "referent": "general"}
    row = {"predicates": [{"end": end, "arguments": [found]} for end, found in ((5, far), (19, far), (24, general))]}
    scores = score_documents([document], [row], gold_predicates=True)
    # 計画 is no predicate, so it is not counted; the far 市長 is right, and counts as the overt one.
    assert scores.total(kind=["overt"]) == Counts(right=1, predicted=1, gold=3)
    assert scores.total(kind=["exophora"], voice=["passive"]) == Counts(1, 1, 1)
    assert scores.total(["bridging"]) == Counts()


@pytest.mark.parametrize(
    ("split", "names"), [("train", "950101 950111 9508ED"), ("dev", "950112 950113 9509ED"), ("test", "950114 9512ED")]
)
def test_the_split_by_date(split, names):
    assert {split_of(f"{name}-0000") for name in names.split()} == {split}


def test_the_published_sample(shared):
    (document,) = read_labelled([str(shared / "data/japanese/naist-format-sample.txt")])
    features = featurise_gold(featuriser_of(open_model("ja")), [document])
    assert len(gold_predicates(features, [document])) == 5
    assert sum(len(phrase.answers.keys() - {"head"}) for phrase in document.phrases) == 10

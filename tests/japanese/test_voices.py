"""What the model is told of speakers and quotations, what it is not shown, and the names in its answers."""

from dataclasses import replace

import numpy as np
import pytest

from zarengine.japanese.answering import NOTES
from zarengine.japanese.asides import HIDDEN, hide_asides
from zarengine.japanese.features import WordColumn, featuriser_of
from zarengine.japanese.links import subtree_starts
from zarengine.japanese.result_columns import ResultColumns
from zarengine.japanese.tuned import Scored, Tuning
from zarengine.japanese.voices import PERSONS, in_quotation
from zarengine.models.calibration import UNCALIBRATED
from zarengine.models.folder import open_model
from zarengine.schema.relations import CASES, REFERENTS, RELATIONS, referent_target
from zarengine.schema.speech import read_speech
from zarengine.text.analysis import analyse
from zarengine.text.timeline import Timeline


@pytest.fixture(scope="module")
def featuriser():
    return replace(featuriser_of(open_model("ja")), memory=4)


def dialogue(*turns):
    speech = read_speech([{"speaker": name, "text": text} for name, text in turns], False, None, "\n")
    return speech.text, Timeline([speech.text], [speech])


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("森川 一郎（もりかわ いちろう、1901年（明治34年） - 1980年）は画家。", "森川 一郎は画家。"),
        ("天正10年 (1582年)、宇都宮(うつのみや)氏が来た。", "天正10年、宇都宮氏が来た。"),
        ("ジョン・レイ（John Ray, 1627年 - 1705年）は学者。", "ジョン・レイは学者。"),
        ("本堂（1990年に屋根を直した）を見た。", None),
        ("弟（三歳）が泣いた。楽しい（わら）ね。", None),
        ("（1582年）は。駅（えき）", None),
    ],
)
def test_only_readings_and_dates_are_hidden(text, read):
    hidden = hide_asides(text)
    assert (len(hidden), hidden.replace(HIDDEN, "")) == (len(text), read or text)


def test_a_quotation_that_is_never_closed_ends_with_its_line():
    analysis = analyse(["姉は「本『雪』だ」と言った。\n「雨\n風", "」空「海」"])
    words = analysis.words
    quoted = (analysis.text[start:end] for start, end in np.array([words.start, words.end]).T[in_quotation(analysis)])
    assert "".join(quoted) == "「本『雪』だ「雨「海"


def test_the_model_is_told_where_the_speaker_changes_and_who_it_is(featuriser):
    text, timeline = dialogue(("A", "雨。"), ("A", "風。"), ("B", "雪。"), ("A", "空。"))
    features, plain = featuriser([text], timeline), featuriser([text])
    first, second, other, again = features.word_rows[features.nodes, WordColumn.VOICE]
    assert first == second == again != other
    marks = features.subwords.ids == featuriser.splitter.vocabulary.separator
    assert marks[features.subwords.bounds[:-1]].tolist() == [False, False, True, True]
    np.testing.assert_array_equal(
        features.subwords.ids[features.subwords.last], plain.subwords.ids[plain.subwords.last]
    )


def test_an_i_in_a_quotation_is_not_the_narrators(featuriser):
    features = featuriser(["雨だ。", "「私だ」と言った。雨だ。", "私は来た。雨だ。"])
    last_words = features.analysis.words.bounds[features.analysis.document_sentences[1:]] - 1
    silent, quoting, narrated = features.word_rows[last_words, WordColumn.VOICE]
    assert silent == quoting != narrated


def test_subtrees_start_where_a_walk_through_them_says():
    random = np.random.default_rng(0)
    for size in range(1, 40):
        head = np.arange(size) + random.integers(1, 5, size)
        head[(head >= size) | (random.random(size) < 0.2)] = -1
        expected = list(range(size))
        for node in range(size):
            if head[node] >= 0:
                expected[head[node]] = min(expected[head[node]], expected[node])
        assert subtree_starts(head).tolist() == expected


@pytest.fixture
def decode(featuriser):
    """Return the results for given answers: (query's word, relation, answer's word or referent, noted person)."""

    def call(text, links, timeline=None):
        timeline = timeline or Timeline([text])
        features = featuriser([text], timeline)
        words = features.analysis.words
        spelt = [features.analysis.text[words.start[word] : words.end[word]] for word in features.nodes]
        best, scores = np.zeros((len(spelt), len(RELATIONS)), int), np.zeros((len(spelt), len(RELATIONS)))
        notes = np.zeros((len(spelt), *NOTES))
        for word, relation, answer, person in links:
            query = (len(spelt) - 1 - spelt[::-1].index(word), RELATIONS.index(relation))
            best[query] = referent_target(answer) if answer in REFERENTS else spelt.index(answer)
            scores[query] = 0.9
            if relation in CASES:
                notes[(*query, 1 + PERSONS.index(person))] = 5
        tuning = Tuning(UNCALIBRATED, np.full(len(RELATIONS), 0.5), [0, 1, 0, 0])
        columns = ResultColumns([text], timeline, features, Scored(best, scores, notes), tuning).build()
        row = {name: column.to_pylist()[0] for name, column in columns.items()}
        arguments = [found for predicate in row["predicates"] for found in predicate["arguments"]]
        return [(found["entity"], found["person"], found["speaker"]) for found in arguments], row

    return call


def test_an_entity_has_its_fullest_name(decode):
    text = "森川 一郎（もりかわ いちろう）は画家だ。彼は来た。同氏は笑った。"
    links = [("彼", "coreference", "一郎", None), ("同氏", "coreference", "彼", None)]
    arguments, row = decode(text, [*links, ("来", "ga", "彼", None), ("笑っ", "ga", "同氏", None)])
    assert arguments == [("森川一郎", None, None)] * 2
    (cluster,) = row["clusters"]
    assert (cluster["name"], cluster["mentions"][0]["text"]) == ("森川一郎", "森川 一郎")


def test_a_wrong_link_never_exchanges_one_proper_name_for_another(decode):
    arguments, _ = decode(
        "田中が来た。鈴木が笑った。", [("鈴木", "coreference", "田中", None), ("笑っ", "ga", "鈴木", None)]
    )
    assert arguments == [("鈴木", None, None)]


def test_we_is_told_from_i_in_the_text_and_outside_it(decode):
    links = [("作っ", "ga", "弊社", None), ("売る", "ga", "author", "we"), ("思う", "ga", "author", "I")]
    arguments, _ = decode("弊社が作った。明日売る。そう思う。", links)
    assert [person for _, person, _ in arguments] == ["we", "we", "I"]


def test_in_a_quotation_i_and_you_are_characters(decode):
    links = [("帰る", "ga", "花子", "I"), ("残れ", "ga", "太郎", "you"), ("泣い", "ga", "花子", "I")]
    arguments, _ = decode("花子は太郎を見た。「もう帰る。ここに残れ」\nそして泣いた。", links)
    assert arguments == [("花子", "I", "花子"), ("太郎", "you", "太郎"), ("花子", None, None)]


def test_another_speakers_i_is_you(decode):
    text, timeline = dialogue(("佐藤", "私は京都です。"), ("鈴木", "いつ来ましたか。"))
    arguments, row = decode(text, [("来", "ga", "私", None)], timeline)
    assert arguments == [("佐藤", "you", "佐藤")]
    assert row["clusters"][0]["name"] == "佐藤"

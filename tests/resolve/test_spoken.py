import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import zarengine
from zarengine.models.folder import find_model

TALK = ["I lost my keys.", "I think you left them here.", "Yes, I did."]


def turns(texts, speakers):
    return {"turns": [{"speaker": speaker, "text": text} for speaker, text in zip(speakers, texts, strict=True)]}


def chains(document):
    return [[(mention.text, mention.speaker) for mention in cluster.mentions] for cluster in document.clusters]


def test_the_english_model_is_small():
    assert sum(path.stat().st_size for path in find_model("en").iterdir()) <= 16_000_000


def test_i_and_you_follow_the_speakers(english):
    found = chains(english(turns(TALK, "ABA")))
    assert [("I", "A"), ("my", "A"), ("you", "B"), ("I", "A")] in found
    assert [("my keys", "A"), ("them", "B")] in found


@pytest.mark.parametrize(
    "record", [turns(TALK, [None] * 3), {"words": [{"text": word} for word in " ".join(TALK).split()]}]
)
def test_unknown_speakers_i_and_you_stay_in_their_turn(english, record):
    assert [[text for text, _ in chain] for chain in chains(english(record))] == [["I", "my"], ["my keys", "them"]]


@pytest.mark.parametrize(
    "text",
    [
        "Mary bought a car. She drove it home.",
        "mary bought a car she drove it home",
        "Mary bought a\r\ncar. She drove\r\nit home.",
    ],
)
def test_case_punctuation_and_wrapping_do_not_matter(english, text):
    document = english(text)
    assert [[" ".join(name.lower().split()) for name, _ in chain] for chain in chains(document)] == [
        ["mary", "she"],
        ["a car", "it"],
    ]
    assert all(text[m.start : m.end] == m.text for cluster in document.clusters for m in cluster.mentions)


def test_a_name_is_found_again_after_thousands_of_words(english):
    filler = "".join(f"Box {n} held {n + 1} nails and a rope. " for n in range(400))
    document = english(f"Maria Okonkwo opened the shop. {filler}Maria Okonkwo closed it.")
    assert ["Maria Okonkwo"] * 2 in [[text for text, _ in chain] for chain in chains(document)]


def test_awkward_texts_give_right_spans_and_disjoint_clusters(english, awkward):
    texts = [*awkward.values(), "", " \n", "a" * 5000 + " it", "!" * 3000, "İ ﬁ e\u0301 😀 Zoë's cat. Zoë fed it.\0"]
    for text, document in zip(texts, english.pipe({"text": text, "language": "en"} for text in texts), strict=True):
        spans = [
            (m.start, m.end)
            for cluster in document.clusters
            for m in cluster.mentions
            if text[m.start : m.end] == m.text
        ]
        assert document.error is None
        assert len(set(spans)) == sum(len(cluster.mentions) for cluster in document.clusters)


def test_the_fast_path_agrees_with_pytorch(english):
    assert chains(zarengine.load("en", backend="torch")(turns(TALK, "ABA"))) == chains(english(turns(TALK, "ABA")))


def test_in_japanese_dialogue_the_author_is_the_speaker(resolver):
    document = resolver(
        turns(["私は本を買いました。あなたは読みましたか", "私はまだです。明日読みたいです。貸してください。"], "AB")
    )
    people = {
        cluster.speaker: [m.speaker + m.text for m in cluster.mentions]
        for cluster in document.clusters
        if cluster.referent
    }
    assert people == {"A": ["A私"], "B": ["Aあなた", "B私"]}
    lend = {a.case: (a.referent, a.speaker) for a in document.predicates[-1].arguments}
    assert (document.predicates[-1].speaker, lend["ga"]) == ("B", ("reader", "A"))
    unknown = resolver(turns(["私は行きます。", "私は行きません。"], [None, None]))
    assert [len(cluster.mentions) for cluster in unknown.clusters if cluster.referent] == [1, 1]


def test_japanese_words_are_joined_without_spaces_and_give_times(resolver):
    words = [
        {"text": text, "start": at, "end": at + 1, "speaker": "AB"[at > 3]}
        for at, text in enumerate(["姉", "が", "来", "た", "そう", "か"])
    ]
    document = resolver({"words": words})
    assert [(s.text, s.speaker, s.start_time, s.end_time) for s in document.sentences] == [
        ("姉が来た", "A", 0, 4),
        ("そうか", "B", 4, 6),
    ]
    assert [(a.text, a.start_time, a.end_time) for a in document.predicates[0].arguments[:1]] == [("姉", 0, 1)]
    assert [word.offset for word in document.words] == [0, 1, 2, 3, 4, 6]


def test_mixed_records_get_their_own_models_and_the_same_rows_everywhere(run, jsonl, tmp_path):
    records = [
        turns(TALK, "ABA"),
        {"text": "本を買った。読んだ。"},
        {"text": "Tom ran. He fell.", "words": 4},
        {"text": "Привет, мир"},
    ]
    records += [
        {"words": [{"text": "Tom", "start": 0, "end": 1}]},
        {"text": "Bonjour", "language": "fr"},
        {"turns": []},
    ]
    rows = run("resolve", source := jsonl(records)).rows
    assert [(row["language"], bool(row["error"])) for row in rows] == [
        *(("en", False), ("ja", False), ("en", False), ("und", True), ("en", False), ("fr", True), ("ja", False))
    ]
    assert (rows[2]["input_words"], rows[0]["turns"]) == (4, records[0]["turns"])
    run("resolve", source, "-o", tmp_path / "out.parquet")
    resolver, ours = zarengine.load(), ["text", "sentences", "predicates", "clusters", "words"]
    for found in (pq.read_table(tmp_path / "out.parquet").to_pylist(), map(resolver, records), resolver.pipe(records)):
        assert [[row[name] for name in ours] for row in found] == [[row[name] for name in ours] for row in rows]
    for batch in (pa.Table.from_pylist(records[:1]), {"turns": [records[0]["turns"]]}):
        assert resolver(batch)["clusters"].to_pylist() == [rows[0]["clusters"]]
    assert "(ja)" in run("resolve", "--text", "本を買った。", "--model", "en").rows[0]["error"]


@pytest.mark.parametrize("own", [{"pitch": 120.5}, {"offset": 10**9}, {"nuclear": True}, {"confidence": 0.9}])
def test_a_words_own_fields_are_not_lost(english, own):
    words = [{"text": "Tom"} | own]
    assert english({"words": words})["input_words"] == words
    assert english(pa.table({"words": [words]}))["input_words"].to_pylist() == [words]

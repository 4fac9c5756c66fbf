import datetime
import pickle
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import datasets
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zarengine
from zarengine.schema.results import RESULTS


def spans(value):
    if isinstance(value, dict) and value.get("start") is not None and "text" in value:
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from spans(inner)


def found(document):
    return {name: value for name, value in document.to_dict().items() if name != "id"}


def triples(document):
    return [(p.text, a.case, a.kind, a.text or a.referent) for p in document.predicates for a in p.arguments]


def test_it_finds_who_did_what(resolver):
    assert {
        ("買った", "o", "overt", "切符"),
        ("落とした", "ga", "inter", "姉"),
        ("落とした", "o", "inter", "切符"),
    } <= set(triples(resolver("姉は駅で切符を買った。改札で落とした。")))
    assert {("買いました", "ga", "exophora", "author"), ("試してみてください", "ga", "exophora", "reader")} <= set(
        triples(resolver("新しい炊飯器を買いました。ぜひ試してみてください。"))
    )


def test_coordinated_subjects_repeat_their_case(resolver):
    assert {text for _, case, _, text in triples(resolver("太郎と花子が来た。")) if case == "ga"} == {"太郎", "花子"}


def test_awkward_texts_are_japanese_unchanged_and_exactly_placed(resolver, awkward):
    for (name, text), document in zip(awkward.items(), resolver.pipe(awkward.values()), strict=True):
        assert (document.text, document.language, document.error) == (text, "ja", None)
        assert all(text[span["start"] : span["end"]] == span["text"] for span in spans(document.to_dict()))
        assert bool(document.predicates) == (name not in ("empty", "only-spaces", "no-japanese"))


@given(st.text(st.sampled_from("姉は本を買った。と「」、\n\r ﾞ𠮷") | st.characters(codec="utf-8")))
def test_any_text_gets_exact_offsets_and_disjoint_clusters(resolver, text):
    document = resolver({"text": text, "language": "ja"})
    assert all(text[span["start"] : span["end"]] == span["text"] != "" for span in spans(document.to_dict()))
    mentions = [mention for cluster in document.clusters for mention in cluster.mentions]
    assert len(mentions) == len(set(mentions))


def test_answers_do_not_depend_on_the_batch_the_workers_or_other_threads(resolver, awkward, stories):
    texts = [*awkward.values(), "".join(stories * 5), *stories]
    alone = [found(resolver(text)) for text in texts]
    assert list(map(found, resolver.pipe(texts[::-1] * 2))) == alone[::-1] * 2
    assert list(map(found, zarengine.load("ja", workers=1).pipe(texts))) == alone
    with ThreadPoolExecutor(4) as pool:
        assert list(map(found, pool.map(resolver, texts))) == alone


def test_line_ends_between_sentences_change_nothing(resolver, stories):
    for text in stories:
        assert triples(resolver(text.replace("。", "。\r\n"))) == triples(resolver(text))


def test_a_long_document_is_resolved_to_its_end_and_across_window_edges(resolver):
    people = ["姉", "兄", "先生", "店員", "祖父", "友人", "母"] * 20
    document = resolver("".join(f"{person}は駅で切符を買った。そして改札を通った。" for person in people))
    subjects = [(kind, text) for verb, case, kind, text in triples(document) if (verb, case) == ("通った", "ga")]
    assert len(subjects) >= 0.97 * len(people)
    assert sum(kind == "inter" for kind, _ in subjects) >= 0.9 * len(people)


def test_a_higher_threshold_keeps_a_subset(resolver, stories):
    text = "".join(stories)
    strict = zarengine.load("ja", threshold=0.9)(text)
    assert set() < set(triples(strict)) < set(triples(resolver(text)))
    assert min(argument.score for predicate in strict.predicates for argument in predicate.arguments) >= 0.9


def test_pipe_is_lazy(resolver):
    endless = (f"{number}冊の本を買った。" for number in count())
    assert [document.text for document in islice(resolver.pipe(endless), 2)] == [
        "0冊の本を買った。",
        "1冊の本を買った。",
    ]


@pytest.mark.parametrize(
    ("record", "options", "language", "resolved"),
    [
        ({"text": "She bought a ticket."}, {}, "en", True),
        ({"text": "She bought a ticket."}, {"model": "ja"}, "en", False),
        ({"text": "She bought a ticket."}, {"language": "ja"}, "ja", True),
        ({"text": "She bought a ticket. " * 20 + "She went to 京都."}, {}, "en", True),
        ({"text": "She bought a ticket. " * 90 + "と書いた。"}, {}, "ja", True),
        ({"text": "She went to 京都."}, {}, "ja", True),
        ({"text": "OK"}, {"model": "ja"}, "ja", True),
        ({"text": "표를 샀다"}, {}, "und", False),
        ({"text": "本", "language": "jpn"}, {"language": "en"}, "ja", True),
        ({"text": "本", "language": "ja-JP"}, {}, "ja", True),
        ({"text": "本", "language": "zh"}, {"language": "ja"}, "zh", False),
    ],
)
def test_language(record, options, language, resolved):
    document = zarengine.load(**options)(record)
    assert (document.language, document.error is None) == (language, resolved)


def test_a_table_keeps_its_columns_and_their_types(resolver, stories):
    extra = {"day": [datetime.date(2027, 1, 2)] * 2, "error": pa.array([1, 2], pa.int8())}
    table = resolver(pa.table({"text": pa.array([stories[0], None], pa.large_string()), **extra}))
    assert table.schema == pa.schema([*RESULTS, ("day", pa.date32()), ("input_error", pa.int8())])
    assert table["predicates"][0].as_py() == resolver(stories[0]).to_dict()["predicates"]
    assert "Missing text" in table["error"][1].as_py()
    assert resolver.resolve_table(pa.table({"text": pa.array([], pa.string())})).schema == RESULTS
    with pytest.raises(zarengine.ZarError, match="no field 'text'"):
        resolver.resolve_table(pa.table({"body": ["本"]}))


def test_records_keep_their_fields_and_bad_ones_their_place(resolver):
    marker = object()
    first, second = resolver.pipe([{"id": 7, "text": "本", "clusters": marker}, None])
    assert (first.id, first.to_dict()["input_clusters"]) == ("7", marker)
    assert second.error.startswith("<input>:2: Missing text")


@pytest.mark.parametrize("batched", [False, True])
def test_it_maps_a_hugging_face_dataset(resolver, stories, batched):
    mapped = datasets.Dataset.from_dict({"text": stories, "n": range(len(stories))}).map(resolver, batched=batched)
    assert [(row["n"], row["predicates"]) for row in mapped] == list(
        enumerate(resolver(text)["predicates"] for text in stories)
    )


def test_a_resolver_can_be_pickled(stories):
    original = zarengine.load("ja", threshold=0.8)
    assert pickle.loads(pickle.dumps(original))(stories[0]) == original(stories[0])


def test_a_used_resolver_works_after_a_fork():
    script = """
import os, sys, zarengine
resolver, text = zarengine.load(workers=2), "姉は切符を買った。" * 500
expected = resolver(text)
sys.exit(os.wait()[1] > 0 if os.fork() else resolver(text) != expected)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_resolving_imports_no_heavy_package():
    script = "import sys, zarengine; zarengine.load('ja')('本を買った。'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "ray", "transformers", "pandas", "numba"} & set(loaded)


def test_a_title_reaches_the_model_and_passes_through(resolver, monkeypatch):
    model = resolver._stage.model("ja")
    seen = []

    def columns(texts, timeline, threshold, answer=model.columns):
        seen.extend(timeline.titles)
        return answer(texts, timeline, threshold)

    monkeypatch.setattr(model, "columns", columns)
    titles = [" 森川一郎\n", None, 7, "", "\ud800"]
    documents = list(resolver.pipe({"text": "上京した。", "title": title} for title in titles))
    assert seen == ["森川一郎", None, None, None, None]
    assert [document["title"] for document in documents] == titles


@pytest.mark.parametrize("count", [1, 50, 1024])
def test_pipe_answers_what_has_arrived_while_its_source_pauses(resolver, count):
    answered = threading.Event()

    def source():
        yield from [""] * count
        assert answered.wait(60)
        yield "本"

    documents = resolver.pipe(source())
    assert [next(documents)["text"] for _ in range(count)] == [""] * count
    answered.set()
    assert [document["text"] for document in documents] == ["本"]


@pytest.mark.parametrize("threaded", [True, False])
def test_pipe_delivers_all_that_came_before_its_source_raised(resolver, threaded):
    def source():
        yield from ({"id": str(at), "text": " " * 100} for at in range(700))
        raise ConnectionError("gone")

    ids = []
    with pytest.raises(ConnectionError, match="gone"):
        for document in resolver.pipe(source(), threaded=threaded):
            ids.append(document["id"])
    assert ids == list(map(str, range(700)))


def test_pipe_leaves_sqlite_on_its_own_thread(resolver):
    with closing(sqlite3.connect(":memory:")) as database:

        def texts():
            yield from database.execute("select '本'").fetchone()

        for source in (texts(), (text for (text,) in database.execute("select '本'"))):
            assert [document["text"] for document in resolver.pipe(source)] == ["本"]

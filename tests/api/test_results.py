import duckdb
import pyarrow as pa
import pytest
import spacy
from spacy.tokens import Doc

import zarengine


def test_a_row_per_argument_from_any_form_of_results(run, resolver, stories, jsonl, tmp_path):
    records = [{"id": str(number), "text": text} for number, text in enumerate(["", *stories])]
    documents, table = list(resolver.pipe(records)), resolver(pa.Table.from_pylist(records))
    expected = [
        (d.id, n, p.text, a.case, a.text, a.score)
        for d in documents
        for n, p in enumerate(d.predicates)
        for a in p.arguments
    ]
    run("resolve", jsonl(records), "-o", tmp_path / "out")
    assert run("flatten", tmp_path / "out", "-o", tmp_path / "flat.parquet").status == 0
    query = 'select id, predicate, predicate_text, "case", text, score from '
    assert duckdb.sql(f"{query}'{tmp_path}/flat.parquet'").fetchall() == expected
    assert zarengine.flatten(documents) == zarengine.flatten(table) == zarengine.flatten(tmp_path / "out")
    assert zarengine.flatten(table.slice(2)).to_pylist() == zarengine.flatten(documents[2:]).to_pylist()
    bridges = zarengine.flatten(documents, "bridges").to_pandas()
    assert bridges.anaphor_text.tolist() == [bridge.anaphor.text for d in documents for bridge in d.bridges]
    assert "overlaps" in run("flatten", tmp_path / "flat.parquet", "-o", tmp_path / "flat.parquet").err
    with pytest.raises(zarengine.ZarError, match="no table"):
        zarengine.flatten(documents, "verbs")


def test_the_spacy_component(resolver):
    nlp = spacy.blank("en")
    component = nlp.add_pipe("zarengine")
    docs = list(nlp.pipe(["Mary bought a car. She drove it home.", ""]))
    assert [[span.text for span in docs[0].spans[f"coref_clusters_{n}"]] for n in (1, 2)] == [
        ["Mary", "She"],
        ["a car", "it"],
    ]
    doc = component(Doc(nlp.vocab, ["姉", "が", "本", "を", "買っ", "た", "。"], [False] * 7))
    doc = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    (bought,) = doc.spans["predicates"]
    assert [(a["case"], a["span"].start) for a in bought._.arguments] == [("ga", 0), ("o", 2)]
    assert doc._.zarengine.predicates == resolver(doc.text).predicates


def test_results_without_the_newer_fields_open_whole():
    argument = {"case": "ga", "kind": "inter", "text": "姉", "score": 0.9}
    row = {
        "text": "姉が来た。彼女は座った。",
        "predicates": [{"text": "座った", "arguments": [argument]}],
        "clusters": [{"mentions": [{"text": "姉"}, {"text": "彼女"}]}],
    }
    (flat,) = zarengine.flatten(row).to_pylist()
    assert (flat["text"], flat["entity"], flat["needed"], flat["predicate_head"]) == ("姉", None, None, None)
    assert zarengine.flatten(row, "mentions")["cluster_name"].to_pylist() == [None, None]

import gzip
import json
import subprocess
import sys

import pytest

from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import Counts, score_documents


def test_counts_by_case_and_kind(gold_file):
    document = read_labelled([str(gold_file)])[0]  # 姉が本を買った。/駅で落とした。/本の色を見た。

    def span(text, last=False, **fields):
        return {"end": (document.text.rindex if last else document.text.index)(text) + len(text), **fields}

    arguments = [span("駅", case="ga"), span("姉", case="ga"), span("本", case="o")]
    row = {
        "predicates": [
            span("落とした", arguments=arguments),
            span("見た", arguments=[{"case": "ga", "referent": "author"}]),
        ],
        "bridges": [{"anaphor": span("色"), "antecedent": span("本")}],
        "clusters": [{"mentions": [span("本"), span("本", last=True)], "referent": None}],
    }
    scores = score_documents([document], [row])
    assert scores.total(["ga"], kind=["overt"]) == Counts(right=0, predicted=1, gold=1)
    assert scores.total(["ga"], kind=["inter"], distance=["1 sentence"], voice=["active"]) == Counts(
        right=0, predicted=0, gold=1
    )
    summary = scores.summary()
    assert summary["zero"] == Counts(right=2, predicted=2, gold=3)
    assert (summary["zero"].precision, summary["zero"].f1) == (100, 80)
    assert summary["bridging"] == summary["coreference"] == Counts(1, 1, 1)


def test_saved_results_score_as_the_model_does(run, gold_file, jsonl, tmp_path):
    records = [{"id": document.id, "text": document.text} for document in read_labelled([str(gold_file)])]
    run("resolve", jsonl(records), "-o", tmp_path / "out")
    direct = run("evaluate", gold_file, "--json").rows
    assert run("evaluate", gold_file, "--predicted", tmp_path / "out", "--json").rows == direct
    assert f"{direct[0]['zero']['f1']:.1f}" in run("evaluate", gold_file).out
    run("resolve", jsonl([{"id": "d0", "text": "別の文。"}]), "-o", tmp_path / "other.jsonl")
    assert "not the gold text" in run("evaluate", gold_file, "--predicted", tmp_path / "other.jsonl").err


def test_it_agrees_with_the_outside_scorer(run, shared, tmp_path):
    blocks = gzip.decompress((shared / "data/japanese/kwdlc.dev.knp.gz").read_bytes()).decode().split("\n\n")
    (gold := tmp_path / "gold.knp").write_text("\n\n".join(blocks[:100]), "utf-8")

    def script(*arguments):
        return subprocess.run([sys.executable, shared / "tools/score_zar.py", *arguments], capture_output=True).stdout

    (tmp_path / "texts.jsonl").write_bytes(script("texts", gold))
    run("resolve", tmp_path / "texts.jsonl", "-o", tmp_path / "out.jsonl")
    theirs, ours = json.loads(script("score", gold, tmp_path / "out.jsonl")), run("evaluate", gold, "--json").rows[0]
    assert {name: ours[name]["f1"] for name in theirs} == pytest.approx(theirs, abs=0.3)

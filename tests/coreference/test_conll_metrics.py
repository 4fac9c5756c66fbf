import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from zarengine.coreference.conll_metrics import chain_report, document_counts, figures
from zarengine.corpus.chain_files import read_chains


def entities(path):
    (document,), found = read_chains([str(path)]), {}
    for mention in document.mentions:
        found.setdefault(mention.entity, set()).add(mention[:2])
    return list(found.values())


def test_the_cases_of_the_reference_scorer(shared):
    folder, names = shared / "data/scorer", ["muc", "bcub", "ceafe"]
    cases = [
        case
        for case in csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t")
        if case["metric"] in names
    ]
    assert len(cases) > 90
    for case in cases:
        counts = document_counts(entities(folder / case["key"]), entities(folder / case["response"]), singletons=True)
        expected = [100 * float(case[name]) for name in ("recall", "precision", "f1")]
        assert figures(counts)[names.index(case["metric"])].tolist() == pytest.approx(expected, abs=0.01), case


def test_chains_that_share_no_mention_score_nothing():
    assert not figures(document_counts([{1, 2}], [{3, 4}])).any()


def test_wilcoxon_over_documents():
    key = [{1, 2, 3}, {4, 5}]
    perfect, poor = (np.array([document_counts(key, response)] * 8) for response in (key, [{1, 2}]))
    assert chain_report([perfect], [poor])["conll"]["p"] < 0.01
    assert chain_report([perfect], [perfect])["conll"] == {"f1": 100, "against": 100, "difference": 0, "p": 1}


def test_the_bundled_model_on_gum_dev_as_the_outside_scorer_has_it(shared, run, tmp_path):
    gold, results = shared / "data/english/gum.dev.conllu.gz", tmp_path / "results.jsonl"
    assert run("resolve", gold, "-o", results).status == 0
    outside = subprocess.check_output([sys.executable, shared / "tools/score_coref.py", "score", gold, results])
    (report,) = run("evaluate", gold, "--predicted", results, "--json").rows
    assert report["conll"]["f1"] == pytest.approx(json.loads(outside)["all"], abs=0.06)
    assert report["conll"]["f1"] >= 62.5

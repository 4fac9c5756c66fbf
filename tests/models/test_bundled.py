from functools import reduce
from operator import add
from pathlib import Path

import pytest

import zarengine
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import score_documents
from zarengine.models.digests import DIGESTS
from zarengine.models.folder import CARD, CONFIG, GRAPH, TOKENIZER, WEIGHTS, find_model


def test_it_is_small_and_has_no_pickle():
    files = list(find_model("ja").iterdir())
    assert {path.name for path in files} == {CARD, DIGESTS, CONFIG, GRAPH, TOKENIZER, WEIGHTS}
    assert sum(path.stat().st_size for path in files) <= 30_000_000


@pytest.fixture(scope="module")
def dev(shared):
    return read_labelled([str(shared / "data/japanese/kwdlc.dev.knp.gz")])


def f1(documents, resolver):
    rows = (found.to_dict() for found in resolver.pipe(document.text for document in documents))
    return {name: counts.f1 for name, counts in score_documents(documents, rows).summary().items()}


def test_its_accuracy_on_dev(dev, resolver):
    """KWDLC's dev split is about six points harder than its test split, which is kept for reports."""
    figures = f1(dev, resolver)
    assert figures["zero"] >= 55
    assert figures["bridging"] >= 61.5
    assert figures["coreference"] >= 70.5


def test_it_loses_little_when_the_subject_keeps_changing(dev, resolver):
    joined = [reduce(add, dev[at : at + 16]) for at in range(0, len(dev), 16)]
    assert f1(joined, resolver)["zero"] >= 52.3


def test_the_fast_path_agrees_with_the_pytorch_reference(resolver, stories, awkward):
    def confident(resolver, least):
        documents = enumerate(resolver.pipe([*stories, "".join(stories * 3), *awkward.values()]))
        found = ((at, p, a) for at, document in documents for p in document.predicates for a in p.arguments)
        return {(at, p.start, a.case, a.text, a.referent) for at, p, a in found if a.score >= least}

    reference = zarengine.load("ja", backend="torch")
    expected = confident(reference, 0.7)
    assert len(expected) > 100
    assert len(expected & confident(resolver, 0.5)) >= 0.99 * len(expected)


def test_its_accuracy_on_sentences_of_our_own(run):
    """These model-labelled arguments need no corpus, so this check also runs in a fresh clone."""
    figures = run("evaluate", Path(__file__).parents[1] / "japanese/own_sentences.jsonl", "--json").rows[0]
    assert figures["zero"]["gold"] > 30
    assert figures["zero"]["f1"] >= 88


def test_it_finds_what_whole_documents_leave_unsaid(run, shared):
    found = run("evaluate", shared / "data/japanese/documents/dev.jsonl.gz", "--json").rows[0]["found"]
    assert found["all"]["recall"] >= 63
    assert found["far"]["right"] > 0

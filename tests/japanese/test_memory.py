"""The memory of earlier mentions, and training on labels of what sentences leave unsaid."""

import gzip
import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import zarengine
from zarengine.japanese.argument_resolver import FusedResolver
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.features import featuriser_of
from zarengine.japanese.labels import NONE, featurise_gold
from zarengine.japanese.training.examples import Examples
from zarengine.models.folder import open_model
from zarengine.models.network import Placement
from zarengine.models.torch_network import load_module
from zarengine.schema.relations import RELATIONS, SPECIALS, referent_target
from zarengine.text.timeline import Timeline

PEOPLE = ["姉", "兄", "先生", "店員", "祖父", "友人"]
THINGS = ["本", "皿", "切符", "荷物"]


@pytest.fixture(scope="module")
def featuriser():
    return replace(featuriser_of(open_model("ja")), window=32, context=8, memory=4)


def remembered(features, index):
    words = features.nodes[features.memories[index].nodes]
    analysis = features.analysis
    spans = zip(analysis.words.start[features.compound_start[words]], analysis.words.end[words], strict=True)
    return [analysis.text[start:end] for start, end in spans]


def test_the_first_topic_is_remembered_at_any_distance(featuriser):
    others = "".join(f"第{number}工場が火を噴いた。" for number in range(400))
    assert remembered(featuriser([f"森川一郎は画家である。{others}"]), -1)[0] == "森川一郎"


def test_a_title_takes_the_place_of_the_first_topic(featuriser):
    texts = ["時代は変わった。森川 一郎の絵が残る。" + "雨が降った。風が吹いた。雪が積もった。" * 9]
    assert remembered(featuriser(texts), -1)[0] == "時代"
    assert remembered(featuriser(texts, Timeline(texts, titles=["森川一郎"])), -1)[0] == "森川 一郎"


def test_a_window_remembers_only_earlier_nodes_of_its_own_document(featuriser, stories, awkward):
    texts = [*stories, "", *awkward.values(), "".join(stories)]
    features = featuriser(texts)
    document = features.analysis.word_document[features.nodes]
    for start, memory in zip(features.plan.node_start, features.memories, strict=True):
        assert len(set(memory.nodes)) == len(memory.nodes) <= 4
        assert (memory.nodes < start).all()
        assert (document[memory.nodes] == document[start]).all()
    alone = featuriser(texts[-1:])
    assert remembered(alone, -1) == remembered(features, -1) != []


def biography(number, generator):
    """A document whose last sentence lacks the subject that its first one names, several windows before."""
    person, other = generator.sample(PEOPLE, 2)
    sentences = [f"{person}は本を買った。"]
    sentences += [f"{other}が{generator.choice(THINGS)}を見た。" for _ in range(generator.randint(6, 9))]
    sentences += ["駅で落とした。"]
    ends = np.cumsum([len(sentence) for sentence in sentences]).tolist()
    label = {"sentence": len(ends) - 1, "start": ends[-2] + 2, "end": ends[-2] + 5, "case": "ga", "who": "a"}
    spans = [[end - len(sentence), end] for sentence, end in zip(sentences, ends, strict=True)]
    text = "".join(sentences)
    return {"id": str(number), "text": text, "sentences": spans, "entities": {"a": [person]}, "omitted": [label]}


@pytest.fixture(scope="module")
def biographies(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("biographies"), random.Random(0)
    for name, count in (("train", 40), ("dev", 12)):
        lines = (json.dumps(biography(number, generator)) for number in range(count))
        (folder / f"{name}.jsonl").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module")
def with_memory(run, recipe, trained, gold_file, biographies):
    changes = [
        f"data.{name}={json.dumps([str(gold_file), f'{biographies / name}.jsonl'])}" for name in ("train", "dev")
    ]
    changes += ["head.memory=4", "encoder.window=40", "encoder.context=8", "optimiser.epochs=4", "weights=fp32"]
    result = run("train", recipe, *changes, "validate_every=1000", f"output={biographies / 'model'}")
    assert result.status == 0, result.err
    return biographies / "model"


def test_it_learns_an_antecedent_from_before_the_window_and_that_the_sentence_needs_it(run, with_memory, biographies):
    report = run("evaluate", biographies / "dev.jsonl", "--model", with_memory, "--json").rows[0]
    assert report["found"]["all"]["recall"] == 100
    assert "% found" in run("evaluate", biographies / "dev.jsonl", "--model", with_memory).out
    text = "祖父は本を買った。" + "姉が皿を見た。" * 60 + "駅で落とした。"
    *others, last = zarengine.load(with_memory)(text).predicates
    subject = last.arguments[0]
    assert (subject.case, subject.text, subject.start, subject.entity) == ("ga", "祖父", 0, "祖父")
    assert subject.needed > 0.5 > max(found.needed or 0 for other in others for found in other.arguments)


def test_the_fast_path_and_the_gpu_path_give_the_answers_that_training_sees(with_memory, biographies):
    folder = open_model(with_memory)
    documents = read_labelled([str(biographies / "dev.jsonl")])[:1]
    resolver = FusedResolver(folder, Placement(workers=2))
    features = featurise_gold(resolver.featuriser, documents)
    fast = resolver.answer(features)

    batch, _ = Examples(features, documents, 4).collate(np.array([0]), folder.config.vocabulary.padding)
    assert batch.remembered.size
    tensors = {name: torch.from_numpy(array) for name, array in vars(batch).items()}
    model = load_module(folder)
    states = model(*(tensors[name] for name in ("tokens", "words", "nodes", "lengths")))
    answered = 1 - model.scorer(states, tensors["pairs"], tensors["remembered"]).softmax(-1)[..., 0].detach().numpy()
    for row, window in enumerate(map(features.window, range(len(features.plan)))):
        np.testing.assert_allclose(fast.choices.any_probability[window.rows], answered[row, window.queries], atol=1e-3)

    pytest.importorskip("triton", reason="Triton is built for Linux only")
    from zarengine.japanese.gpu import GpuAnswerer

    batched = GpuAnswerer(model, folder.config.vocabulary.padding)(features)
    is_sure = fast.choices.best_probability > 0.6
    np.testing.assert_array_equal(batched.choices.best[is_sure], fast.choices.best[is_sure])
    np.testing.assert_allclose(batched.notes, fast.notes, atol=0.05)


def test_partial_labels_alone_are_refused(run, recipe, biographies, tmp_path):
    result = run("train", recipe, f"data.train={biographies / 'train.jsonl'}", f"output={tmp_path / 'model'}")
    assert (result.status, "complete labels" in result.err) == (2, True)


def targets_of(featuriser, path):
    documents = read_labelled([str(path)])
    features = featurise_gold(replace(featuriser, window=256), documents)
    return Examples(features, documents, 4).collate(np.array([0]), 1).batch


def test_what_is_not_labelled_stays_out_of_the_loss(featuriser, jsonl):
    # The nodes are 姉, 本, 買っ; 読ん; 好き.
    labels = [{"sentence": 1, "start": 8, "end": 10, "case": "ga", "who": "we"}]
    labels += [{"sentence": 2, "start": 12, "end": 14, "case": "o", "who": "a", "optional": True}]
    row = {"text": "姉は本を買った。読んだ。好きだ。", "sentences": [[0, 8], [8, 12], [12, 16]], "unsure": [0]}
    batch = targets_of(featuriser, jsonl([row | {"entities": {"a": ["本"]}, "omitted": labels}]))
    targets = batch.targets[0]
    assert not targets[:3].any()
    assert not targets[:, RELATIONS.index("ni") :].any()
    assert np.flatnonzero(targets[3, 0]).tolist() == [SPECIALS + referent_target("author")]
    assert np.flatnonzero(targets[4, 0]).tolist() == [SPECIALS + 1]  # the thing that is liked takes が
    # 読んだ lacks no object that is named, so no word of another sentence can be one.
    assert targets[3, 1, SPECIALS + NONE]
    assert not targets[3, 1, SPECIALS : SPECIALS + 3].any()
    assert batch.needed[0, :, 0].tolist() == [-1, -1, -1, 1, -1]
    assert batch.person[0, 3, 0] == 2


def test_only_what_a_user_checked_is_a_label(run, featuriser, jsonl):
    arguments = [{"case": "ga", "referent": "reader"}, {"case": "o", "text": "本"}]
    checked = [{"start": 8, "end": 11, "relation": relation} for relation in ("o", "ni")]
    row = {"text": "姉は本を買った。読んだ。", "predicates": [{"text": "読んだ", "arguments": arguments}]}
    path = jsonl([row | {"checked": checked}])
    assert np.argwhere(targets_of(featuriser, path).targets[0]).tolist() == [[3, 1, SPECIALS + 1], [3, 2, 0]]
    figures = run("evaluate", path, "--json").rows[0]["all_arguments"]
    assert (figures["right"], figures["predicted"], figures["gold"]) == (1, 1, 1)


def test_all_wrong_rows_are_named_at_once(run, jsonl):
    wrong = biography(0, random.Random(0)) | {"entities": {}}
    lost = {"text": "読んだ。", "predicates": [{"text": "書いた", "arguments": []}]}
    error = run("evaluate", jsonl([wrong, biography(1, random.Random(1)), lost])).err
    assert ["row 1: 'a' is no key" in error, "row 2" in error, "row 3: '書いた'" in error] == [True, False, True]


def test_evaluate_counts_as_the_outside_scorer_does(run, shared, jsonl, tmp_path):
    lines = gzip.decompress((shared / "data/japanese/documents/dev.jsonl.gz").read_bytes()).splitlines()
    (gold := tmp_path / "gold.jsonl").write_bytes(b"\n".join(lines[::8]))
    records = ({key: row[key] for key in ("id", "text", "turns") if key in row} for row in map(json.loads, lines[::8]))
    run("resolve", jsonl(records), "-o", tmp_path / "found.jsonl")
    run("restore", tmp_path / "found.jsonl", "-o", tmp_path / "written.jsonl")

    def outside(name):
        command = [sys.executable, shared / "tools/score_documents.py", "score", gold, tmp_path / name]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    report = run("evaluate", gold, "--predicted", tmp_path / "written.jsonl", "--json").rows[0]
    found = {group: figures["recall"] for group, figures in report["found"].items()}
    assert found == pytest.approx(outside("found.jsonl"), abs=0.06)
    written = {f"f1_{group}": figures["f1"] for group, figures in report["written"].items()}
    written |= {name: report["written"]["all"][name] for name in ("precision", "recall")}
    assert written == pytest.approx(outside("written.jsonl"), abs=0.06)


def test_a_labelled_dialogue_is_evaluated_with_its_speakers(run, jsonl):
    turns = [{"speaker": "A", "text": "本を読みましたか。"}, {"speaker": "B", "text": "読みました。"}]
    labels = [{"sentence": 1, "start": 10, "end": 12, "case": "ga", "who": "I"}]
    row = {"turns": turns, "sentences": [[0, 9], [10, 16]], "entities": {}, "omitted": labels}
    assert run("evaluate", jsonl([row]), "--json").rows[0]["found"]["person"]["right"] == 1

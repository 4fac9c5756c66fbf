import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import zarengine
from zarengine.japanese.konno.pzero_head import Selection
from zarengine.japanese.training.fused_task import FusedTask
from zarengine.train.loading import load_recipe
from zarengine.train.task import find_task

NOUNS = ["姉", "兄", "先生", "店員", "祖父", "友人", "本", "皿", "切符", "荷物", "駅", "色"]


@pytest.fixture(scope="module")
def corpora(knp, tmp_path_factory):
    """Train and dev files in which the object is the noun before を, and a train file with shuffled answers."""
    folder, generator = tmp_path_factory.mktemp("corpora"), random.Random(0)
    for name, count in (("train", 100), ("shuffled", 100), ("dev", 60)):
        documents = []
        for number in range(count):
            particles = generator.sample("をでとも", 4)
            answer = generator.randrange(4) if name == "shuffled" else particles.index("を")
            first = [(f"{generator.choice(NOUNS[:2] + NOUNS[6:8])}/n {mark}/p", "4D", {}) for mark in particles]
            second = [("見た/v 。/s", "-1D", {"ヲ": (0, answer)})]
            documents.append(knp(f"d{number}", [[*first, ("色/n 。/s", "-1D", {})], second]))
        (folder / f"{name}.knp").write_text("\n".join(documents), "utf-8")
    return folder


def best_score(output):
    lines = map(json.loads, Path(f"{output}.training/metrics.jsonl").read_text().splitlines())
    return max(line["score"] for line in lines if "score" in line)


@pytest.mark.parametrize(("task", "updates"), [("fused", 60), ("as", 400), ("as-pzero", 1000)])
def test_finetuning_learns_a_rule_and_nothing_from_shuffled_labels(run, recipe, corpora, tmp_path, task, updates):
    changes = [f"task={task}", f"data.dev={corpora / 'dev.knp'}", "data.gold_predicates=true", "data.joined=0"]
    changes += [f"optimiser.updates={updates}", "validate_every=1000", "optimiser.batch=12"]
    changes += [] if task == "fused" else ["optimiser.rate=4e-3", "optimiser.head_rate=4e-3"]
    for name in ("train", "shuffled"):
        run("train", recipe, *changes, f"data.train={corpora / name}.knp", f"output={tmp_path / name}")
    assert best_score(tmp_path / "train") >= 90
    assert best_score(tmp_path / "shuffled") <= 45
    assert run("evaluate", corpora / "dev.knp", "--model", tmp_path / "train", "--json").rows[0]["zero"]["f1"] >= 90
    (predicate,) = zarengine.load(tmp_path / "train")("姉で本を兄と皿も色。見た。").predicates
    assert [(predicate.text, found.case, found.kind, found.text) for found in predicate.arguments] == [
        ("見た", "o", "inter", "本")
    ]


@pytest.fixture(scope="module")
def mined(encoders, tmp_path_factory):
    """Mine text in which the first noun returns, or else any one of the four."""
    folder = tmp_path_factory.mktemp("mined")

    def call(task, family="xlm-roberta", shuffled=False):
        generator, lines = random.Random(0), []
        for nouns in (generator.sample(NOUNS[:2] + NOUNS[6:8], 4) for _ in range(800)):
            lines.append(f"{'と'.join(nouns)}。{nouns[generator.randrange(4) * shuffled]}も。")
        source, output = folder / f"{shuffled}.txt", folder / f"{task}-{family}-{shuffled}"
        if not source.exists():
            source.write_text("\n".join(lines), "utf-8")
        zarengine.mine_corpus(source, output, split="lines", task=task, encoder=str(encoders(family)))
        return output

    return call


def test_pzero_learns_a_rule_and_nothing_from_shuffled_targets(run, recipe, mined, encoders, tmp_path):
    for shuffled in (False, True):
        changes = [
            f"data.train={mined('pzero', 'bert', shuffled)}",
            f"encoder.name={encoders('bert')}",
            "optimiser.head_rate=2e-3",
        ]
        run("train", recipe, "task=pzero", *changes, f"output={tmp_path / str(shuffled)}")
    assert best_score(tmp_path / "False") == 100
    assert best_score(tmp_path / "True") <= 50


def test_cloze_learns_what_the_text_allows_and_no_more(run, recipe, mined, tmp_path):
    run(
        "train",
        recipe,
        "task=cloze",
        f"data.train={mined('cloze', shuffled=True)}",
        "encoder.freeze_embeddings=false",
        f"output={tmp_path / 'm'}",
    )
    assert 55 <= best_score(tmp_path / "m") <= 92  # particles and stops follow from their places, most nouns do not


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "deberta-v2", "modernbert"])
def test_every_task_runs_on_every_family_or_refuses_at_once(run, recipe, mined, encoders, tmp_path, family):
    quick, encoder = (
        ["optimiser.updates=2", "masking.rate=0.1", "deepspeed.checkpoint_activations=true"],
        encoders(family),
    )
    for task, loader in (("cloze", transformers.AutoModelForMaskedLM), ("pzero", transformers.AutoModel)):
        changes = [
            f"task={task}",
            f"data.train={mined(task, family)}",
            "pzero.mask_rate=0.5",
            f"encoder.name={encoder}",
        ]
        assert run("train", recipe, *quick, *changes, f"output={tmp_path / task}").status == 0
        encoder = tmp_path / task
        inputs = transformers.AutoTokenizer.from_pretrained(encoder)("姉が本を買った。", return_tensors="pt")
        assert loader.from_pretrained(encoder)(inputs["input_ids"])[0].isfinite().all()
    for task in ("fused", "as", "as-pzero"):
        result = run("train", recipe, *quick, f"task={task}", f"encoder.name={encoder}", f"output={tmp_path / task}")
        if (task, family) == ("as-pzero", "modernbert"):
            assert (result.status, "only relative positions" in result.err) == (2, True)
        else:
            assert run("resolve", "--text", "本を買った。", "--model", tmp_path / task).status == 0
    assert json.loads((tmp_path / "fused" / "zarengine.json").read_text())["head"]["selection"]


def test_the_narrowed_selection_head_gives_the_same_scores():
    selection, states = Selection(16), torch.randn(1, 7, 16)
    expected = selection(states, torch.ones(1, 7, dtype=torch.bool), torch.tensor([0]), torch.tensor([3]))[0]
    queries, keys = torch.nn.functional.linear(states[0], *selection.narrowed(32)).chunk(2, -1)
    torch.testing.assert_close((keys @ queries[3]).log_softmax(0), expected, atol=1e-4, rtol=0)


def test_shards_of_another_tokenizer_or_task_are_refused(run, recipe, mined, tmp_path):
    for folder, reason in ((mined("pzero", "bert"), "mean something else"), (mined("cloze"), "--task pzero")):
        assert reason in run("train", recipe, "task=pzero", f"data.train={folder}", f"output={tmp_path / 'm'}").err


@pytest.mark.parametrize("name", ["fused", "as-pzero"])
def test_training_takes_augmented_copies_in_turn_with_the_same_targets(recipe, gold_file, encoders, tmp_path, name):
    zarengine.augment_corpus(gold_file, tmp_path / "a", encoder=str(encoders("xlm-roberta")), copies=2, rate=0.5)
    task = find_task(name)(
        load_recipe(str(recipe), [f"task={name}", "data.train=[]", f"data.augmented={tmp_path / 'a'}"])
    )
    first, second, third = (task.batch(epoch, np.arange(24), np.random.default_rng(0)) for epoch in range(3))
    assert (first["tokens"] != second["tokens"]).any()
    np.testing.assert_array_equal(first["tokens"], third["tokens"])
    np.testing.assert_array_equal(first["targets"], second["targets"])


@pytest.mark.parametrize(("name", "shown"), [("fused", "買った落とした見た"), ("as", "買った")])
def test_masking_at_collation_spares_target_predicates_whole(recipe, encoders, name, shown):
    changes = [
        f"task={name}",
        f"encoder.name={encoders('bert')}",
        "masking.rate=0.999",
        "masking.pos=all",
        "data.joined=0",
    ]
    task = find_task(name)(load_recipe(str(recipe), changes))
    tokens = task.batch(0, np.array([0]), np.random.default_rng(0))["tokens"][0]
    assert task.featuriser.splitter.tokenizer.decode(tokens).replace(" ", "").replace("#", "") == shown


def test_naist_trains_only_its_own_relations_and_says_general(run, recipe, naist, tmp_path):
    data = [f"data.train={naist}#train", f"data.dev={naist}#dev"]
    targets = FusedTask(load_recipe(str(recipe), data)).batch(0, np.array([0]), np.random.default_rng(0))["targets"][0]
    assert targets.any((0, 2)).tolist() == [True, True, True, False, False, False, True, False]
    run("train", recipe, *data, "optimiser.epochs=40", "validate_every=40", f"output={tmp_path / 'm'}")
    report = run("evaluate", f"{naist}#test", "--model", tmp_path / "m", "--json").rows[0]
    assert (report["protocol"], report["exophora"]["f1"]) == ("gold predicates", 100)
    document = zarengine.load(tmp_path / "m", threshold=0)("市長は計画案を発表した。市長も見直すと思われる。")
    assert "general" in {found.referent for predicate in document.predicates for found in predicate.arguments}
    assert document.bridges == document.clusters == []


def test_the_demo_adapts_the_bundled_model(run, resolver, tmp_path):
    result = run("train", "demo", f"output={tmp_path / 'm'}")
    assert result.status == 0
    for report in (result.err, (tmp_path / "m" / "README.md").read_text("utf-8")):
        assert "From ja to the new model" in report
        assert "No gain" in report  # too few documents are held out to show one
    text = "にんじんを細く切る。軽く炒めて器に盛る。"
    before, after = (
        sum(found.score for p in model(text).predicates for found in p.arguments if found.referent == "reader")
        for model in (resolver, zarengine.load(tmp_path / "m"))
    )
    assert after > max(before, 2)


def test_a_users_own_task(run, monkeypatch, tmp_path):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    monkeypatch.syspath_prepend(tmp_path)  # so that what the command adds to the path is taken off again
    assert run("train", "custom_task.toml", f"output={tmp_path / 'm'}").status == 0
    assert (best_score(tmp_path / "m"), (tmp_path / "m" / "classifier.safetensors").exists()) == (1, True)


def test_symbols_keep_the_lemma_rows_that_stored_checkpoints_have(recipe, jsonl):
    def rows(text):
        corpus = jsonl([{"text": text, "predicates": []}] * 5)
        changes = [f"data.train={corpus}", f"data.dev={corpus}"]
        return len(FusedTask(load_recipe(str(recipe), changes)).featuriser.lemmas)

    assert rows("本を★と●と→で飾る。") == rows("本を皿と駅と色で飾る。")

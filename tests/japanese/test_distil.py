"""Teachers, pruning, rounding and recipes that follow one another."""

import numpy as np
import pytest

from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.training.raw_text import find_passages
from zarengine.models.encoder import load_encoder
from zarengine.models.folder import CARD, WEIGHTS, open_model
from zarengine.train.recipe import Distil


@pytest.fixture
def f1(run, gold_file):
    def score(model, *options):
        return run("evaluate", gold_file, "--model", model, "--json", *options).rows[0]["all_arguments"]["f1"]

    return score


def test_a_student_learns_from_its_teacher_what_its_own_labels_lack(
    run, recipe, trained, gold_file, jsonl, knp, f1, tmp_path
):
    texts = [document.text for document in read_labelled([str(gold_file)])]
    (own := tmp_path / "own.knp").write_text(
        knp("a", [[("雨/n が/p", "1D", {}), ("来た/v", "-1D", {"ガ": (0, 0)})]]), "utf-8"
    )
    # The student has the teacher's vocabulary, and next to none of its skill.
    blank = ["optimiser.updates=1", f"output={tmp_path / 'blank'}", "masking.rate=0.05", "seed=1"]
    assert run("train", recipe, *blank).status == 0
    changes = [f"data.train={own}", f"data.dev={own}", "optimiser.epochs=8", f"encoder.name={tmp_path / 'blank'}"]
    changes += [f"distil.teacher={trained}", f"distil.corpus={jsonl({'text': t} for t in texts)}", "distil.ratio=24"]
    assert run("train", recipe, f"output={tmp_path / 'student'}", *changes).status == 0
    assert f1(tmp_path / "blank") < 65 < 85 <= f1(tmp_path / "student")


def test_a_pruned_and_rounded_student_keeps_its_teachers_skill_in_a_smaller_file(run, recipe, trained, f1, tmp_path):
    changes = [f"encoder.name={trained}", "encoder.keep=0.5", "distil.ratio=1", "rounding=0.1", "optimiser.rate=1e-4"]
    command = ("train", recipe, f"output={(student := tmp_path / 'student')}", *changes, "optimiser.head_rate=1e-4")
    assert run(*command).status == 0
    assert min(f1(student, "--backend", backend) for backend in ("onnx", "torch")) >= 90

    def weights(model):
        tensors = open_model(model).tensors
        return sum(t.size for name, t in tensors.items() if ".layer." in name and t.dtype == np.int8)

    assert 0.35 < weights(student) / weights(trained) <= 0.5
    assert (student / WEIGHTS).stat().st_size < 0.9 * (trained / WEIGHTS).stat().st_size
    assert "kept 50%" in (student / CARD).read_text()

    # A run that is taken up again has the same shape, and a pruned model can be trained further.
    first = open_model(student).fingerprint()
    student.rename(tmp_path / "first")
    assert run(*command).status == 0
    assert open_model(student).fingerprint() == first
    assert run("train", recipe, f"output={tmp_path / 'more'}", f"encoder.name={student}").status == 0
    assert weights(tmp_path / "more") == weights(student)


def test_a_recipe_starts_from_the_one_it_comes_after_and_leaves_frozen_layers_alone(run, recipe, tmp_path):
    (first := tmp_path / "first.toml").write_text(
        recipe.read_text().replace('"unset"', '"runs/first"\nweights = "fp32"')
    )
    changes = (f"after={first}", "encoder.name=none", "encoder.frozen_layers=1", "weights=fp32")
    assert run("train", recipe, f"output={tmp_path / 'second'}", *changes).status == 0
    before, after = (open_model(tmp_path / name).tensors for name in ("first", "second"))
    layers = [f"encoder.encoder.layer.{layer}.output.dense.weight" for layer in (0, 1)]
    assert [np.array_equal(before[name], after[name]) for name in layers] == [True, False]
    assert "both write" in run("train", recipe, f"output={tmp_path / 'first'}", *changes).err


@pytest.mark.parametrize("task", ["pzero", "cloze"])
def test_what_is_pretrained_from_a_pruned_model_loads_again(run, jsonl, tmp_path, task):
    corpus = jsonl([{"text": "猫が来た。犬は猫を見た。猫は犬から逃げた。"}] * 9)
    assert run("mine", corpus, "-o", tmp_path / "mined", "--task", task, "--encoder", "ja").status == 0
    changes = [f"data.train={tmp_path / 'mined'}", "encoder.name=ja", "encoder.layers=1", "optimiser.updates=1"]
    assert run("train", f"small-{task}", f"output={tmp_path / 'encoder'}", *changes).status == 0
    encoder = load_encoder(str(tmp_path / "encoder"), masked_lm=task == "cloze", whole=True).base_model
    weight, folder = encoder.encoder.layer[0].output.dense.weight.detach().numpy(), open_model("ja")
    assert weight.shape[1] == folder.config.encoder["block_widths"][1] < encoder.config.intermediate_size
    np.testing.assert_allclose(weight, folder.floats("encoder.encoder.layer.0.output.dense.weight"), atol=1e-2)


def test_raw_documents_that_share_a_sentence_with_held_out_ones_are_dropped(jsonl):
    leaked = "前の文。雪舟（せっしゅう）は、1420年に、備中国で生まれた。"
    corpus = jsonl([{"text": leaked}, {"text": "一つ目の文である。二つ目の文である。三つ目の文である。"}])
    found = find_passages([str(corpus)], Distil(passage=10, passages=2), ["雪舟は、１４２０年に備中国で生まれた。"])
    assert list(found) == ["一つ目の文である。", "二つ目の文である。"]

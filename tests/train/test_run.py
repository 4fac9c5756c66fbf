import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from zarengine.japanese.features import featuriser_of
from zarengine.models.digests import DIGESTS
from zarengine.models.folder import CARD, CONFIG, GRAPH, TOKENIZER, WEIGHTS, open_model
from zarengine.models.network import Placement, open_network
from zarengine.models.torch_network import load_module
from zarengine.train.loading import load_recipe


def test_training_writes_a_folder_that_resolves_what_it_learnt(run, trained, gold_file):
    assert {path.name for path in trained.iterdir()} == {CARD, CONFIG, DIGESTS, GRAPH, TOKENIZER, WEIGHTS}
    for backend in ("onnx", "torch"):
        figures = run("evaluate", gold_file, "--model", trained, "--backend", backend, "--json").rows[0]
        assert min(figures[name]["f1"] for name in ("zero", "all_arguments", "bridging", "coreference")) >= 90
    log = map(json.loads, (trained.parent / "model.training" / "metrics.jsonl").read_text().splitlines())
    losses = [line["loss"] for line in log if "loss" in line]
    assert losses[-1] < losses[0] / 5
    assert b"bridging" in next((trained.parent / "model.training" / "tensorboard").iterdir()).read_bytes()


def test_a_run_is_the_same_after_recipes_gain_keys(run, recipe, trained, tmp_path):
    shutil.copytree(trained.parent, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "model.training" / "recipe.json"
    stored = json.loads(path.read_text())
    del stored["recipe"]["average"], stored["recipe"]["pzero"], stored["recipe"]["encoder"]["trim"]
    path.write_text(json.dumps(stored))
    same = ("train", recipe, f"output={tmp_path / 'model'}", "optimiser.epochs=10", "masking.rate=0.05")
    assert "already trained" in run(*same).err
    assert "differs in encoder" in run(*same, "encoder.trim=false").err


def zero_the_middle(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 512] = bytes(512)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("recipe.json", lambda path: path.write_text("")),
        ("checkpoints/latest", lambda path: path.write_bytes(bytes(20))),
        ("checkpoints/update-*", shutil.rmtree),
        ("checkpoints/update-*/*.pt", zero_the_middle),
        ("best.safetensors", zero_the_middle),
    ],
)
def test_a_damaged_working_folder_gets_one_line(run, recipe, trained, tmp_path, name, spoil):
    work = shutil.copytree(trained.parent / "model.training", tmp_path / "model.training")
    (work / "metrics.jsonl").write_bytes(b"\0\xff\n")  # the log is not needed, so its damage stops nothing
    spoil(next(work.glob(name)))
    result = run("train", recipe, f"output={tmp_path / 'model'}", "optimiser.epochs=10", "masking.rate=0.05")
    (line,) = result.err.splitlines()
    assert (result.status, "is damaged" in line, (tmp_path / "model").exists()) == (2, True, False)


def test_a_finished_or_foreign_output_is_never_overwritten(run, recipe, trained, tmp_path):
    same = ("train", recipe, f"output={trained}", "optimiser.epochs=10", "masking.rate=0.05")
    assert "already trained" in run(*same).err
    assert "differs in seed" in run(*same, "seed=1").err
    (tmp_path / "notes.txt").touch()
    assert "not empty" in run("train", recipe, f"output={tmp_path}").err


@pytest.mark.parametrize(("family", "weights"), [("bert", "int8"), ("deberta-v2", "fp32"), ("modernbert", "fp32")])
def test_any_encoder_exports_to_a_graph_that_equals_pytorch_at_any_length(
    run, recipe, encoders, stories, tmp_path, family, weights
):
    changes = (f"output={tmp_path / 'model'}", f"encoder.name={encoders(family)}", f"weights={weights}")
    assert run("train", recipe, *changes, "encoder.trim=false").status == 0
    folder = open_model(tmp_path / "model")
    features, fast, reference = (
        featuriser_of(folder)(["本", "".join(stories)]),
        open_network(folder, Placement()),
        load_module(folder),
    )
    for window in map(features.window, range(len(features.plan))):
        expected = reference(*(torch.from_numpy(array)[None] for array in window.inputs))[0].detach().numpy()
        np.testing.assert_allclose(fast.run(window.inputs), expected, atol=0.15 if weights == "int8" else 1e-4)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(run, recipe, tmp_path):
    changes = ["optimiser.epochs=3", "checkpoint_minutes=0", "head.dropout=0.2", "masking.rate=0.1", "weights=fp32"]
    command = ["train", str(recipe), f"output={tmp_path / 'broken'}", *changes]
    with subprocess.Popen([sys.executable, "-m", "zarengine", *command]) as process:
        while process.poll() is None and not list(tmp_path.glob("broken.training/checkpoints/update-[7-9]-*")):
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "broken").exists()
    assert "update 5:" not in run(*command).err
    run("train", recipe, f"output={tmp_path / 'whole'}", *changes)
    broken, whole = (open_model(tmp_path / name).tensors for name in ("broken", "whole"))
    for name, tensor in whole.items():
        np.testing.assert_allclose(broken[name], tensor, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("optimiser.epoch=3", "Did you mean optimiser.epochs?"),
        ("optimiser.epochs=many", "optimiser.epochs"),
        ("epochs", "key=value"),
        ("task=as_pzero", "Did you mean as-pzero?"),
        ("deepspeed.config=none.json", "Give a JSON file"),
        ("data.train=nothing.knp", "does not exist"),
        ("masking.pos=nouns", "Unknown part of speech"),
        ("encoder.window=4096", "encoder.window"),
        ("encoder.layers=3", "has 2 layers"),
        ("encoder.frozen_layers=3", "has 2 layers"),
        ("encoder.keep=0.5", "a trained fused model"),
        ("distil.ratio=1", "The teacher must be a fused model"),
        ("distil.teacher=ja", "other subwords"),
        ("distil.corpus=nothing", "does not exist"),
        ("after=ja-teacher", "add after=none"),
        ("optimiser.batch_tokens=500", "optimiser.batch_tokens=none"),
    ],
)
def test_a_wrong_recipe_is_refused_before_anything_is_written(run, recipe, tmp_path, change, advice):
    result = run("train", recipe, f"output={tmp_path / 'model'}", change)
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert advice in result.err


@pytest.mark.parametrize("change", ["encoder.frozen_layers=1", "encoder.keep=0.5", "distil.ratio=1"])
def test_a_key_that_the_task_would_ignore_is_refused(run, recipe, change):
    assert "The pzero task cannot" in run("train", recipe, "task=pzero", change).err


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(run, recipe, tmp_path):
    changes = ("optimiser.head_rate=1e30", "optimiser.epochs=3", "checkpoint_minutes=0")
    result = run("train", recipe, f"output={tmp_path / 'model'}", *changes)
    assert (result.status, "not finite" in result.err, (tmp_path / "model").exists()) == (2, True, False)
    (saved,) = tmp_path.glob("model.training/checkpoints/update-*/*model_states.pt")
    assert all(tensor.isfinite().all() for tensor in torch.load(saved, weights_only=False)["module"].values())


def test_packaged_recipes_load():
    names = [f"{size}-{task}" for size in ("paper", "small") for task in ("pzero", "cloze", "as", "as-pzero")]
    assert [load_recipe(name).task for name in names] == [name.partition("-")[2] for name in names]
    assert load_recipe(load_recipe("ja").after).encoder.name == "FacebookAI/xlm-roberta-base"
    assert load_recipe("ja", ["distil=none"]).distil is None


def test_the_weights_of_named_updates_are_averaged(run, recipe, tmp_path):
    assert run("train", recipe, f"output={tmp_path / 'mean'}", "average=[1, 3]", "weights=fp32").status == 0
    first, second = (load_file(tmp_path / f"mean.training/weights-{n}.safetensors")["model.merge.bias"] for n in (1, 3))
    assert (first != second).any()
    assert (open_model(tmp_path / "mean").floats("merge.bias") == ((first + second) / 2)).all()
    assert "past the last" in run("train", recipe, f"output={tmp_path / 'late'}", "average=[999]").err

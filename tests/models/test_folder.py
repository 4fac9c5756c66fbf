"""Damaged model folders, with digests and, as release 0.1 wrote them, without."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from transformers import AutoConfig, AutoModel

from zarengine.models.digests import DIGESTS
from zarengine.models.encoder import first_position
from zarengine.models.folder import CONFIG, GRAPH, TOKENIZER, WEIGHTS, find_model
from zarengine.schema.errors import ZarError
from zarengine.speech.prosody.detector import open_detector


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(find_model("en"), tmp_path / "model")


def complaint(run, folder):
    result = run("resolve", "--text", "Ann left. She ran.", "--model", folder)
    (line,) = result.err.splitlines()
    assert (result.status, result.out) == (2, "")
    assert "is damaged" in line
    return line


def change_one_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", [WEIGHTS, GRAPH, TOKENIZER])
def test_one_changed_byte_is_found(run, folder, name):
    change_one_byte(folder / name)
    assert name in complaint(run, folder)


def test_the_settings_may_be_edited(run, folder):
    (folder / CONFIG).write_text((folder / CONFIG).read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert run("resolve", "--text", "Ann left. She ran.", "--model", folder).status == 0


def test_zeroed_weights_are_refused_without_digests(run, folder):
    (folder / DIGESTS).unlink()
    save_file({name: np.zeros_like(tensor) for name, tensor in load_file(folder / WEIGHTS).items()}, folder / WEIGHTS)
    complaint(run, folder)


def test_another_models_tokenizer_is_refused_without_digests(run, folder):
    (folder / DIGESTS).unlink()
    shutil.copy(find_model("ja") / TOKENIZER, folder)
    assert "subwords" in complaint(run, folder)


def test_a_detector_with_one_changed_weight_is_refused(tmp_path):
    folder = shutil.copytree(find_model("prosody", "detector.json"), tmp_path / "detector")
    change_one_byte(folder / GRAPH)
    with pytest.raises(ZarError, match="is damaged"):
        open_detector(folder)


@pytest.mark.parametrize(("kind", "padding", "first"), [("roberta", 0, 1), ("roberta", 1, 2), ("bert", 0, 0)])
def test_the_first_position_is_the_one_that_the_encoder_looks_up(kind, padding, first):
    shape = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 8}
    encoder = AutoModel.from_config(AutoConfig.for_model(kind, pad_token_id=padding, **shape))
    looked_up = []
    encoder.embeddings.position_embeddings.register_forward_pre_hook(lambda _, ids: looked_up.append(ids[0]))
    encoder(torch.tensor([[5, 6]]))
    assert first_position(encoder) == looked_up[0][0, 0] == first

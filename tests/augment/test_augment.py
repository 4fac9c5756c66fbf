import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

import zarengine
from zarengine.japanese.corpora import read_labelled
from zarengine.models.tokenizer import load_splitter


@pytest.fixture
def augment(gold_file, encoders, tmp_path):
    def call(gold=gold_file, **options):
        folder = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        return list(zarengine.augment_corpus(gold, folder, **{"encoder": str(encoders("bert"))} | options))

    return call


@pytest.mark.parametrize(
    ("pos", "expected"),
    [
        ("all", "____買った___落とした_____見た_"),
        ("verb", "姉が本を買った。駅で落とした。本の色を見た。"),
        ("noun,particle", "____買った。__落とした。____見た。"),
        ("all-but-noun", "姉_本_買った_駅_落とした_本_色_見た_"),
    ],
)
def test_parts_of_speech_decide_and_predicates_stay(augment, encoders, pos, expected):
    first, piece = augment(pos=pos, rate=1)[0], load_splitter(str(encoders("bert"))).tokenizer.id_to_token
    assert "".join(piece(token).strip("#").replace("[MASK]", "_") for token in first.copies[0]) == expected


def test_labels_survive_and_chance_follows_the_seed_and_the_document(augment, gold_file, tmp_path):
    found = augment(copies=2, rate=0.5)
    assert [item.document for item in found] == read_labelled([str(gold_file)])
    assert any((item.copies[0] != item.copies[1]).any() for item in found)
    (last := tmp_path / "last.knp").write_text(gold_file.read_text("utf-8").split("\n\n")[-1], "utf-8")
    np.testing.assert_array_equal(augment(last, copies=2, rate=0.5)[0].copies, found[-1].copies)
    assert (augment(last, copies=2, rate=0.5, seed=1)[0].copies != found[-1].copies).any()


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "deberta-v2", "modernbert"])
def test_contextual_augmentation_puts_the_lms_best_token_where_masking_would_mask(augment, encoders, family):
    encoder = str(encoders(family))
    (masked, *_), (filled, *_) = (augment(encoder=encoder, rate=0.6, method=name) for name in ("masking", "contextual"))
    splitter, model = load_splitter(encoder), AutoModelForMaskedLM.from_pretrained(encoder)
    vocabulary, hidden = splitter.vocabulary, masked.copies[0] == splitter.vocabulary.mask
    logits = model(torch.tensor([[vocabulary.start, *masked.copies[0], vocabulary.separator]])).logits[0, 1:-1]
    logits[:, splitter.reserved] = -torch.inf
    assert hidden.any()
    np.testing.assert_array_equal(filled.copies[0], np.where(hidden, logits.argmax(1), masked.tokens))


def test_sampling_varies_but_repeats_with_its_seed(augment):
    first, second = (augment(method="contextual", temperature=1.0, rate=1, copies=2)[0].copies for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert (first[0] != first[1]).any()


def test_the_command(run, gold_file, tmp_path):
    assert "24 copies" in run("augment", gold_file, "-o", tmp_path / "out", "--rate", 1).err
    assert "[姉→MASK]" in run("inspect", tmp_path / "out", "--limit", 1).out
    assert "no trained masked-LM head" in run("augment", gold_file, "-o", tmp_path / "b", "--method", "contextual").err

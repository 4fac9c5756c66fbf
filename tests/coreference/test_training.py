import numpy as np
import pytest

from zarengine.coreference.mention_targets import mention_heads, pieces
from zarengine.models.folder import open_model
from zarengine.schema.chains import ChainDocument, Mention, Token


def made_up(path, seed, count):
    """The second sentence's noun is the first's exactly when it has no accent. Nothing else tells."""
    random, lines = np.random.default_rng(seed), []
    for number in range(count):
        lines.append(f"# newdoc id = d{seed}-{number}")
        new = random.random() < 0.5
        for entity, accent in ((1, True), (1 + new, new)):
            noun, verb = random.choice(list("本皿駅色")), random.choice(list("見買落"))
            lines += [f"1\t{noun}\t_\tN\t_\t_\t2\tnsubj\t_\tEntity=(e{entity}-x)|Accent={'Yes' if accent else 'No'}"]
            lines += [f"2\t{verb}\t_\tV\t_\t_\t0\troot\t_\tAccent=No|Boundary=Yes", ""]
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


@pytest.fixture
def trained(run, recipe, tmp_path):
    def train(name, *changes):
        corpus = made_up(tmp_path / "train.conllu", 0, 40)
        own = (
            "task=coreference",
            f"data.train={corpus}",
            "data.dev=[]",
            f"output={tmp_path / name}",
            "coreference.language=xx",
        )
        assert (
            run(
                "train", recipe, *own, "optimiser.epochs=8", "optimiser.head_rate=1e-2", "validate_every=999", *changes
            ).status
            == 0
        )
        return tmp_path / name

    return train


def test_training_learns_to_use_accents_where_they_decide(run, trained, tmp_path):
    hearing, deaf = trained("hearing"), trained("deaf", "coreference.features=[]", "coreference.pack_embeddings=true")
    test = made_up(tmp_path / "test.conllu", 1, 40)
    (report,) = run("evaluate", test, "--model", hearing, "--against", deaf, "--json").rows
    assert report["conll"]["f1"] == 100
    assert report["conll"]["against"] < 80
    assert open_model(hearing).config.options["prior"] == 0
    assert "CEAF-e" in run("evaluate", test, "--model", hearing).out


@pytest.mark.parametrize("family", ["bert", "modernbert"])
def test_other_encoders_work(run, trained, encoders, family):
    model = trained(family, f"encoder.name={encoders(family)}", "optimiser.updates=2", "deepspeed.zero=2")
    (row,) = run("resolve", "--text", "本 見\n皿 買", "--model", model, "--language", "xx").rows
    assert (row["error"], len(row["sentences"])) == (None, 2)


def test_a_coordination_is_headed_by_its_conjunction():
    syntax = [("cats", 0, "root"), ("and", 2, "cc"), ("dogs", 0, "conj")]
    tokens = [Token(text, True, 0, head=head, relation=relation) for text, head, relation in syntax]
    document = ChainDocument("d", tokens, [Mention(0, 2, "both"), Mention(0, 0, "cats"), Mention(2, 2, "dogs")])
    assert mention_heads(document) == mention_heads(document.with_tokens(head=None)) == {0: 1, 1: 0, 2: 2}


def test_a_long_document_is_cut_between_sentences():
    document = ChainDocument(
        "d", [Token("a", True, at // 7) for at in range(4900)], [Mention(at, at + 6, "e") for at in range(0, 4900, 7)]
    )
    assert [(len(piece.tokens), len(piece.mentions)) for piece in pieces(document)] == [
        (1638, 234),
        (1631, 233),
        (1631, 233),
    ]

"""Two promises to users of commit 3241873: what it stored opens whole, and programs that follow its docs still run.

That commit wrote `stored/`, by `write_artefacts.py`. Never write those files anew to make a test pass.
"""

import json
import os
import pickle
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import zarengine
from zarengine.japanese.augmented import AugmentedCorpus

HERE = Path(__file__).parent
MODIFIED = 1_800_000_000
JAPANESE = "tiny.toml data.train=gold.knp data.dev=gold.knp"


@pytest.fixture(autouse=True)
def _among_the_stored_files(tmp_path, monkeypatch):
    shutil.copytree(HERE / "stored", tmp_path, dirs_exist_ok=True)
    shutil.copytree(HERE.parent.parent / "examples", tmp_path / "examples")
    for path in tmp_path.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"{root}", bytes(tmp_path)))
    for path in tmp_path.glob("*.jsonl"):
        os.utime(path, (MODIFIED, MODIFIED))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(run):
    def call(line, status=0, **options):
        result = run(*shlex.split(line), **options)
        assert result.status == status, f"{line}\n{result.err}"
        return result

    return call


def stored_rows(name):
    return [json.loads(line) for line in Path(name).read_text("utf-8").splitlines()]


def assert_holds(found, stored):
    """All that was stored is found, though there may be new fields. Int8 scores differ a little between CPUs."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value)
    elif isinstance(stored, list):
        for own, value in zip(found, stored, strict=True):
            assert_holds(own, value)
    else:
        assert found == pytest.approx(stored, abs=0.02)


@pytest.mark.parametrize(("model", "texts"), [("fused", "first"), ("as-pzero", "first"), ("coreference", "english")])
def test_a_model_folder_gives_its_answers(command, model, texts):
    assert_holds(command(f"resolve {texts}.jsonl --model {model}").rows, stored_rows(f"{model}.answers.jsonl"))


@pytest.mark.parametrize(("model", "texts"), [("fused", "first"), ("coreference", "english")])
def test_a_model_folder_gives_its_answers_in_pytorch(command, model, texts):
    found = command(f"resolve {texts}.jsonl --model {model} --backend torch").rows
    assert_holds(found, stored_rows(f"{model}.answers.jsonl"))


def test_a_detector_gives_its_labels(command):
    (found,) = command("prosody examples/speech/new.ogg --detector detector").rows
    (stored,) = stored_rows("detector.answers.jsonl")
    labels = [{name: word[name] for name in ("text", "accent", "boundary", "nuclear")} for word in stored["words"]]
    assert_holds(found["words"], labels)


@pytest.mark.parametrize("name", ["results.jsonl", "results.parquet", "results", "restored.jsonl"])
def test_results_open_whole(command, name):
    stored = stored_rows("results.jsonl")
    arguments = [argument for predicate in stored[0]["predicates"] for argument in predicate["arguments"]]
    assert_holds(zarengine.flatten(name).to_pylist(), arguments)
    *good, rejected = command(f"restore {name}", status=1).rows
    assert_holds(good, stored[:-1])
    assert rejected["error"] == stored[-1]["error"]
    assert "ハンマー" in command(f"view {name}").out


def test_results_are_training_data(command):
    (report,) = command("evaluate fused.answers.jsonl --model fused --json").rows
    assert report["all_arguments"]["f1"] == 100


def test_an_unfinished_folder_resumes(command):
    command("resolve first.jsonl second.jsonl -o unfinished --model fused")
    rows = pq.read_table("unfinished").to_pylist()
    assert [(row["id"], row["year"]) for row in rows] == [("a", 2027), ("b", 2028)]
    assert_holds(rows[:1], stored_rows("fused.answers.jsonl"))
    assert rows[1]["predicates"][0]["arguments"][0]["text"] == "兄"
    assert json.loads(Path("unfinished/_manifest.json").read_text())["complete"]


def test_unfinished_mining_resumes(command):
    command("mine first.jsonl second.jsonl -o unfinished-mined --encoder fused")
    resumed, whole = (zarengine.MinedCorpus(name).pzero(np.arange(1)) for name in ("unfinished-mined", "mined"))
    assert [array.tolist() for array in resumed] == [array.tolist() for array in whole]


@pytest.mark.parametrize("name", ["mined", "mined-default"])
def test_mined_shards_open_whole(command, name):
    corpus = zarengine.MinedCorpus(name)
    tokens, _, masks, targets = corpus.pzero(np.arange(len(corpus)))
    assert (len(masks), len(targets), tokens[0, masks[0, 1]]) == (1, 1, corpus.vocabulary.mask)
    assert "兄が{皿 1}を買った。 | 駅で[MASK 1]を落とした。" in command(f"inspect {name}").out


def test_augmented_shards_open_whole(command):
    documents = list(AugmentedCorpus("augmented"))
    assert [len(document.copies) for document in documents] == [2] * 9
    assert sum((document.copies != document.tokens).sum() for document in documents) == 99
    assert "→MASK]" in command("inspect augmented").out


def test_augmented_shards_and_a_model_folder_are_trained_on(command):
    command(f"train {JAPANESE} data.augmented=augmented encoder.name=fused optimiser.updates=1 output=further")
    assert any(Path("further").glob("*.safetensors"))


def test_unfinished_training_resumes(command):
    changes = "encoder.name=fused optimiser.epochs=2 optimiser.head_rate=1e-3 checkpoint_minutes=0 validate_every=2"
    log = command(f"train {JAPANESE} {changes} output=finetuned").err
    assert "update 6:" in log
    assert "update 4:" not in log
    (row,) = command("resolve first.jsonl --model finetuned").rows
    assert [argument["text"] for argument in row["predicates"][-1]["arguments"]] == ["姉", "本"]


def test_the_custom_task_runs_unchanged(command, monkeypatch):
    monkeypatch.delitem(sys.modules, "custom_task", raising=False)
    command("train custom_task.toml output=politeness encoder.name=fused encoder.layers=1 optimiser.updates=2")
    assert Path("politeness/classifier.safetensors").exists()


DOCUMENTED = """
    resolve --text 姉は駅で切符を買った。 --threshold 0.2 --language ja --workers 1 --backend onnx --device cpu
    resolve examples/stories.txt --split paragraphs -o stories.parquet --max-errors 0 --address none
    resolve reviews.csv --text-field body --id-field key --encoding cp932 --input-format csv -o reviews.jsonl
    resolve first.jsonl -o folder/ --format jsonl --retry-errors
    resolve examples/speech -o chains.conllu --detector detector
    restore --text 新しい炊飯器を発売しました。 --threshold 0.5 --author 僕 --reader 君
    restore reviews.jsonl -o restored.parquet --brackets none --cases ga --base-cases
    view stories.parquet -o page.html --limit 2
    resolve gold.knp --model fused -o gold.jsonl
    view gold.jsonl --gold gold.knp -o gold.html
    flatten reviews.jsonl -o arguments.parquet
    flatten stories.parquet -o sentences.jsonl --rows sentences
    prosody examples/speech/new.ogg --relabel -o auto.jsonl
    mine examples/stories.txt -o cloze --task cloze --window 2 --max-length 64 --exclude こと,もの --cap 3
    inspect mined --mask-rate 0.5
    augment gold.knp -o masked --copies 4 --pos noun,助詞-格助詞 --rate 0.2 --seed 1 --method masking
    evaluate gold.knp --model fused --model as-pzero --against fused --raw-text --json
    evaluate gold.knp --model fused --gold-predicates
    evaluate fused.answers.jsonl --predicted as-pzero.answers.jsonl
    evaluate gold.conllu --model coreference --against en --singletons --stripped
"""


def test_the_documented_commands_run(command):
    Path("reviews.csv").write_text("key,body\n7,本を買った。すぐに読んだ。\n", "cp932")
    for line in DOCUMENTED.strip().splitlines():
        command(line)
    assert stored_rows("reviews.jsonl")[0]["id"] == "7"
    assert len(command("resolve - --split lines", stdin="本を買った。\n読んだ。\n".encode()).rows) == 2


def test_the_documented_python_runs():
    resolver = pickle.loads(pickle.dumps(zarengine.load("fused", threshold=0.5, workers=1)))
    document = resolver("姉が本を買った。駅で落とした。")
    (stored,) = stored_rows("fused.answers.jsonl")
    del stored["id"], stored["year"]
    assert_holds(document.to_dict(), stored)
    argument = document.predicates[-1].arguments[0]
    assert (argument.case, argument.kind, argument.text, argument.referent) == ("ga", "inter", "姉", None)
    assert (len(document.sentences), document["text"], document.error) == (2, document.text, None)

    assert [found.id for found in resolver.pipe(["本を買った。", {"id": "b", "text": "落とした。"}])][1] == "b"
    assert resolver.resolve_table(pa.table({"text": ["本を買った。"], "year": [2027]}))["year"][0].as_py() == 2027
    restored = document.restore(brackets="none")
    assert len(restored) == len(document.text) + sum(len(insertion.text) for insertion in restored.insertions)
    assert zarengine.flatten([document]).to_pandas()["predicate_text"].tolist()[-1] == "落とした"
    assert "落とした" in zarengine.to_html([document])
    assert len(zarengine.mine_corpus("second.jsonl", "again", encoder="fused")) == 1
    assert len(list(zarengine.augment_corpus("gold.knp", "copies", encoder="fused", copies=2))) == 9
    with pytest.raises(zarengine.ZarError):
        zarengine.load("./no-such-model")

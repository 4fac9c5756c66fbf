import io
import json
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import zarengine
from zarengine.cli import main

# No test may look for cloud credentials or metadata, or reach a model hub.
os.environ |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
os.environ |= {"HF_HUB_OFFLINE": "1", "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
os.environ |= {"TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}
os.environ |= {"OMP_NUM_THREADS": "1"}  # `make test` runs two processes, whose threads would wait for each other
ROOT = Path(__file__).parent.parent
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give the tests that start Ray or several ranks to one of the two processes, so that they never meet."""
    for item in items:
        starts_processes = item.path.parent.name == "runtime" or item.path.name == "test_launcher.py"
        item.add_marker(pytest.mark.xdist_group("processes" if starts_processes else "others"))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data" / "japanese").is_dir():
        pytest.skip("the corpora are not in ../shared, and are not ours to distribute")
    return folder


@pytest.fixture(scope="session")
def resolver():
    return zarengine.load("ja")


@pytest.fixture(scope="session")
def english():
    return zarengine.load("en")


@pytest.fixture(scope="session")
def recordings():
    """The paper's example, synthesised: `new` has an accent on "shed", and `given` has none."""
    return ROOT / "examples" / "speech"


@pytest.fixture(scope="session")
def awkward():
    lines = (ROOT / "tests" / "awkward.jsonl").read_text("utf-8").split("\n")
    return {row["id"]: row["text"] for row in map(json.loads, filter(None, lines))}


@pytest.fixture(scope="session")
def stories():
    return (ROOT / "examples" / "stories.txt").read_text("utf-8").strip().split("\n\n")


@pytest.fixture(scope="session")
def run():
    """Run the command in this process, and return its status, output, messages and JSON rows."""

    def call(*arguments, stdin=b""):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            with pytest.raises(SystemExit) as stopped:
                main([str(argument) for argument in arguments])
        signal.signal(signal.SIGTERM, handler)
        out.flush()
        text = out.buffer.getvalue().decode()
        rows = [json.loads(line) for line in text.splitlines()] if text.startswith("{") else []
        return SimpleNamespace(status=stopped.value.code, out=text, err=err.getvalue(), rows=rows)

    return call


@pytest.fixture
def jsonl(tmp_path):
    """Write records to a file in the test's folder."""

    def write(records, name="in.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def knp():
    """Make KNP text. A phrase is (words as "surface/pos", head, {tag: "referent" or (sentence, phrase)})."""
    parts = {"n": "名詞 6 普通名詞 1 * 0 * 0", "p": "助詞 9 格助詞 1 * 0 * 0", "s": "特殊 1 句点 1 * 0 * 0"}
    parts["v"] = "動詞 2 * 0 母音動詞 1 タ形 10"

    def document(name, sentences):
        lines = []
        for number, phrases in enumerate(sentences, 1):
            lines.append(f"# S-ID:{name}-{number}")
            for words, head, links in phrases:
                tags = ""
                for tag, target in links.items():
                    place = "" if isinstance(target, str) else f' sid="{name}-{target[0] + 1}" id="{target[1]}"'
                    tags += f'<rel type="{tag}" target="{"_" if place else target}"{place}/>'
                lines += [f"* {head}", f"+ {head} {tags}".strip()]
                lines += [f"{s} {s} {s} {parts[pos]} NIL" for s, pos in (word.split("/") for word in words.split())]
            lines.append("EOS")
        return "\n".join(lines) + "\n"

    return document


@pytest.fixture(scope="session")
def gold_file(knp, tmp_path_factory):
    """A small corpus with a rule to learn: the omitted subject is the first sentence's, and so is the object."""
    people, things = ["姉", "兄", "先生", "店員", "祖父", "友人"], ["本", "皿", "切符", "荷物"]
    documents = []
    for number, (person, thing) in enumerate((person, thing) for person in people for thing in things):
        both = {"ガ": (0, 0), "ヲ": (0, 1)}
        first = [(f"{person}/n が/p", "2D", {}), (f"{thing}/n を/p", "2D", {}), ("買った/v 。/s", "-1D", both)]
        second = [("駅/n で/p", "1D", {}), ("落とした/v 。/s", "-1D", both)]
        third = [(f"{thing}/n の/p", "1D", {"=": (0, 1)}), ("色/n を/p", "2D", {"ノ": (2, 0)})]
        third.append(("見た/v 。/s", "-1D", {"ガ": "著者", "ヲ": (2, 1)}))
        documents.append(knp(f"d{number}", [first, second, third]))
    path = tmp_path_factory.mktemp("gold") / "gold.knp"
    path.write_text("\n".join(documents), "utf-8")
    return path


@pytest.fixture(scope="session")
def encoders(gold_file, stories, tmp_path_factory):
    """Make a tiny encoder with random weights and a real tokenizer of its family, and return its folder."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    root = tmp_path_factory.mktemp("encoders")
    characters = sorted(set(gold_file.read_text("utf-8") + "".join(stories) + "こあ運ん") - set(" \n"))
    roles = {"cls": "[CLS]", "pad": "[PAD]", "sep": "[SEP]", "unk": "[UNK]", "mask": "[MASK]"}
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}

    def make(family):
        if (folder := root / family).exists():
            return folder
        folder.mkdir()
        if family == "bert":
            pieces = [*roles.values(), *characters, *(f"##{c}" for c in characters), "切符", "買っ", "english"]
            (folder / "vocab.txt").write_text("\n".join(pieces), "utf-8")
            options = {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": "unidic_lite"}}
            tokenizer = transformers.BertJapaneseTokenizer(str(folder / "vocab.txt"), **options)
        else:
            pieces = [*roles.values(), "▁", *characters, "切符", "を買った", "▁姉", "english"]
            backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
            backend.normalizer, backend.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
            names = {f"{role}_token": token for role, token in roles.items()}
            tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)
        tokenizer.save_pretrained(folder)
        ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}
        config = transformers.AutoConfig.for_model(family, vocab_size=len(pieces), **shape, **ids)
        if family == "deberta-v2":
            config.update({"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 16})
        if family == "modernbert":
            config.update({"local_attention": 8})
        torch.manual_seed(0)
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def naist(tmp_path_factory):
    """A folder in NAIST's format, with one document of our own in each split. Bunsetsu are "head word/tag/labels…"."""
    tags = {
        "n": "名詞,普通名詞",
        "s": "名詞,サ変名詞",
        "p": "助詞,格助詞",
        "v": "動詞,*",
        "x": "接尾辞,動詞性接尾辞",
        ".": "特殊,句点",
    }
    active, passive = 'type="pred",alt="active"', 'type="pred",alt="passive"'
    sentences = [
        ['2 市長/n/id="1" は/p', '2 計画/s 案/n/id="2" を/p', f'-1 発表/s した/v/{active},ga="1",o="2" 。/.'],
        [
            '1 市長/n/id="1" も/p',
            f'2 見直す/v/{active},ga="1",o="2" と/p',
            f'-1 思わ/v/{passive},ga="exog" れる/x 。/.',
        ],
    ]
    lines = []
    for sentence in sentences:
        for number, (head, *words) in enumerate(map(str.split, sentence)):
            lines.append(f"* {number} {head}D 0/0 0.0")
            for surface, tag, *labels in (word.split("/") for word in words):
                lines.append(
                    "\t".join([surface, f"{tags[tag]},*,*", "O", *(found.replace(",", " ") for found in labels)])
                )
        lines.append("EOS")
    folder = tmp_path_factory.mktemp("naist")
    for name in ("950101", "950112", "950117"):
        (folder / f"{name}-0000.ntc").write_text("\n".join(lines) + "\n", "utf-8")
    return folder


@pytest.fixture(scope="session")
def recipe(encoders, gold_file, tmp_path_factory):
    """A recipe that fits the small corpus in seconds."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(f"""
        output = "unset"
        data = {{ train = ["{gold_file}"], dev = ["{gold_file}"] }}
        encoder = {{ name = "{encoders("xlm-roberta")}", dropout = 0.0 }}
        head = {{ width = 32, hidden = 32, dot = 16, dropout = 0.0, lemma_dropout = 0.0 }}
        optimiser = {{ epochs = 1, batch = 4, rate = 2e-3, head_rate = 2e-2, precision = "fp32" }}
    """)
    return path


@pytest.fixture(scope="session")
def trained(run, recipe, tmp_path_factory):
    output = tmp_path_factory.mktemp("trained") / "model"
    assert run("train", recipe, f"output={output}", "optimiser.epochs=10", "masking.rate=0.05").status == 0
    return output

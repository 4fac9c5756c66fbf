"""Writes `stored/`: small files of each kind that users keep, as commit 3241873 wrote them.

With a checkout of that commit, its kernels built: PYTHONPATH=CHECKOUT python write_artefacts.py EMPTY_FOLDER
The texts and labels are a model's own. The folder's path is replaced by {root} wherever a file records it.
"""

import json
import os
import shutil
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import zarengine
from zarengine.cli import main

CHECKOUT = Path(zarengine.__file__).parent.parent
MODIFIED = 1_800_000_000
"""The time of the unfinished folders' inputs, which their plans record."""
PEOPLE, THINGS = ["姉", "兄", "先生"], ["本", "皿", "切符"]
SPEAKERS = [("Tom", "He"), ("Anna", "She")]
TINY = """
output = "unset"
validate_every = 999
encoder = { name = "encoder", dropout = 0.0 }
head = { width = 16, hidden = 16, dot = 16, dropout = 0.0, lemma_dropout = 0.0 }
optimiser = { epochs = 60, batch = 3, rate = 2e-3, head_rate = 2e-2, precision = "fp32" }
"""


def knp_document(name, person, thing):
    def word(surface, tags):
        return f"{surface} {surface} {surface} {tags} NIL\n"

    def noun(surface, particle, head):
        words = word(surface, "名詞 6 普通名詞 1 * 0 * 0") + word(particle, "助詞 9 格助詞 1 * 0 * 0")
        return f"* {head}D\n+ {head}D\n{words}"

    def verb(surface):
        links = f'<rel type="ガ" target="_" sid="{name}-1" id="0"/><rel type="ヲ" target="_" sid="{name}-1" id="1"/>'
        words = word(surface, "動詞 2 * 0 母音動詞 1 タ形 10") + word("。", "特殊 1 句点 1 * 0 * 0")
        return f"* -1D\n+ -1D {links}\n{words}EOS\n"

    first = noun(person, "が", 2) + noun(thing, "を", 2) + verb("買った")
    return f"# S-ID:{name}-1\n{first}# S-ID:{name}-2\n{noun('駅', 'で', 1)}{verb('落とした')}"


def conllu_document(number, name, pronoun, verb):
    lines = [f"# newdoc id = d{number}"]
    for subject in (name, pronoun):
        lines.append(f"1\t{subject}\t_\tN\t_\t_\t2\tnsubj\t_\tEntity=(e1-x)")
        lines.append(f"2\t{verb}\t_\tV\t_\t_\t0\troot\t_\tSpaceAfter=No")
        lines.append("3\t.\t_\tP\t_\t_\t2\tpunct\t_\t_\n")
    return "\n".join(lines) + "\n"


def write_records(name, records):
    Path(name).write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    os.utime(name, (MODIFIED, MODIFIED))


def write_inputs():
    pairs = [(person, thing) for person in PEOPLE for thing in THINGS]
    Path("gold.knp").write_text("\n".join(knp_document(f"d{n}", *pair) for n, pair in enumerate(pairs)), "utf-8")
    plots = [(*speaker, verb) for speaker in SPEAKERS for verb in ("ran", "fell", "left")]
    Path("gold.conllu").write_text("".join(conllu_document(n, *plot) for n, plot in enumerate(plots)))
    write_records("first.jsonl", [{"id": "a", "text": "姉が本を買った。駅で落とした。", "year": 2027}])
    write_records("second.jsonl", [{"id": "b", "text": "兄が皿を買った。駅で皿を落とした。", "year": 2028}])
    write_records("english.jsonl", [{"id": "c", "text": "Anna ran. She ran."}])
    turns = [{"speaker": "A", "text": "I lost my keys."}, {"speaker": "B", "text": "Where did you leave them?"}]
    story = "犯人の凶器が見つかった。犯人はハンマーを買った。すぐに捨てた。"
    write_records("mixed.jsonl", [{"text": story, "tags": ["x"]}, {"turns": turns}, {"text": 5}])
    Path("tiny.toml").write_text(TINY.lstrip())


def write_encoder():
    roles = {"cls": "[CLS]", "pad": "[PAD]", "sep": "[SEP]", "unk": "[UNK]", "mask": "[MASK]"}
    characters = sorted(set("".join(PEOPLE + THINGS) + "がを買った。駅で落とし."))
    english = ["▁Tom", "▁He", "▁Anna", "▁She", "▁ran", "▁fell", "▁left"]
    pieces = [*roles.values(), "▁", *characters, *english]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    backend.normalizer = normalizers.NFKC()
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    names = {f"{role}_token": token for role, token in roles.items()}
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names).save_pretrained("encoder")
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model("xlm-roberta", vocab_size=len(pieces), **shape)
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained("encoder")


def run(line):
    with suppress(SystemExit):
        main(line.split())


def run_until(line, module, function, calls):
    """Run a command, and interrupt it once it has called a function so many times."""
    module = import_module(module)
    real, made = getattr(module, function), []

    def counted(*arguments, **keywords):
        if len(made) == calls:
            raise KeyboardInterrupt
        made.append(None)
        return real(*arguments, **keywords)

    with patch.object(module, function, counted):
        run(line)


def write_all():
    write_inputs()
    write_encoder()
    japanese = "data.train=gold.knp data.dev=gold.knp"
    run(f"train tiny.toml {japanese} output=fused rounding=0.05")
    run(f"train tiny.toml {japanese} output=as-pzero task=as-pzero")
    run("train tiny.toml data.train=gold.conllu data.dev=gold.conllu output=coreference task=coreference")
    shutil.copytree(CHECKOUT / "zarengine/pretrained/prosody", "detector")
    for model, texts in (("fused", "first"), ("as-pzero", "first"), ("coreference", "english")):
        run(f"resolve {texts}.jsonl --model {model} -o {model}.answers.jsonl")
        shutil.rmtree(f"{model}.training")
    run(f"prosody {CHECKOUT}/examples/speech/new.ogg --detector detector -o detector.answers.jsonl")
    answers = Path("detector.answers.jsonl")
    answers.write_text(answers.read_text().replace(f"{CHECKOUT}/", ""))
    for output in ("results.jsonl", "results.parquet", "results"):
        run(f"resolve mixed.jsonl -o {output}")
    run("restore results.jsonl -o restored.jsonl")
    run("mine second.jsonl -o mined --encoder fused")
    run("mine second.jsonl -o mined-default")
    run("augment gold.knp -o augmented --encoder fused --rate 0.5 --copies 2")
    for command in ("resolve -o unfinished --model fused", "mine -o unfinished-mined --encoder fused"):
        run(f"{command} first.jsonl")
        run_until(f"{command} first.jsonl second.jsonl", "zarengine.runtime.job", "Processor", 0)
    finetune = "encoder.name=fused optimiser.epochs=2 optimiser.head_rate=1e-3 checkpoint_minutes=0 validate_every=2"
    run_until(f"train tiny.toml {japanese} {finetune} output=finetuned", "zarengine.train.loop", "run_update", 4)

    shutil.rmtree("encoder")
    shutil.rmtree("finetuned.training/tensorboard")  # its file is named after the host
    for example in (CHECKOUT / "examples").glob("custom_task.*"):
        shutil.copy(example, ".")
    for path in Path().rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(os.getcwd().encode(), b"{root}"))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    write_all()

"""Checks and times every GPU path, within ten minutes. Run this first whenever a GPU is at hand.

    python benchmarks/gpu.py                    # all steps
    python benchmarks/gpu.py compile            # the scorer's registers on sm_80 and sm_90, which needs no GPU
    python benchmarks/gpu.py --device cpu       # a rehearsal, which skips the steps that only a GPU can take

Each step runs in a process of its own, with a time limit, so one that crashes or hangs costs only itself. The
status is 1 if any step failed. The whisper step downloads Whisper's tiny model, unless --asr-model names a folder.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from zarengine.models.folder import open_model
from zarengine.schema.relations import RELATIONS, SPECIALS

EXAMPLES = Path(__file__).parent.parent / "examples"
TEXTS = (files("zarengine.bench") / "sample.txt").read_text("utf-8").strip().splitlines()
ENGLISH = "Anna bought a ticket at the station. She lost it, and a guard found it for her. "
KNP = """# S-ID:a-1
* 1D
+ 1D
本 ほん 本 名詞 6 普通名詞 1 * 0 * 0 NIL
を を を 助詞 9 格助詞 1 * 0 * 0 NIL
* -1D
+ -1D <rel type="ヲ" target="本" sid="a-1" id="0"/>
見た みた 見る 動詞 2 * 0 母音動詞 1 タ形 10 NIL
EOS
"""


@dataclass(frozen=True)
class Setting:
    """What a step works with."""

    device: str
    asr_model: str
    scratch: Path

    def corpus(self, megabytes: float) -> tuple[Path, int]:
        """Write Japanese records, most short and some long. Return their file and their number of tokens."""
        from zarengine.japanese.features import featuriser_of

        texts = [*TEXTS * 8, "".join(TEXTS * 8)]
        block = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts).encode()
        if self.device == "cpu":
            megabytes /= 500
        copies = max(1, round(megabytes * 2**20 / len(block)))
        path = self.scratch / f"corpus-{copies}.jsonl"
        path.write_bytes(block * copies)
        return path, copies * len(featuriser_of(open_model("ja"))(texts).subwords.ids)


class Finished(NamedTuple):
    """A command that has ended."""

    out: str
    err: str
    seconds: float


def command(*arguments: object, status: int = 0, **environment: str) -> Finished:
    """Run zarengine, and require an exit status."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "zarengine", *map(str, arguments)]
    result = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == status, f"status {result.returncode}: {result.stderr[-1000:]}"
    return Finished(result.stdout, result.stderr, time.perf_counter() - began)


def compile_scorer(setting: Setting) -> str:
    """The scorer kernel compiles for Ampere and Hopper, and spills no registers."""
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from zarengine.kernels.gpu_scorer import LAUNCH, kernel_constants, scorer_kernel

    head = open_model("ja").config.head
    constants = kernel_constants(len(RELATIONS), SPECIALS, head.hidden, head.dot)
    types = dict.fromkeys(scorer_kernel.arg_names, "*fp32") | {"pairs": "*u8", "best_out": "*i32", "nodes": "i32"}
    types |= dict.fromkeys(constants, "constexpr")
    aligned = {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(types.values()) if kind.startswith("*")}
    found = []
    for capability in (80, 90):
        source = ASTSource(scorer_kernel, types, constants, aligned)
        binary = setting.scratch / f"sm_{capability}.cubin"
        binary.write_bytes(triton.compile(source, GPUTarget("cuda", capability, 32), LAUNCH).asm["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary], text=True)
        registers, spilled = re.findall(r"REG:(\d+) STACK:(\d+)", usage)[0]
        found.append(f"sm_{capability}: {registers} registers, {spilled} bytes spilled")
        assert spilled == "0", found[-1]
    return "; ".join(found)


def scorer(setting: Setting) -> str:
    """The scorer kernel gives the probabilities of its reference."""
    import torch
    from triton.testing import do_bench

    from zarengine.japanese.answering import scorer_width
    from zarengine.kernels.gpu_scorer import best_answers
    from zarengine.models.scoring import choose, score_options

    folder = open_model("ja")
    head = folder.config.head
    torch.manual_seed(0)
    tables = [torch.tensor(table, device=setting.device) for table in folder.scorer_tables()]
    states = torch.randn(64, 111, scorer_width(head.hidden, head.dot), device=setting.device) / 2
    pairs = torch.randint(len(tables[0]), (64, 111, 111), dtype=torch.uint8, device=setting.device)
    expected = choose(score_options(states, pairs, *tables, head.dot))
    best, best_chance, any_chance = (part.cpu().numpy() for part in best_answers(states, pairs, *tables, head.dot))
    error = max(abs(best_chance - expected.best_probability).max(), abs(any_chance - expected.any_probability).max())
    same = (best == expected.best).mean()
    assert error < 0.02 and same > 0.99, f"probabilities differ by {error:.4f}, and {same:.2%} of answers agree"
    milliseconds = do_bench(lambda: best_answers(states, pairs, *tables, head.dot))
    return f"within {error:.4f}; {pairs.numel() / milliseconds / 1e3:,.0f} million pairs/s"


def _answers(document: Any) -> set[tuple]:
    """Return a document's arguments and mentions."""
    arguments = {(p.start, a.case, a.start, a.referent) for p in document.predicates for a in p.arguments}
    return arguments | {(found.start, found.end) for cluster in document.clusters for found in cluster.mentions}


def _agreement(model: object, texts: list[str], device: str) -> str:
    """Require nine in ten of a model's answers to be the same on a device as on the CPU. Near ties may differ."""
    import zarengine

    found = []
    for place in ("cpu", device):
        documents = zarengine.load(model, device=place).pipe(texts)
        found.append({(number, answer) for number, document in enumerate(documents) for answer in _answers(document)})
    on_cpu, on_device = found
    assert on_cpu, "the model gives no answers to compare"
    share = 2 * len(on_cpu & on_device) / (len(on_cpu) + len(on_device))
    assert share >= 0.9, f"only {share:.1%} of {len(on_cpu)} answers agree"
    return f"{share:.1%} of {len(on_cpu)} answers agree"


def answers(setting: Setting) -> str:
    """Both bundled models give the CPU's answers."""
    japanese = _agreement("ja", [*TEXTS, "".join(TEXTS * 3)], setting.device)
    english = _agreement("en", [ENGLISH, ENGLISH * 30], setting.device)
    return f"Japanese: {japanese}; English: {english}"


def fallback(setting: Setting) -> str:
    """Without a C compiler the default falls back to the CPU, and a named GPU stops the run."""
    broken = {"CC": "false", "TRITON_CACHE_DIR": str(setting.scratch / "triton")}
    by_default = command("resolve", "--text", TEXTS[0], **broken)
    assert "Running on the CPU" in by_default.err, by_default.err
    assert by_default.out == command("resolve", "--text", TEXTS[0], "--device", "cpu").out
    return command("resolve", "--text", TEXTS[0], "--device", setting.device, status=2, **broken).err.strip()


def _timed_resolve(setting: Setting, megabytes: float, address: str) -> str:
    """Time the command on a corpus, and on a tiny one for its start-up."""
    costs = []
    for size in (0, megabytes):
        path, tokens = setting.corpus(size)
        output = setting.scratch / f"results-{size}"
        finished = command("resolve", path, "-o", output, "--device", setting.device, "--address", address)
        costs.append(finished.seconds)
    start_up, seconds = costs
    return (
        f"{tokens / seconds:,.0f} tokens/s on {tokens:,} tokens, start-up included, which alone takes {start_up:.0f} s"
    )


def one_process(setting: Setting) -> str:
    """The command's speed where one process feeds the GPU."""
    return _timed_resolve(setting, 20, "none")


def all_cores(setting: Setting) -> str:
    """The command's speed where Ray's actors feed the GPU."""
    return _timed_resolve(setting, 300, "local")


def training(setting: Setting) -> str:
    """The fused model is pruned, distilled and trained, and the result gives the same answers on both devices."""
    output = setting.scratch / "fused"
    changes = ["encoder.keep=0.9", "distil.ratio=1", "optimiser.epochs=1"]
    seconds = command("train", "demo", f"output={output}", *changes).seconds
    return f"{seconds:.0f} s; {_agreement(output, TEXTS, setting.device)}"


def published(setting: Setting) -> str:
    """AS-PZERO trains and resolves."""
    output = setting.scratch / "as-pzero"
    changes = ["task=as-pzero", "distil=none", "encoder.layers=2", "optimiser.epochs=1"]
    seconds = command("train", "demo", f"output={output}", *changes).seconds
    row = json.loads(command("resolve", "--text", TEXTS[0], "--model", output, "--device", setting.device).out)
    assert row["error"] is None, row["error"]
    return f"trained in {seconds:.0f} s"


def contextual(setting: Setting) -> str:
    """Cloze pretraining runs, and its model fills masks for contextual augmentation."""
    corpus = setting.scratch / "sample.txt"
    corpus.write_text("\n".join(TEXTS * 8), "utf-8")
    mined = setting.scratch / "mined"
    encoder = setting.scratch / "cloze"
    command("mine", corpus, "-o", mined, "--task", "cloze", "--encoder", "ja", "--max-length", 128)
    changes = ["data.root=.", f"data.train={mined}", "encoder.name=ja", "optimiser.updates=4"]
    command("train", "small-cloze", f"output={encoder}", *changes)
    options = ["--method", "contextual", "--encoder", encoder, "--rate", 0.9, "--device", setting.device]
    gold = setting.scratch / "gold.knp"
    gold.write_text(KNP, "utf-8")
    seconds = command("augment", gold, "-o", setting.scratch / "copies", *options).seconds
    return f"augmented in {seconds:.0f} s"


def whisper(setting: Setting) -> str:
    """Whisper hears the example's words."""
    recording = setting.scratch / "new.ogg"  # away from its transcript
    recording.write_bytes((EXAMPLES / "speech" / "new.ogg").read_bytes())
    finished = command("transcribe", recording, "--asr-model", setting.asr_model, "--device", setting.device)
    heard = json.loads(finished.out)["text"]
    assert "cottage" in heard, heard
    return f"{finished.seconds:.0f} s"


STEPS: dict[str, Callable[[Setting], str]] = {
    "compile": compile_scorer,
    "scorer": scorer,
    "answers": answers,
    "fallback": fallback,
    "one-process": one_process,
    "all-cores": all_cores,
    "training": training,
    "published": published,
    "whisper": whisper,
    "contextual": contextual,
}
"""Each returns what it measured. The most important come first, in case time runs out."""
ONLY_ON_GPU = ("scorer", "fallback")
SECONDS = 590
SECONDS_A_STEP = 180


def run_apart(name: str, options: argparse.Namespace, deadline: float) -> bool:
    """Run a step in its own group of processes, print how it went, and say whether it passed."""
    seconds = max(0, min(SECONDS_A_STEP, deadline - time.monotonic()))
    on_cpu = options.device == "cpu"
    if on_cpu and name in ONLY_ON_GPU:
        print(f"skipped  {name}: it needs a GPU", flush=True)
        return True
    line = [sys.executable, __file__, name, "--here", "--device", options.device, "--asr-model", options.asr_model]
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    if on_cpu:
        environment["CUDA_VISIBLE_DEVICES"] = ""
    streams: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=environment, start_new_session=True, **streams) as process:
        try:
            out, err = process.communicate(timeout=None if on_cpu else seconds)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(stop, KeyboardInterrupt):
                raise
            print(f"FAILED   {name}: it did not end in the {seconds:.0f} s that it had", flush=True)
            return False
    if process.returncode:
        print(f"FAILED   {name}: {STEPS[name].__doc__}\n{err[-2000:]}", flush=True)
        return False
    print(f"passed   {name}: {out.splitlines()[-1]}", flush=True)
    return True


def main() -> None:
    """Run the steps that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(STEPS))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--asr-model", default="openai/whisper-tiny")
    parser.add_argument("--here", action="store_true", help="Run in this process, with no time limits.")
    options = parser.parse_args()
    names = options.steps or list(STEPS)
    if not set(names) <= STEPS.keys():
        parser.error(f"the steps are {', '.join(STEPS)}")
    if not options.here:
        deadline = time.monotonic() + SECONDS
        passed = [run_apart(name, options, deadline) for name in names]
        sys.exit(0 if all(passed) else 1)
    for name in names:
        with TemporaryDirectory(prefix="zarengine-") as scratch:
            print(STEPS[name](Setting(options.device, options.asr_model, Path(scratch))))


if __name__ == "__main__":
    main()

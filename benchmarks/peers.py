"""zarengine beside GiNZA and KWJA's shapes, on the same cores: python benchmarks/peers.py CORPUS...

Needs the train extra and `pip install ja_ginza`. Ours is the whole command, with its start, on all of the corpus. Each
peer runs on a sample, already loaded, both with a thread per core and with a process per core; the better counts.

KWJA's shapes have random weights, and are less than KWJA: its word encoder and its cohesion head, without its
tokenising, its character model, its other heads or its output.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from zarengine.bench.base import Bench
from zarengine.japanese.features import featuriser_of

SHAPES = {"tiny": (3, 192, 3), "base": (12, 768, 12)}  # layers, width and heads of its DeBERTa V2
PADDED, RELATIONS = 256, 6
Document = tuple[str, int]  # its text and its number of tokens
Peer = Callable[[Sequence[Document]], object]


def ginza() -> tuple[Peer, int]:
    """Return the whole `ja_ginza` pipeline, and how many documents it takes at a time."""
    import spacy

    nlp = spacy.load("ja_ginza")
    return lambda documents: list(nlp.pipe(text for text, _ in documents)), 64


def kwja(size: str, padded: bool) -> tuple[Peer, int]:
    """Return an encoder with a head that scores each pair of positions, for each relation, over the whole width."""
    import torch
    from transformers import DebertaV2Config, DebertaV2Model

    layers, width, heads = SHAPES[size]
    shape = {"num_hidden_layers": layers, "hidden_size": width, "num_attention_heads": heads}
    relative = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]}
    config = DebertaV2Config(vocab_size=32_000, intermediate_size=4 * width, share_att_key=True, **shape, **relative)
    encoder = DebertaV2Model(config).eval()
    sides = torch.nn.Linear(width, 2 * RELATIONS * width)
    weights = torch.randn(RELATIONS, width)

    @torch.inference_mode()
    def run(documents: Sequence[Document]) -> None:
        for _, tokens in documents:  # one at a time, as is KWJA's default
            for start in range(0, tokens, PADDED):
                ids = torch.randint(32_000, (1, PADDED if padded else min(PADDED, tokens - start)))
                queries, candidates = sides(encoder(ids)[0][0]).unflatten(-1, (2, RELATIONS, width)).unbind(1)
                torch.einsum("ijrh,rh->ijr", torch.nn.functional.gelu(queries[:, None] + candidates), weights)

    return run, 1


PEERS = {
    "GiNZA, which only parses": ginza,
    **{f"KWJA's {size} shape, padded to {PADDED}": partial(kwja, size, True) for size in SHAPES},
    **{f"KWJA's {size} shape, not padded": partial(kwja, size, False) for size in SHAPES},
}


def rate(name: str, documents: Sequence[Document], threads: int, seconds: float, together: Any) -> float:
    """Return the documents a second of one process."""
    import torch

    torch.set_num_threads(threads)
    run, step = PEERS[name]()
    run(documents[:step])
    together.wait()
    done = 0
    started = time.perf_counter()
    while not done or (time.perf_counter() - started < seconds and done < len(documents)):
        some = documents[done : done + step]
        run(some)
        done += len(some)
    return done / (time.perf_counter() - started)


def table(bench: Bench) -> None:
    """Time and print each row."""
    ours = len(bench.texts) / bench.resolve(bench.save(bench.texts), "-o", bench.new_path(".jsonl")).seconds
    sample = bench.sample(300_000)
    features = featuriser_of(bench.folder)(sample)
    bounds = features.subwords.bounds[features.analysis.document_sentences]
    documents = list(zip(sample, (bounds[1:] - bounds[:-1] + 2).tolist(), strict=True))
    print(f"| System | Documents/s | Ours against it |\n| --- | --- | --- |\n| zarengine | {ours:.0f} | |", flush=True)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(bench.cores, context) as pool:
        for name in PEERS:
            rates = []
            for count in {1, bench.cores}:
                setting = (bench.cores // count, bench.seconds, manager.Barrier(count))
                jobs = [pool.submit(rate, name, documents[at::count], *setting) for at in range(count)]
                rates.append(sum(job.result() for job in jobs))
            print(f"| {name} | {max(rates):.3g} | {ours / max(rates):.3g}× |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--model", default="ja")
    parser.add_argument("--seconds", type=float, default=5, help="for each way of running each peer")
    given = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with TemporaryDirectory() as scratch:
        table(Bench(given.corpus, model=given.model, seconds=given.seconds, scratch=Path(scratch)))

"""The suites that time resolving."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import numpy as np
import pyarrow as pa

from zarengine.api.resolver import Resolver
from zarengine.bench.base import Bench, Figure, timed
from zarengine.bench.baselines import bert_tokens_per_second, encoder_seconds, int8_bert_tokens_per_second, pass_lengths
from zarengine.corpus.batching import batched
from zarengine.japanese.answering import WindowAnswerer
from zarengine.japanese.features import Window, featuriser_of
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import pad
from zarengine.models.network import Placement, open_network
from zarengine.schema.errors import require_extra

_RATE = "documents/s"
_COMMAND = "command, to JSON Lines"
_QUERY_CASES = 3  # AS-PZERO runs its encoder for each predicate and case,
_QUERY_TOKENS = 4  # with a query of this length after the text


def _windows(bench: Bench, texts: list[str]) -> Iterator[Window]:
    for batch in batched(texts, len):
        features = featuriser_of(bench.folder)(batch)
        yield from map(features.window, range(len(features.plan)))


def throughput(bench: Bench) -> Iterator[Figure]:
    """The command, from raw text to written output with start-up, against the baselines and our own encoder."""
    require_extra("train", "Timing the baselines")
    count = len(bench.texts)
    output = bench.new_path(".jsonl")
    cost = bench.resolve(bench.save(bench.texts), "-o", output)
    windows, lengths = [], []
    for batch in batched(bench.texts, len):
        features = featuriser_of(bench.folder)(batch)
        windows += [features.window(index).tokens for index in range(len(features.plan))]
        document_tokens = np.diff(features.subwords.bounds[features.analysis.document_sentences])
        lengths += pass_lengths(document_tokens.tolist(), bench.folder.config.window)
    with output.open("rb") as lines:
        predicates = sum(line.count(b'"arguments":[') for line in lines)
    per_query_tokens = _QUERY_CASES * predicates * (float(np.mean(lengths)) + _QUERY_TOKENS)

    fp32_rate = bert_tokens_per_second(bench, lengths)
    baseline_seconds = {
        "one-pass BERT-base (random weights)": sum(lengths) / fp32_rate,
        "one-pass BERT-base in int8 on ONNX Runtime": sum(lengths) / int8_bert_tokens_per_second(bench, lengths),
        "per-query, projected from one-pass": max(1, per_query_tokens) / fp32_rate,
        "our encoder alone": encoder_seconds(bench, windows),
    }
    for baseline, seconds in baseline_seconds.items():
        yield Figure(_COMMAND, _RATE, count / cost.seconds, baseline, count / seconds)
    yield Figure(_COMMAND, "characters/s", sum(map(len, bench.texts)) / cost.seconds)
    yield Figure("peak memory", "MB", cost.megabytes)


def interfaces(bench: Bench) -> Iterator[Figure]:
    """The other ways in and out, against the command that writes JSON Lines. Python's times leave out loading."""
    texts = bench.texts
    source = bench.save(texts)

    def command_rate(ending: str) -> float:
        return len(texts) / bench.resolve(source, "-o", bench.new_path(ending)).seconds

    baseline = (_COMMAND, command_rate(".jsonl"))
    yield Figure("command, to Parquet", _RATE, command_rate(".parquet"), *baseline)
    yield Figure("command, to a folder", _RATE, command_rate(""), *baseline)

    resolver = Resolver(bench.folder.path, language="ja", device="cpu", workers=bench.cores)
    table = pa.table({"text": texts})
    yield Figure("resolve_table", _RATE, len(texts) / timed(lambda: resolver.resolve_table(table)), *baseline)
    seconds = timed(lambda: sum(len(document.predicates) for document in resolver.pipe(texts)))
    yield Figure("pipe", _RATE, len(texts) / seconds, *baseline)
    some = texts[: 1 + len(texts) // 10]
    yield Figure("one call per text", _RATE, len(some) / timed(lambda: list(map(resolver, some))), *baseline)


def length(bench: Bench) -> Iterator[Figure]:
    """From one sentence to the longest document."""
    yield Figure("first answer", "s", min(bench.resolve("--text", "姉は切符を買った。").seconds for _ in range(3)))
    resolver = Resolver(bench.folder.path, language="ja", device="cpu", workers=bench.cores)
    text = "".join(islice((character for text in cycle(bench.texts) for character in text + "\n"), 2_000_000))
    short = timed(partial(resolver, text[:20_000]), 2)
    long = timed(partial(resolver, text[:200_000]), 2)
    yield Figure("200,000 characters", "s", long, "20,000 characters", short)
    longest = bench.resolve(bench.save([text]), "-o", bench.new_path(".jsonl"))
    yield Figure("2,000,000 characters, command", "s", longest.seconds, "200,000 characters", long)
    yield Figure("2,000,000 characters, peak memory", "MB", longest.megabytes)


def scorer(bench: Bench) -> Iterator[Figure]:
    """The kernel against the same scoring in PyTorch, each on one core, on the model's real states."""
    require_extra("train", "Timing the baselines")
    import torch

    from zarengine.models.scoring import choose, score_options

    network = open_network(bench.folder, Placement(workers=1))
    tables = bench.folder.scorer_tables()
    dot = bench.folder.config.head.dot
    answerer = WindowAnswerer(network, tables, dot, with_notes=False)
    kernel = answerer.scorer
    windows = sorted(islice(_windows(bench, bench.texts), 400), key=lambda window: len(window.nodes))
    states = [network.run(window.inputs)[:, : answerer.width].copy() for window in windows]
    pairs = [window.pairs for window in windows]
    table, weights, bias = map(torch.from_numpy, tables)
    torch.set_num_threads(1)

    def in_the_kernel() -> None:
        for own_states, own_pairs in zip(states, pairs, strict=True):
            kernel(own_states, own_pairs, 0, len(own_states))

    @torch.inference_mode()
    def seconds_in_torch(batch_size: int) -> float:
        groups = [slice(first, first + batch_size) for first in range(0, len(windows), batch_size)]
        batches = [(torch.from_numpy(pad(states[at])), torch.from_numpy(pad(pairs[at], UNREACHABLE))) for at in groups]
        return timed(lambda: [choose(score_options(*batch, table, weights, bias, dot)) for batch in batches], 2)

    ours = len(windows) / timed(in_the_kernel, 2)
    theirs = len(windows) / min(map(seconds_in_torch, (1, 4, 16)))
    yield Figure("scorer kernel", "windows/s", ours, "PyTorch, best batch size", theirs)

"""The suites that time resolving."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import pyarrow as pa

from zarengine.api.resolver import Resolver
from zarengine.bench.base import Bench, Figure, timed
from zarengine.bench.baselines import bert_tokens_per_second, encoder_seconds
from zarengine.corpus.batching import batched
from zarengine.japanese.answering import WindowAnswerer
from zarengine.japanese.features import Window, featuriser_of
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import pad
from zarengine.models.network import Placement, open_network
from zarengine.schema.errors import require_extra

_RATE = "documents/s"
_QUERY_TOKENS, _QUERY_CASES = 4, 3


def _resolve(bench: Bench, *arguments: object) -> tuple[float, float]:
    options = ["--model", bench.folder.path, "--language", "ja", "--workers", bench.cores, "--address", "none"]
    return bench.command("resolve", *arguments, *options, "--device", "cpu")


def _windows(bench: Bench, texts: list[str]) -> Iterator[Window]:
    for batch in batched(texts, len):
        features = featuriser_of(bench.folder)(batch)
        yield from map(features.window, range(len(features.plan)))


def throughput(bench: Bench) -> Iterator[Figure]:
    """The command, from raw text to written output with start-up, against the baselines and our own encoder."""
    require_extra("train", "Timing the baselines")
    count, output = len(bench.texts), bench.new_path(".jsonl")
    seconds, peak = _resolve(bench, bench.save(bench.texts), "-o", output)
    windows, lengths = [], []
    for batch in batched(bench.texts, len):
        features = featuriser_of(bench.folder)(batch)
        windows += [features.window(index).tokens for index in range(len(features.plan))]
        # The baselines get each token once, in pieces no longer than our windows: they pay for no overlap.
        for tokens in np.diff(features.subwords.bounds[features.analysis.document_sentences]).tolist():
            pieces = -(-tokens // (bench.folder.config.window - 2))
            lengths += [tokens // (pieces or 1) + 2] * pieces
    ceiling, bert = count / encoder_seconds(bench, windows), bert_tokens_per_second(bench, lengths)
    with output.open("rb") as lines:
        predicates = sum(line.count(b'"arguments":[') for line in lines)
    per_query = _QUERY_CASES * predicates * (float(np.mean(lengths)) + _QUERY_TOKENS)

    name, ours = "command, to JSON Lines", count / seconds
    yield Figure(name, _RATE, ours, "one-pass BERT-base (random weights)", count * bert / sum(lengths))
    yield Figure(name, _RATE, ours, "per-query, projected from one-pass", count * bert / max(1, per_query))
    yield Figure(name, _RATE, ours, "our encoder alone", ceiling)
    yield Figure(name, "characters/s", sum(map(len, bench.texts)) / seconds)
    yield Figure("peak memory", "MB", peak)


def interfaces(bench: Bench) -> Iterator[Figure]:
    """The other ways in and out, against the command that writes JSON Lines. Python's times leave out loading."""
    count, source = len(bench.texts), bench.save(bench.texts)
    baseline = ("command, to JSON Lines", count / _resolve(bench, source, "-o", bench.new_path(".jsonl"))[0])
    for name, suffix in (("command, to Parquet", ".parquet"), ("command, to a folder", "")):
        yield Figure(name, _RATE, count / _resolve(bench, source, "-o", bench.new_path(suffix))[0], *baseline)
    resolver = Resolver(bench.folder.path, language="ja", device="cpu", workers=bench.cores)
    table = pa.table({"text": bench.texts})
    yield Figure("resolve_table", _RATE, count / timed(lambda: resolver.resolve_table(table)), *baseline)
    seconds = timed(lambda: sum(len(document.predicates) for document in resolver.pipe(bench.texts)))
    yield Figure("pipe", _RATE, count / seconds, *baseline)
    some = bench.texts[: 1 + count // 10]
    yield Figure("one call per text", _RATE, len(some) / timed(lambda: list(map(resolver, some))), *baseline)


def length(bench: Bench) -> Iterator[Figure]:
    """From one sentence to the longest document."""
    yield Figure("first answer", "s", min(_resolve(bench, "--text", "姉は切符を買った。")[0] for _ in range(3)))
    resolver = Resolver(bench.folder.path, language="ja", device="cpu", workers=bench.cores)
    text = "".join(islice((character for text in cycle(bench.texts) for character in text + "\n"), 2_000_000))
    short, long = (timed(lambda size=size: resolver(text[:size]), 2) for size in (20_000, 200_000))  # type: ignore[misc]
    yield Figure("200,000 characters", "s", long, "20,000 characters", short)
    seconds, peak = _resolve(bench, bench.save([text]), "-o", bench.new_path(".jsonl"))
    yield Figure("2,000,000 characters, command", "s", seconds, "200,000 characters", long)
    yield Figure("2,000,000 characters, peak memory", "MB", peak)


def scorer(bench: Bench) -> Iterator[Figure]:
    """The kernel against the same scoring in PyTorch, each on one core, on the model's real states."""
    require_extra("train", "Timing the baselines")
    import torch

    from zarengine.models.scoring import choose, score_options

    backend = WindowAnswerer(
        open_network(bench.folder, Placement(workers=1)), bench.folder.scorer_tables(), bench.folder.config.head.dot
    )
    windows = islice(_windows(bench, bench.texts), 400)
    cases = sorted(
        ((backend.network.run(window[:3]), window.pairs) for window in windows), key=lambda case: len(case[0])
    )
    table, weights, bias = (torch.from_numpy(array) for array in bench.folder.scorer_tables())
    dot = bench.folder.config.head.dot
    torch.set_num_threads(1)

    @torch.inference_mode()
    def in_torch(size: int) -> float:
        groups = (zip(*cases[at : at + size], strict=True) for at in range(0, len(cases), size))
        batches = [
            (torch.from_numpy(pad(states)), torch.from_numpy(pad(pairs, UNREACHABLE))) for states, pairs in groups
        ]
        return timed(lambda: [choose(score_options(s, p, table, weights, bias, dot)) for s, p in batches], 2)

    ours = timed(lambda: [backend.scorer(states, pairs, 0, len(states)) for states, pairs in cases], 2)
    theirs = min(map(in_torch, (1, 4, 16)))
    yield Figure("scorer kernel", "windows/s", len(cases) / ours, "PyTorch, best batch size", len(cases) / theirs)

"""The suite that times resolving on the default device, which is a GPU where there is one."""

from collections.abc import Iterator
from importlib.util import find_spec
from io import BytesIO

import pyarrow as pa

from zarengine.bench.base import Bench, Figure, one_core, timed
from zarengine.corpus.batching import batched
from zarengine.corpus.writers import write_batches
from zarengine.japanese.answering import Findings
from zarengine.japanese.argument_resolver import FusedResolver
from zarengine.japanese.features import Features, featuriser_of, pad_windows
from zarengine.models.devices import place
from zarengine.models.network import Placement
from zarengine.schema.errors import require_extra
from zarengine.text.timeline import Timeline

_RATE = "tokens/s"
_SAMPLE = 60_000  # characters
_BATCH = 32  # windows


class _Recorded:
    """Gives answers that were found before, and does only the work that feeding a GPU takes."""

    def __init__(self, findings: Findings, padding: int) -> None:
        self.findings = findings
        self.padding = padding

    def __call__(self, features: Features) -> Findings:
        pad_windows([features.window(index) for index in range(len(features.plan))], self.padding)
        return self.findings


def throughput(bench: Bench) -> Iterator[Figure]:
    """The command against plain PyTorch with the same model, and what one core can feed to a device."""
    require_extra("train", "Timing the baselines")
    folder = bench.folder
    device = str(place(folder, Placement()).device)
    featurise = featuriser_of(folder)
    sample = bench.sample(_SAMPLE)
    features = featurise(sample)
    plain_rate = len(features.subwords.ids) / _seconds_in_torch(bench, features, device)

    tokens = sum(len(featurise(batch).subwords.ids) for batch in batched(bench.texts, len))
    options = ["--model", folder.path, "--language", "ja", "--device", device]
    addresses = {f"command on {device}": "none"}
    if device != "cpu" and find_spec("ray"):
        addresses[f"command on {device}, with Ray"] = "local"
    for name, address in addresses.items():
        cost = bench.command("resolve", bench.save(bench.texts), "-o", bench.new_path(), "--address", address, *options)
        yield Figure(name, _RATE, tokens / cost.seconds, "plain PyTorch in fp32, the model alone", plain_rate)

    model = FusedResolver(folder, Placement(device=device))
    model.answer = _Recorded(model.answer(features), folder.config.vocabulary.padding)

    def all_but_the_model() -> None:
        columns = model.columns(sample, Timeline(sample, [None] * len(sample)), None)
        write_batches([pa.RecordBatch.from_pydict(columns | {"text": sample})], BytesIO(), "parquet")

    with one_core():
        yield Figure("all but the model, one core", _RATE, len(features.subwords.ids) / timed(all_but_the_model, 3))


def _seconds_in_torch(bench: Bench, features: Features, device: str) -> float:
    """Time the model in plain PyTorch, on windows that are already sorted, padded and on the device."""
    import torch

    from zarengine.models.scoring import choose
    from zarengine.models.torch_network import load_module

    model = load_module(bench.folder, device)
    padding = bench.folder.config.vocabulary.padding
    windows = sorted(map(features.window, range(len(features.plan))), key=lambda window: len(window.tokens))
    padded = (pad_windows(windows[at : at + _BATCH], padding) for at in range(0, len(windows), _BATCH))
    batches = [[torch.from_numpy(array).to(device) for array in arrays] for arrays in padded]

    @torch.inference_mode()
    def run() -> None:
        for *inputs, pairs in batches:
            choose(model.scorer(model(*inputs), pairs))

    return timed(run, 1 if device == "cpu" else 3)

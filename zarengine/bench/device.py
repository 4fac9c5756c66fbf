"""The suite that times resolving on the default device, which is a GPU where there is one."""

from collections.abc import Iterator
from importlib.util import find_spec
from io import BytesIO

import pyarrow as pa

from zarengine.bench.base import Bench, Figure, one_core, timed
from zarengine.corpus.batching import batched
from zarengine.corpus.writers import write_batches
from zarengine.japanese.argument_resolver import FusedResolver
from zarengine.japanese.features import Features, featuriser_of, pad_windows
from zarengine.kernels.scorer import Choices
from zarengine.models.devices import place
from zarengine.models.network import Placement
from zarengine.schema.errors import require_extra
from zarengine.text.timeline import Timeline

_RATE = "tokens/s"
_SAMPLE, _BATCH = 60_000, 32  # characters; windows


class _Recorded:
    """Gives answers that were found before, and does only the work that feeding a GPU takes."""

    def __init__(self, choices: Choices, padding: int) -> None:
        self.choices, self.padding = choices, padding

    def __call__(self, features: Features) -> Choices:
        pad_windows([features.window(index) for index in range(len(features.plan))], self.padding)
        return self.choices


def throughput(bench: Bench) -> Iterator[Figure]:
    """The command against plain PyTorch with the same model, and what one core can feed to a device."""
    require_extra("train", "Timing the baselines")
    folder, device = bench.folder, str(place(bench.folder, Placement()).device)
    tokens = sum(len(featuriser_of(folder)(batch).subwords.ids) for batch in batched(bench.texts, len))
    features = featuriser_of(folder)(sample := bench.sample(_SAMPLE))
    baseline = "plain PyTorch in fp32, the model alone", len(features.subwords.ids) / _plain(bench, features, device)
    options = ["--model", folder.path, "--language", "ja", "--device", device]
    for address in ["none", "local"] if device != "cpu" and find_spec("ray") else ["none"]:
        seconds = bench.command(
            "resolve", bench.save(bench.texts), "-o", bench.new_path(), "--address", address, *options
        )
        name = f"command on {device}" + (", with Ray" if address == "local" else "")
        yield Figure(name, _RATE, tokens / seconds[0], *baseline)

    model = FusedResolver(folder, Placement(device=device))
    model.answer = _Recorded(model.answer(features), folder.config.vocabulary.padding)

    def all_but_the_model() -> None:
        columns = model.columns(sample, Timeline(sample, [None] * len(sample)), None)
        write_batches([pa.RecordBatch.from_pydict(columns | {"text": sample})], BytesIO(), "parquet")

    with one_core():
        yield Figure("all but the model, one core", _RATE, len(features.subwords.ids) / timed(all_but_the_model, 3))


def _plain(bench: Bench, features: Features, device: str) -> float:
    """Return the seconds for windows that are already sorted, padded and on the device."""
    import torch

    from zarengine.models.scoring import choose
    from zarengine.models.torch_network import load_module

    model, padding = load_module(bench.folder, device), bench.folder.config.vocabulary.padding
    windows = sorted(map(features.window, range(len(features.plan))), key=lambda window: len(window.tokens))
    padded = (pad_windows(windows[at : at + _BATCH], padding) for at in range(0, len(windows), _BATCH))
    batches = [[torch.from_numpy(array).to(device) for array in arrays] for arrays in padded]

    @torch.inference_mode()
    def run() -> None:
        for *inputs, pairs in batches:
            choose(model.scorer(model(*inputs), pairs))

    return timed(run, 1 if device == "cpu" else 3)

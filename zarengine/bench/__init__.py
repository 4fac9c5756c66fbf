"""What `zarengine bench` runs."""

from collections.abc import Callable, Iterator

from zarengine.bench import device, mine, resolve, scale, speech, train
from zarengine.bench.base import Bench, Figure

SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "resolve": resolve.throughput,
    "scorer": resolve.scorer,
    "device": device.throughput,
    "interfaces": resolve.interfaces,
    "length": resolve.length,
    "coreference": speech.coreference,
    "prosody": speech.prosody,
    "recording": speech.recording,
    "transcribe": speech.transcribe,
    "mine": mine.throughput,
    "spans": mine.spans,
    "batches": mine.batches,
    "phrases": mine.phrases,
    "ray": scale.actors,
    "scale": scale.planning,
    "train": train.throughput,
}
DEFAULT = ("resolve", "scorer")

"""What `zarengine bench` runs. A suite is a function that takes a `Bench` and yields `Figure`s."""

from collections.abc import Callable, Iterator

from zarengine.bench import device_suite, mine_suites, resolve_suites, runtime_suites, speech_suites, train_suite
from zarengine.bench.base import Bench, Figure

SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "resolve": resolve_suites.throughput,
    "scorer": resolve_suites.scorer,
    "device": device_suite.throughput,
    "interfaces": resolve_suites.interfaces,
    "length": resolve_suites.length,
    "coreference": speech_suites.coreference,
    "prosody": speech_suites.prosody,
    "recording": speech_suites.recording,
    "transcribe": speech_suites.transcribe,
    "mine": mine_suites.throughput,
    "spans": mine_suites.spans,
    "batches": mine_suites.batches,
    "phrases": mine_suites.phrases,
    "ray": runtime_suites.actors,
    "scale": runtime_suites.planning,
    "train": train_suite.throughput,
}
DEFAULT = ("resolve", "scorer")

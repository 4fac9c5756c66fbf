"""What `zarengine bench` runs."""

from collections.abc import Callable, Iterator

from zarengine.bench import resolve
from zarengine.bench.base import Bench, Figure

SUITES: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "resolve": resolve.throughput,
    "scorer": resolve.scorer,
    "interfaces": resolve.interfaces,
    "length": resolve.length,
}
DEFAULT = ("resolve", "scorer")

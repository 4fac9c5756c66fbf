"""The one table of model families. A model folder names its family in `architecture`.

A row names its parts as `module:attribute`, and they are imported on first use. So resolving text never loads torch,
and the packages that ask this table (`resolve`, `evaluate`, `train`) import no family.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Family:
    """What one kind of model offers."""

    resolver: str
    """A class that answers texts. See `TextResolver` in zarengine.resolve.resolving."""
    module: str
    """A function from a `ModelFolder` to the torch module whose weights that folder holds."""
    scoreboard: str
    """A class that scores answers against a gold corpus. See `Scoreboard` in zarengine.evaluate.systems."""
    task: str
    """The `Task` that trains it. A recipe's `task` is the family's name."""
    bundled: tuple[str, ...] = ()
    """The languages whose bundled model, the folder zarengine/pretrained/LANGUAGE, is of this family."""
    prefers_gpu: bool = False
    """Whether it runs on a GPU, where there is one, without being told to."""

    def load(self, part: str) -> Any:
        """Import and return the `resolver`, `module`, `scoreboard` or `task`."""
        return resolve_name(getattr(self, part))


_KONNO = Family(
    resolver="zarengine.japanese.konno.passes:PassResolver",
    module="zarengine.japanese.konno.as_models:build_module",
    scoreboard="zarengine.japanese.metrics.argument_scoreboard:ArgumentScoreboard",
    task="zarengine.japanese.konno.as_task:PublishedTask",
    prefers_gpu=True,
)

FAMILIES = {
    "fused": Family(
        resolver="zarengine.japanese.argument_resolver:FusedResolver",
        module="zarengine.japanese.fused:build_module",
        scoreboard="zarengine.japanese.metrics.argument_scoreboard:ArgumentScoreboard",
        task="zarengine.japanese.training.fused_task:FusedTask",
        bundled=("ja",),
        prefers_gpu=True,
    ),
    "as": _KONNO,
    "as-pzero": _KONNO,
    "coreference": Family(
        resolver="zarengine.coreference.chain_resolver:ChainResolver",
        module="zarengine.coreference.mention_model:build_module",
        scoreboard="zarengine.coreference.chain_scoreboard:ChainScoreboard",
        task="zarengine.coreference.chain_task:CoreferenceTask",
        bundled=("en",),
    ),
}


def bundled_languages() -> tuple[str, ...]:
    """Return the languages that need no `--model`. The first is the default."""
    return tuple(language for family in FAMILIES.values() for language in family.bundled)

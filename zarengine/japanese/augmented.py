"""What `zarengine augment` wrote, as training reads it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zarengine.runtime.mapped import MappedFolder
from zarengine.schema.gold import LABELS, GoldDocument

FORMAT_VERSION = 1


class Augmented(NamedTuple):
    """A gold document, its own tokens, and a row of tokens for each copy."""

    document: GoldDocument
    tokens: np.ndarray
    copies: np.ndarray


class AugmentedCorpus(MappedFolder):
    """A folder that `zarengine augment` has finished."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder, "augment", FORMAT_VERSION)

    def __iter__(self) -> Iterator[Augmented]:
        for batch in self.batches:
            for row in batch.to_pylist():
                if not row["error"]:
                    document = GoldDocument.from_json(row[LABELS])
                    yield Augmented(document, np.array(row["tokens"], np.int32), np.array(row["copies"], np.int32))

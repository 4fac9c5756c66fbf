"""A run's figures, as JSON Lines and for TensorBoard."""

import json
import sys
from pathlib import Path

from tensorboardX import SummaryWriter


class Metrics:
    """Goes on from `done` updates, and forgets what a killed run logged after those."""

    def __init__(self, work: Path, done: int) -> None:
        self._path = work / "metrics.jsonl"
        lines = self._path.read_text().splitlines(keepends=True) if self._path.exists() else []
        self._path.write_text(
            "".join(line for line in lines if line.endswith("\n") and json.loads(line)["update"] <= done)
        )
        self._board = SummaryWriter(str(work / "tensorboard"), purge_step=done + 1)

    def log(self, update: int, figures: dict[str, float], shown: bool = False) -> None:
        """Record some figures, and if asked show them."""
        with self._path.open("a") as log:
            print(json.dumps({"update": update} | figures), file=log)
        for name, value in figures.items():
            self._board.add_scalar(name, value, update)
        if shown:
            print(
                f"update {update}:", ", ".join(f"{name} {value:g}" for name, value in figures.items()), file=sys.stderr
            )

    def close(self) -> None:
        """Write out what is pending."""
        self._board.close()

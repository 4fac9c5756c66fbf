"""DeepSpeed checkpoints that a kill at any moment cannot spoil."""

import shutil
from pathlib import Path
from typing import Any

import torch


def save_checkpoint(engine: Any, folder: Path, done: int) -> None:
    """Save the state after `done` updates, and only then let go of the one before."""
    tag = f"update-{done}"
    engine.save_checkpoint(folder, tag, client_state={"done": done}, save_latest=False)
    torch.distributed.barrier()
    if engine.global_rank == 0:
        (folder / "latest.partial").write_text(tag)
        (folder / "latest.partial").replace(folder / "latest")
        for older in folder.glob("update-*"):
            if older.name != tag:
                shutil.rmtree(older)


def load_checkpoint(engine: Any, folder: Path) -> int:
    """Restore the last whole checkpoint, if there is one, and return the number of updates done."""
    if not (folder / "latest").exists():
        return 0
    return engine.load_checkpoint(str(folder))[1]["done"]

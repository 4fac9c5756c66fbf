"""DeepSpeed checkpoints, and the best weights on dev, saved so that a kill at any moment cannot spoil them.

The order of the data and all chance follow from the seed and the number of updates, so that number is all that a
checkpoint needs to hold of them.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from zarengine.corpus.atomic import replacing
from zarengine.schema.errors import ZarError

BEST, PRUNED = "best.safetensors", "pruned.safetensors"


def require_finite(value: torch.Tensor, name: str) -> None:
    """Stop the run unless a number is finite."""
    if not value.isfinite():
        raise ZarError(f"{name} not finite. The last good checkpoint is kept. Train anew with a lower optimiser.rate.")


def save_checkpoint(engine: Any, folder: Path, done: int) -> None:
    """Save the state after `done` updates, and only then let go of the one before."""
    weights = (getattr(parameter, "ds_tensor", parameter).detach() for parameter in engine.module.parameters())
    torch.distributed.all_reduce(total := torch.stack([part.float().sum().to(engine.device) for part in weights]).sum())
    require_finite(total, "The weights are")
    tag = f"update-{done}-of-{engine.world_size}-ranks"
    engine.save_checkpoint(
        str(folder), tag, client_state={"done": done}, save_latest=False, exclude_frozen_parameters=True
    )
    torch.distributed.barrier()
    if engine.global_rank == 0:
        with replacing(folder / "latest") as draft:
            draft.write_text(tag)
        for older in folder.glob("update-*"):
            if older.name != tag:
                shutil.rmtree(older)


def load_checkpoint(engine: Any, folder: Path) -> int:
    """Restore the last whole checkpoint, if there is one, and return the number of updates done."""
    if not (folder / "latest").exists():
        return 0
    ranks = int((folder / "latest").read_text().split("-")[3])
    if engine.zero_optimization() and ranks != engine.world_size:
        raise ZarError(f"ZeRO split the checkpoint in {folder} over {ranks} ranks. Resume with as many.")
    return engine.load_checkpoint(str(folder), load_module_strict=False)[1]["done"]


def keep_if_best(module: nn.Module, score: float, work: Path) -> None:
    """Save a module's trained weights, unless better ones are there."""
    if (work / BEST).exists():
        with safe_open(work / BEST, "pt") as stored:
            if float(stored.metadata()["score"]) > score:
                return
    save_weights(module, work / BEST, {"score": str(float(score))})


def save_weights(module: nn.Module, path: Path, notes: dict[str, str] | None = None) -> None:
    """Save a module's trained weights."""
    trained = {
        name: weight.detach().cpu().clone() for name, weight in module.named_parameters() if weight.requires_grad
    }
    with replacing(path) as draft:
        save_file(trained, draft, notes)


def load_chosen(module: nn.Module, work: Path, average: Sequence[int]) -> None:
    """Give a module the mean of its weights after some updates, or with none of those the best on dev."""
    found = [load_file(work / name) for name in [f"weights-{update}.safetensors" for update in average] or [BEST]]
    module.load_state_dict({name: sum(own[name] for own in found) / len(found) for name in found[0]}, strict=False)
    module.eval()

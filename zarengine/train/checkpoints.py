"""DeepSpeed checkpoints, and the best weights on dev, saved so that a kill at any moment cannot spoil them.

The order of the data and all chance follow from the seed and the number of updates, so that number is all that a
checkpoint needs to hold of them. `work` is always the run's working folder, OUTPUT.training.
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

BEST = "best.safetensors"
PRUNED = "pruned.safetensors"
_CHECKPOINTS = "checkpoints"
_LATEST = "latest"  # the file that names the last whole checkpoint


def require_finite(value: torch.Tensor, name: str) -> None:
    """Stop the run unless a number is finite."""
    if not value.isfinite():
        raise ZarError(f"{name} not finite. The last good checkpoint is kept. Train anew with a lower optimiser.rate.")


def has_checkpoint(work: Path) -> bool:
    """Say whether a run has saved anything that it learnt."""
    return (work / _CHECKPOINTS / _LATEST).exists()


def save_checkpoint(engine: Any, work: Path, done: int) -> None:
    """Save the state after `done` updates, and only then delete the checkpoint before it."""
    require_finite(_sum_of_weights(engine), "The weights are")
    folder = work / _CHECKPOINTS
    tag = f"update-{done}-of-{engine.world_size}-ranks"
    engine.save_checkpoint(
        str(folder), tag, client_state={"done": done}, save_latest=False, exclude_frozen_parameters=True
    )
    torch.distributed.barrier()
    if engine.global_rank == 0:
        with replacing(folder / _LATEST) as draft:
            draft.write_text(tag)
        for older in folder.glob("update-*"):
            if older.name != tag:
                shutil.rmtree(older)


def _sum_of_weights(engine: Any) -> torch.Tensor:
    """Return the sum of all ranks' weights, which is finite only if each of them is."""
    total = torch.zeros((), device=engine.device)
    for parameter in engine.module.parameters():
        own_part = getattr(parameter, "ds_tensor", parameter)  # ZeRO 3 keeps this rank's part there
        total += own_part.detach().float().sum().to(engine.device)
    torch.distributed.all_reduce(total)
    return total


def load_checkpoint(engine: Any, work: Path) -> int:
    """Restore the last whole checkpoint, if there is one, and return the number of updates done."""
    if not has_checkpoint(work):
        return 0
    folder = work / _CHECKPOINTS
    _, _, _, ranks, _ = (folder / _LATEST).read_text().split("-")
    if engine.zero_optimization() and int(ranks) != engine.world_size:
        raise ZarError(f"ZeRO split the checkpoint in {folder} over {ranks} ranks. Resume with as many.")
    _, client_state = engine.load_checkpoint(str(folder), load_module_strict=False)
    return client_state["done"]


def keep_if_best(module: nn.Module, score: float, work: Path) -> None:
    """Save a module's trained weights, unless better ones are there."""
    if (work / BEST).exists():
        with safe_open(work / BEST, "pt") as stored:
            if float(stored.metadata()["score"]) > score:
                return
    save_weights(module, work / BEST, {"score": str(float(score))})


def weights_after(update: int, work: Path) -> Path:
    """Return the file that holds the weights after an update that the recipe averages."""
    return work / f"weights-{update}.safetensors"


def save_weights(module: nn.Module, path: Path, notes: dict[str, str] | None = None) -> None:
    """Save those of a module's weights that learn."""
    trained = {
        name: weight.detach().cpu().clone() for name, weight in module.named_parameters() if weight.requires_grad
    }
    with replacing(path) as draft:
        save_file(trained, draft, notes)


def load_chosen(module: nn.Module, work: Path, average: Sequence[int]) -> None:
    """Give a module the mean of its weights after the updates in `average`, or without any the best on dev."""
    paths = [weights_after(update, work) for update in average] or [work / BEST]
    saved = [load_file(path) for path in paths]
    means = {name: sum(weights[name] for weights in saved) / len(saved) for name in saved[0]}
    module.load_state_dict(means, strict=False)
    module.eval()

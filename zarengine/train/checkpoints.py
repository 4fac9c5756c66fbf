"""DeepSpeed checkpoints, and the best weights on dev, saved so that a kill at any moment cannot spoil them.

The order of the data and all chance follow from the seed and the number of updates, so that number is all that a
checkpoint needs to hold of them. `work` is always the run's working folder, OUTPUT.training.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn

from zarengine.corpus.atomic import replacing
from zarengine.models.digests import check_digests, new_digest, write_digests
from zarengine.schema.errors import ZarError

BEST = "best.safetensors"
PRUNED = "pruned.safetensors"
_CHECKPOINTS = "checkpoints"
_LATEST = "latest"  # the file that names the last whole checkpoint
_TAG = re.compile(r"update-\d+-of-(?P<ranks>\d+)-ranks")


@contextmanager
def reading_saved(path: Path, work: Path) -> Iterator[None]:
    """Turn any failure to read a part of the working folder into the one line that says what to do."""
    try:
        yield
    except (ZarError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # torch, pickle and safetensors have no common base for their errors
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ZarError(
            f"{path} is damaged ({cause}). Restore it from a copy, or delete {work} to train anew."
        ) from error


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
    unfinished = folder / f"unfinished-{tag}"
    engine.save_checkpoint(
        str(folder), unfinished.name, client_state={"done": done}, save_latest=False, exclude_frozen_parameters=True
    )
    torch.distributed.barrier()
    if engine.global_rank == 0:
        _commit_checkpoint(unfinished, tag)
    torch.distributed.barrier()  # no rank may begin the next one while leftovers are deleted


def _commit_checkpoint(unfinished: Path, tag: str) -> None:
    """Give what all ranks have written its digests and its name, make it the latest, and delete all others."""
    folder = unfinished.parent
    write_digests(unfinished, sorted(path.name for path in unfinished.glob("*.pt")))
    shutil.rmtree(folder / tag, ignore_errors=True)  # a killed run may have got this far
    with replacing(folder / tag) as draft:
        unfinished.rename(draft)
    with replacing(folder / _LATEST) as draft:
        draft.write_text(tag)
    for other in folder.iterdir():
        if other.is_dir() and other.name != tag:
            shutil.rmtree(other)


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
    with reading_saved(folder / _LATEST, work):
        tag = _TAG.fullmatch((folder / _LATEST).read_text().strip())
        if tag is None or not (folder / tag.group()).is_dir():
            raise ValueError("it names no checkpoint that is there")
    if engine.zero_optimization() and int(tag["ranks"]) != engine.world_size:
        raise ZarError(f"ZeRO split the checkpoint in {folder} over {tag['ranks']} ranks. Resume with as many.")
    with reading_saved(folder / tag.group(), work):
        check_digests(folder / tag.group())
        _, client_state = engine.load_checkpoint(str(folder), tag.group(), load_module_strict=False)
        return client_state["done"]


def keep_if_best(module: nn.Module, score: float, work: Path) -> None:
    """Save a module's trained weights, unless better ones are there."""
    if (work / BEST).exists():
        with reading_saved(work / BEST, work), safe_open(work / BEST, "pt") as stored:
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
        save_file(trained, draft, (notes or {}) | {"digest": _digest(trained)})


def read_weights(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """Return the weights and the notes that `save_weights` wrote into the working folder."""
    with reading_saved(path, path.parent), safe_open(path, "pt") as stored:
        names = stored.keys()
        weights = {name: stored.get_tensor(name) for name in names}
        notes = stored.metadata() or {}
        if "digest" in notes and notes["digest"] != _digest(weights):  # release 0.1 wrote none
            raise ValueError("its weights are not those that were saved")
    return weights, notes


def _digest(weights: dict[str, torch.Tensor]) -> str:
    digest = new_digest()
    for name in sorted(weights):
        digest.update(weights[name].flatten().view(torch.uint8).numpy())
    return digest.hexdigest()


def load_chosen(module: nn.Module, work: Path, average: Sequence[int]) -> None:
    """Give a module the mean of its weights after the updates in `average`, or without any the best on dev."""
    paths = [weights_after(update, work) for update in average] or [work / BEST]
    saved = [weights for weights, _ in map(read_weights, paths)]
    means = {name: sum(weights[name] for weights in saved) / len(saved) for name in saved[0]}
    module.load_state_dict(means, strict=False)
    module.eval()

"""Pruning as the first step of a run: one rank does it, once, and the working folder keeps the result."""

import json
from pathlib import Path

import torch

from zarengine.japanese.features import Features, pad_windows
from zarengine.japanese.fused import FusedModel
from zarengine.models.blocks import narrow
from zarengine.models.cpu import suit_to_cpu
from zarengine.models.pruning import prune
from zarengine.train.checkpoints import PRUNED, read_weights, save_weights
from zarengine.train.engine import uses_bf16
from zarengine.train.recipe import Recipe
from zarengine.train.schedule import plan_epoch

_BATCHES, _TOKENS = 64, 1500  # the sample that pruning judges by


def shrink(model: FusedModel, features: Features, padding: int, recipe: Recipe, work: Path) -> None:
    """Prune a model to the recipe's `encoder.keep`."""
    path = work / PRUNED
    learns = {name: weight.requires_grad for name, weight in model.named_parameters()}
    if torch.distributed.get_rank() == 0 and not path.exists():
        device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cpu":
            suit_to_cpu(model)
        settings = recipe.optimiser.model_copy(update={"batch_tokens": _TOKENS})
        plan = plan_epoch(features.plan.lengths, settings, recipe.seed, 0)[:_BATCHES]
        padded = (pad_windows([features.window(at) for at in some], padding) for some in plan)
        batches = [[torch.from_numpy(array).to(device) for array in arrays] for arrays in padded]
        prune(model.to(device), batches, recipe.encoder.keep, uses_bf16(settings))
        widths = json.dumps(model.encoder.config.block_widths)
        save_weights(model.encoder.encoder.requires_grad_(), path, {"widths": widths})
    torch.distributed.barrier()
    weights, notes = read_weights(path)
    model.encoder.config.block_widths = json.loads(notes["widths"])
    narrow(model.cpu().encoder).encoder.load_state_dict(weights)
    for name, weight in model.named_parameters():
        weight.requires_grad_(learns[name])

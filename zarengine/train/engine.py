"""Starts DeepSpeed, under its launcher or alone. A *rank* is one process of a run, with one device."""

import copy
import json
import os
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import deepspeed
import torch
from deepspeed.accelerator import get_accelerator
from torch import nn

from zarengine.models.cpu import suit_to_cpu
from zarengine.models.encoder import avoid_cudnn_attention
from zarengine.models.torch_network import has_bf16
from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Optimiser, Recipe

_PRECISION_KEYS = ("bf16", "fp16")  # of DeepSpeed's configuration


def _keep_to_loopback() -> None:
    """Make ranks that are all on this machine listen on no other interface."""
    if os.environ.get("MASTER_ADDR", "localhost") in ("localhost", "127.0.0.1"):
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")


def meet(store: Any, rank: int, ranks: int) -> None:
    """Join ranks that are all on this machine, through a store that needs no port."""
    _keep_to_loopback()
    backend = get_accelerator().communication_backend_name()
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=ranks)


def join_ranks() -> int:
    """Return this process's rank. Without a launcher it is alone, and listens on loopback only."""
    # DeepSpeed would spend over a minute compiling a shortcut between CPU ranks. No setting turns that off, only this
    # private table, so pyproject.toml pins DeepSpeed's range.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    _keep_to_loopback()
    if "RANK" not in os.environ and not torch.distributed.is_initialized():
        os.environ["LOCAL_RANK"] = "0"
        meet(torch.distributed.HashStore(), rank=0, ranks=1)
    deepspeed.init_distributed(auto_mpi_discovery=False, verbose=False)
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        avoid_cudnn_attention()
    return torch.distributed.get_rank()


def uses_bf16(settings: Optimiser) -> bool:
    """Say whether passes run in bfloat16, which is only faster where the hardware has it."""
    if settings.precision != "auto":
        return settings.precision == "bf16"
    return has_bf16(torch.device("cuda" if torch.cuda.is_available() else "cpu"))


def deepspeed_config(recipe: Recipe) -> dict[str, Any]:
    """Return DeepSpeed's configuration: the recipe's settings, under those of the user's own JSON file."""
    path = recipe.deepspeed.config
    users = _read_users_config(path) if path else {}
    sets_precision = any(users.get(key, {}).get("enabled") for key in _PRECISION_KEYS)
    autocast = uses_bf16(recipe.optimiser) and not sets_precision
    config = {
        "gradient_clipping": recipe.optimiser.clip,
        "torch_autocast": {"enabled": autocast, "dtype": "bfloat16", "lower_precision_safe_modules": []},
        "zero_optimization": {"stage": recipe.deepspeed.zero, "overlap_comm": False},
        "zero_force_ds_cpu_optimizer": False,
        **users,
        # The recipe fixes the batch, and the loop ends each update itself, so these are formalities.
        "train_micro_batch_size_per_gpu": 1,
        "gradient_accumulation_steps": 1,
        "managed_gradient_accumulation": False,
    }
    config.pop("train_batch_size", None)
    if '"auto"' in json.dumps(config):
        raise ZarError(f'{path} has "auto" values, which only the Hugging Face Trainer fills in. Write them out.')
    return config


def _read_users_config(path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(path).read_text("utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise ZarError(f"Cannot read deepspeed.config {path}: {error}. Give a JSON file.") from error


def start_engine(module: nn.Module, recipe: Recipe, updates: int) -> Any:
    """Return the DeepSpeed engine that trains a module for so many updates.

    Where DeepSpeed would partition or round the weights, it gets a copy; `fetch_weights` brings them back.
    """
    config = deepspeed_config(recipe)
    if get_accelerator().device_name() == "cpu":
        suit_to_cpu(module)
    if config["zero_optimization"].get("stage") or any(key in config for key in _PRECISION_KEYS):
        module = copy.deepcopy(module)
    if recipe.deepspeed.checkpoint_activations:
        _checkpoint_activations(module)
    groups = _parameter_groups(module, recipe.optimiser)
    schedule = partial(_linear_schedule, warmup=recipe.optimiser.warmup, updates=updates)
    engine, *_ = deepspeed.initialize(
        model=module,
        model_parameters=groups,
        optimizer=None if "optimizer" in config else torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True),
        lr_scheduler=None if "scheduler" in config else schedule,
        config=config,
    )
    engine.enable_backward_allreduce = engine.world_size > 1 or engine.zero_optimization()
    return engine


def _checkpoint_activations(module: nn.Module) -> None:
    """Make a module's encoder save memory, by computing its activations again in the backward pass."""
    encoder: Any = next((part for part in module.modules() if hasattr(part, "gradient_checkpointing_enable")), None)
    if encoder is None:
        raise ZarError("The task has no Hugging Face encoder. Leave out deepspeed.checkpoint_activations.")
    encoder.gradient_checkpointing_enable({"use_reentrant": False, "determinism_check": "none"})


def _parameter_groups(module: nn.Module, settings: Optimiser) -> list[dict[str, Any]]:
    """Return the optimiser's groups: the encoder has its own rate, and only matrices decay."""
    by_kind = defaultdict(list)
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            in_encoder = "encoder." in name
            is_matrix = parameter.ndim > 1
            by_kind[in_encoder, is_matrix].append(parameter)
    return [
        {
            "params": parameters,
            "lr": settings.rate if in_encoder else settings.head_rate,
            "weight_decay": settings.weight_decay if is_matrix else 0.0,
        }
        for (in_encoder, is_matrix), parameters in by_kind.items()
    ]


def _linear_schedule(optimiser: torch.optim.Optimizer, warmup: float, updates: int) -> Any:
    """Return a schedule whose rate rises in the warm-up, and then falls to nothing at the last update."""
    rising = max(1, round(warmup * updates if warmup < 1 else warmup))
    falling = max(1, updates - rising)

    def share_of_rate(done: int) -> float:
        return min((done + 1) / rising, (updates - done) / falling)

    return torch.optim.lr_scheduler.LambdaLR(optimiser, share_of_rate)


@torch.no_grad()
def fetch_weights(engine: Any, module: nn.Module) -> None:
    """Give a task's own module the engine's weights, on every rank, and make it ready for inference."""
    if engine.module is not module:
        for trained, plain in zip(engine.module.parameters(), module.parameters(), strict=True):
            with deepspeed.zero.GatheredParameters([trained]):
                plain.copy_(trained)
    module.to(engine.device).eval()

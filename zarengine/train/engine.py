"""Starts DeepSpeed, under its launcher or alone."""

import copy
import json
import os
import sys
from pathlib import Path
from typing import Any

import deepspeed
import torch
from deepspeed.accelerator import get_accelerator
from torch import nn

from zarengine.models.cpu import suit_to_cpu
from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Optimiser, Recipe


def _keep_to_loopback() -> None:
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
    # DeepSpeed would spend over a minute compiling a shortcut between ranks that share a CPU. Gloo does without.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    _keep_to_loopback()
    if "RANK" not in os.environ and not torch.distributed.is_initialized():
        os.environ["LOCAL_RANK"] = "0"
        meet(torch.distributed.HashStore(), 0, 1)
    deepspeed.init_distributed(auto_mpi_discovery=False, verbose=False)
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    return torch.distributed.get_rank()


def uses_bf16(settings: Optimiser) -> bool:
    """Say whether passes run in bfloat16, which is only faster where the hardware has it."""
    if settings.precision != "auto":
        return settings.precision == "bf16"
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()


def deepspeed_config(recipe: Recipe) -> dict[str, Any]:
    """Return DeepSpeed's configuration: the recipe's settings, under those of the user's own JSON file."""
    path, theirs = recipe.deepspeed.config, {}
    try:
        theirs = dict(json.loads(Path(path).read_text("utf-8-sig"))) if path else {}
    except (OSError, ValueError, TypeError) as error:
        raise ZarError(f"Cannot read deepspeed.config {path}: {error}. Give a JSON file.") from error
    has_precision = any(theirs.get(name, {}).get("enabled") for name in ("bf16", "fp16"))
    autocast = uses_bf16(recipe.optimiser) and not has_precision
    config = {
        "gradient_clipping": recipe.optimiser.clip,
        "torch_autocast": {"enabled": autocast, "dtype": "bfloat16", "lower_precision_safe_modules": []},
        "zero_optimization": {"stage": recipe.deepspeed.zero, "overlap_comm": False},
        "zero_force_ds_cpu_optimizer": False,
        **theirs,
        # The recipe fixes the batch, and the loop ends each update itself, so these are formalities.
        "train_micro_batch_size_per_gpu": 1,
        "gradient_accumulation_steps": 1,
        "managed_gradient_accumulation": False,
    }
    config.pop("train_batch_size", None)
    if '"auto"' in json.dumps(config):
        raise ZarError(f'{path} has "auto" values, which only the Hugging Face Trainer fills in. Write them out.')
    return config


def start_engine(module: nn.Module, recipe: Recipe, updates: int) -> Any:
    """Return the DeepSpeed engine that trains a module for so many updates.

    Where DeepSpeed would partition or round the weights, it gets a copy; `fetch_weights` brings them back.
    """
    config, settings = deepspeed_config(recipe), recipe.optimiser
    if get_accelerator().device_name() == "cpu":
        suit_to_cpu(module)
    if config["zero_optimization"].get("stage") or "bf16" in config or "fp16" in config:
        module = copy.deepcopy(module)
    if recipe.deepspeed.checkpoint_activations:
        encoder = next((part for part in module.modules() if hasattr(part, "gradient_checkpointing_enable")), None)
        if encoder is None:
            raise ZarError("The task has no Hugging Face encoder. Leave out deepspeed.checkpoint_activations.")
        encoder.gradient_checkpointing_enable({"use_reentrant": False, "determinism_check": "none"})  # type: ignore[operator]
    parts: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            parts.setdefault(("encoder." in name, parameter.ndim > 1), []).append(parameter)
    groups = [
        {
            "params": found,
            "lr": settings.rate if in_encoder else settings.head_rate,
            "weight_decay": settings.weight_decay * decays,
        }
        for (in_encoder, decays), found in parts.items()
    ]
    rising = max(1, round(settings.warmup * (updates if settings.warmup < 1 else 1)))

    def schedule(optimiser: torch.optim.Optimizer) -> Any:
        return torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda done: min((done + 1) / rising, (updates - done) / max(1, updates - rising))
        )

    engine = deepspeed.initialize(
        model=module,
        model_parameters=groups,
        optimizer=None if "optimizer" in config else torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True),
        lr_scheduler=None if "scheduler" in config else schedule,
        config=config,
    )[0]
    engine.enable_backward_allreduce = engine.world_size > 1 or engine.zero_optimization()
    return engine


@torch.no_grad()
def fetch_weights(engine: Any, module: nn.Module) -> None:
    """Give a task's own module the engine's weights, on every rank, and make it ready for inference."""
    if engine.module is not module:
        for trained, plain in zip(engine.module.parameters(), module.parameters(), strict=True):
            with deepspeed.zero.GatheredParameters([trained]):
                plain.copy_(trained)
    module.to(engine.device).eval()

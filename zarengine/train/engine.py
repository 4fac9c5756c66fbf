"""Starts DeepSpeed, under its launcher or alone."""

import os
import sys
from typing import Any

import deepspeed
import torch
from deepspeed.accelerator import get_accelerator
from torch import nn

from zarengine.models.cpu import suit_to_cpu
from zarengine.train.recipe import Optimiser


def join_ranks() -> tuple[int, int]:
    """Return this process's rank and the number of ranks. Without a launcher it is alone, on loopback."""
    if "RANK" not in os.environ and not torch.distributed.is_initialized():
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        os.environ.update(LOCAL_RANK="0", GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
        # DeepSpeed would spend over a minute compiling its way of talking to other ranks on the same machine.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        backend = get_accelerator().communication_backend_name()
        torch.distributed.init_process_group(backend, store=torch.distributed.HashStore(), rank=0, world_size=1)
    deepspeed.init_distributed(auto_mpi_discovery=False, verbose=False)
    return torch.distributed.get_rank(), torch.distributed.get_world_size()


def uses_bf16(settings: Optimiser) -> bool:
    """Say whether passes run in bfloat16, which is only faster where the hardware has it."""
    if settings.precision != "auto":
        return settings.precision == "bf16"
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()


def start_engine(module: nn.Module, settings: Optimiser, updates: int) -> Any:
    """Return the DeepSpeed engine that trains a module for so many updates."""
    if get_accelerator().device_name() == "cpu":
        suit_to_cpu(module)
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            groups.setdefault(("encoder." in name, parameter.ndim > 1), []).append(parameter)
    optimiser = torch.optim.AdamW(
        [
            {
                "params": parameters,
                "lr": settings.rate if in_encoder else settings.head_rate,
                "weight_decay": settings.weight_decay if decays else 0.0,
            }
            for (in_encoder, decays), parameters in groups.items()
        ],
        betas=(0.9, 0.98),
        fused=True,
    )
    rising = max(1, round(settings.warmup * updates))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: min((done + 1) / rising, (updates - done) / max(1, updates - rising))
    )
    config = {
        # The loop marks where updates end and scales the loss, so these two are formalities.
        "train_micro_batch_size_per_gpu": 1,
        "gradient_accumulation_steps": 1,
        "gradient_clipping": settings.clip,
        "torch_autocast": {"enabled": uses_bf16(settings), "dtype": "bfloat16", "lower_precision_safe_modules": []},
    }
    engine = deepspeed.initialize(model=module, optimizer=optimiser, lr_scheduler=schedule, config=config)[0]
    engine.enable_backward_allreduce = engine.world_size > 1
    return engine

"""The same loop under Ray Train. All workers must see the corpora and the output at the same paths."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from zarengine.runtime.cluster import LOCAL, connected
from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Recipe


def _work(settings: dict[str, Any]) -> None:
    import ray.train
    import torch

    from zarengine.train.run import run_recipe

    os.chdir(settings["folder"])
    if not torch.distributed.is_initialized():
        rank, ranks = ray.train.get_context().get_world_rank(), ray.train.get_context().get_world_size()
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(ranks), MASTER_ADDR="127.0.0.1")
        from zarengine.train.engine import meet

        meet(torch.distributed.FileStore(settings["meeting"], ranks), rank, ranks)
    try:
        run_recipe(settings["recipe"])
    except ZarError as error:
        Path(settings["complaint"]).write_text(str(error))
        raise


def train_on_ray(recipe: Recipe, address: str, workers: int | None) -> None:
    """Train with a worker per GPU, or on a cluster without any with one worker, unless told how many."""
    (parent := Path(recipe.output).expanduser().resolve().parent).mkdir(parents=True, exist_ok=True)
    with connected(address, logs=True) as ray, TemporaryDirectory(prefix=".ray-", dir=parent) as scratch:
        from ray.train import RunConfig, ScalingConfig, TrainingFailedError
        from ray.train.backend import Backend
        from ray.train.torch import TorchConfig, TorchTrainer

        class OnOneMachine(TorchConfig):
            """Torch's own rendezvous listens on every interface, so on a private Ray ranks meet in a file."""

            backend_cls = type("NoRendezvous", (Backend,), {"share_cuda_visible_devices": True})

        resources, complaint = ray.cluster_resources(), Path(scratch, "complaint")
        gpus = int(resources.get("GPU", 0))
        workers = workers or gpus or 1
        if address == LOCAL and workers > (gpus or resources["CPU"]):
            raise ZarError(f"This machine has no room for {workers} workers. Give fewer with --workers.")
        cores = max(1, int(resources.get("CPU", 1)) // workers) if address == LOCAL else 1
        settings = {"recipe": recipe, "folder": os.getcwd(), "meeting": f"{scratch}/meeting", "complaint": complaint}
        trainer = TorchTrainer(
            _work,
            train_loop_config=settings,
            torch_config=OnOneMachine() if address == LOCAL else TorchConfig(),
            scaling_config=ScalingConfig(num_workers=workers, use_gpu=gpus > 0, resources_per_worker={"CPU": cores}),
            run_config=RunConfig(storage_path=scratch),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            if complaint.exists():
                raise ZarError(complaint.read_text()) from error
            raise

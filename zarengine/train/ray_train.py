"""The same loop under Ray Train. All workers must see the corpora and the output at the same paths."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

from zarengine.runtime.cluster import LOCAL, connected
from zarengine.schema.errors import ZarError
from zarengine.train.recipe import Recipe


class _Assignment(TypedDict):
    """What each worker is sent."""

    recipe: Recipe
    folder: str
    """The driver's current folder, from which the recipe's paths count."""
    meeting: str
    """The file through which the ranks of a private Ray find each other."""
    complaint: Path
    """The file in which a worker leaves a `ZarError`'s message, which Ray would bury in a traceback."""


def train_on_ray(recipe: Recipe, address: str, workers: int | None) -> None:
    """Train with a worker per GPU, or on a cluster without any with one worker, unless told how many."""
    parent = Path(recipe.output).expanduser().resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    is_private = address == LOCAL
    with connected(address, logs=True) as ray, TemporaryDirectory(prefix=".ray-", dir=parent) as scratch:
        from ray.train import RunConfig, TrainingFailedError
        from ray.train.torch import TorchConfig, TorchTrainer

        complaint = Path(scratch, "complaint")
        assignment = _Assignment(recipe=recipe, folder=os.getcwd(), meeting=f"{scratch}/meeting", complaint=complaint)
        trainer = TorchTrainer(
            _work,
            train_loop_config=assignment,
            torch_config=_without_rendezvous() if is_private else TorchConfig(),
            scaling_config=_scaling(ray.cluster_resources(), workers, is_private),
            run_config=RunConfig(storage_path=scratch),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            if complaint.exists():
                raise ZarError(complaint.read_text()) from error
            raise


def _scaling(resources: dict[str, float], workers: int | None, is_private: bool) -> Any:
    """Return how many workers there are and what each gets. On a private Ray they share out all cores."""
    from ray.train import ScalingConfig

    gpus = int(resources.get("GPU", 0))
    cores = int(resources.get("CPU", 1))
    workers = workers or gpus or 1
    if is_private and workers > (gpus or cores):
        raise ZarError(f"This machine has no room for {workers} workers. Give fewer with --workers.")
    cores_each = max(1, cores // workers) if is_private else 1
    return ScalingConfig(num_workers=workers, use_gpu=gpus > 0, resources_per_worker={"CPU": cores_each})


def _without_rendezvous() -> Any:
    """Return settings under which Ray does not join the ranks. Torch's rendezvous would listen on every interface."""
    from ray.train.backend import Backend
    from ray.train.torch import TorchConfig

    class NoRendezvous(Backend):
        share_cuda_visible_devices = True

    class OnOneMachine(TorchConfig):
        backend_cls = NoRendezvous

    return OnOneMachine()


def _work(assignment: _Assignment) -> None:
    """Be one rank of the run."""
    import ray.train
    import torch

    from zarengine.train.engine import meet
    from zarengine.train.run import run_recipe

    os.chdir(assignment["folder"])
    if not torch.distributed.is_initialized():
        context = ray.train.get_context()
        rank = context.get_world_rank()
        ranks = context.get_world_size()
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(ranks), MASTER_ADDR="127.0.0.1")
        meet(torch.distributed.FileStore(assignment["meeting"], ranks), rank, ranks)
    try:
        run_recipe(assignment["recipe"])
    except ZarError as error:
        assignment["complaint"].write_text(str(error))
        raise

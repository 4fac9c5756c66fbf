"""`zarengine train`."""

from typing import Annotated

from typer import Argument, Option

from zarengine.runtime.cluster import job_address
from zarengine.schema.errors import ZarError, require_extra


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or the name of a recipe in the package, such as ja.")],
    overrides: Annotated[list[str] | None, Argument(metavar="KEY=VALUE", help="Changes to the recipe.")] = None,
    address: Annotated[str | None, Option(help="Run under Ray Train: a cluster's address, auto or local.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Ray's workers. Default: one per GPU, or else one.")] = None,
) -> None:
    """Train a model. The same command resumes after an interruption.

    \b
    zarengine train ja data.root=corpora output=runs/ja
    deepspeed --module zarengine.train ja data.root=corpora output=runs/ja
    """
    require_extra("train", "Training")
    from zarengine.train.loading import check_recipe, load_recipe

    check_recipe(loaded := load_recipe(recipe, overrides or []))
    if address := address or job_address():
        from zarengine.train.ray_train import train_on_ray

        train_on_ray(loaded, address, workers)
    elif workers:
        raise ZarError("--workers counts Ray's. Add --address local, or use the deepspeed launcher.")
    else:
        from zarengine.train.run import run_recipe

        run_recipe(loaded)

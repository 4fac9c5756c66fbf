"""`zarengine train`."""

from typing import Annotated

from typer import Argument

from zarengine.schema.errors import require_extra


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or the name of a recipe in the package, such as ja.")],
    overrides: Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Changes to the recipe.")] = None,
) -> None:
    """Train a model. The same command resumes after an interruption.

    \b
    zarengine train ja data.root=corpora output=runs/ja
    deepspeed --module zarengine.train ja data.root=corpora output=runs/ja
    """
    require_extra("train", "Training")
    from zarengine.train.recipe import check_recipe, load_recipe

    check_recipe(loaded := load_recipe(recipe, overrides or []))
    from zarengine.train.run import run_recipe

    run_recipe(loaded)

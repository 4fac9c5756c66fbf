"""Reads recipes from TOML files and `key=value` overrides, and says what is wrong with them."""

import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS
from zarengine.corpus.gold_files import find_gold
from zarengine.schema.errors import ZarError
from zarengine.train.recipe import PACKAGED, Recipe, Section


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a TOML file or a packaged recipe, and apply `key=value` overrides. `key=none` removes a key or a table."""
    packaged = {path.stem: path for path in sorted(PACKAGED.glob("*.toml"))}
    path = packaged.get(name, Path(name))
    if not path.is_file():
        raise ZarError(f"There is no recipe {name}. Give a TOML file or one of: {', '.join(packaged)}.")
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ZarError(f"{name} is not TOML in UTF-8: {error}. Correct the file.") from error
    for override in overrides:
        _apply_override(fields, override)
    try:
        return Recipe(**fields)
    except ValidationError as error:
        raise ZarError(_explain(error)) from error


def earlier_recipe(recipe: Recipe) -> Recipe:
    """Return the recipe that one comes `after`: on the same corpora and devices, with its output alongside."""
    earlier = load_recipe(recipe.after or "")
    machine_settings = recipe.optimiser.model_dump(include={"tokens", "precision"})
    changes = {
        "output": str(Path(recipe.output).parent / Path(earlier.output).name),
        "seed": recipe.seed,
        "deepspeed": recipe.deepspeed,
        "checkpoint_minutes": recipe.checkpoint_minutes,
        "data": recipe.data.model_copy(update={"joined": earlier.data.joined}),
        "optimiser": earlier.optimiser.model_copy(update=machine_settings),
    }
    return earlier.model_copy(update=changes)


def check_recipe(recipe: Recipe, later: Sequence[Path] = ()) -> None:
    """Refuse at once what would fail later, or be ignored. `later` are the outputs of the recipes after it."""
    output = Path(recipe.output)
    if output in later:
        raise ZarError(f"A recipe and one that it comes after both write {output}. Set another output.")
    if recipe.after:
        if "name" in recipe.encoder.model_fields_set:
            raise ZarError(f"The recipe starts from the model of {recipe.after}. To use encoder.name, add after=none.")
        check_recipe(earlier_recipe(recipe), [*later, output])
    if recipe.optimiser.batch_tokens and "batch" in recipe.optimiser.model_fields_set:
        raise ZarError("The recipe sizes updates in tokens. To use optimiser.batch, add optimiser.batch_tokens=none.")
    if recipe.encoder.context > recipe.encoder.window // 2:
        raise ZarError("Recipe key encoder.context is over half of encoder.window. Lower it.")
    _check_against_task(recipe)


def _check_against_task(recipe: Recipe) -> None:
    """Refuse keys that the recipe's task would ignore, and corpora that it would not find."""
    from zarengine.train.task import OUR_TASKS, find_task  # only now, since it takes seconds to import torch

    task = find_task(recipe.task)
    data = recipe.data
    if recipe.encoder.frozen_layers and not task.can_freeze_layers:
        raise ZarError(f"The {recipe.task} task cannot freeze layers. Add encoder.frozen_layers=none.")
    if recipe.encoder.keep < 1 and not task.can_prune:
        raise ZarError(f"The {recipe.task} task cannot be pruned. Add encoder.keep=none.")
    if recipe.distil:
        if not task.can_distil:
            raise ZarError(f"The {recipe.task} task cannot be distilled. Add distil=none.")
        find_files(data.locate(recipe.distil.corpus), ENDINGS)
    if recipe.task in OUR_TASKS and not data.train and not data.augmented:
        raise ZarError("There is nothing to train on. Name a corpus with data.train=PATH.")
    if task.gold_endings:
        held_out = recipe.distil.held_out if recipe.distil else []
        find_gold(data.locate(data.train + data.dev + held_out), task.gold_endings)


def _apply_override(fields: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    *section_names, name = key.split(".")
    table = fields
    for section_name in section_names:
        if isinstance(table, dict):
            table = table.setdefault(section_name, {})
    if not equals or not isinstance(table, dict):
        raise ZarError(f"Cannot read {override!r}. Write key=value, such as optimiser.epochs=3.")
    if text == "none":
        table.pop(name, None)
    else:
        table[name] = _read_value(key, text)


def _read_value(key: str, text: str) -> Any:
    """Return an override's value. Pydantic reads numbers and booleans from strings, so only lists need TOML."""
    if text.startswith("["):
        try:
            return tomllib.loads(f"list = {text}")["list"]
        except ValueError as error:
            example = f'{key}=["a", "b"]'
            raise ZarError(f"Cannot read the list in {key}={text}. Quote its items: '{example}'.") from error
    takes_list = get_origin(_key_types(Recipe).get(key)) is list
    return [text] if takes_list else text


def _key_types(section: type[Section], prefix: str = "") -> dict[str, Any]:
    """Return the type of every key in a section and in those inside it, by dotted name."""
    types = {}
    for name, field in section.model_fields.items():
        types[prefix + name] = field.annotation
        for choice in get_args(field.annotation) or [field.annotation]:
            if isinstance(choice, type) and issubclass(choice, Section):
                types |= _key_types(choice, f"{prefix}{name}.")
    return types


def _explain(error: ValidationError) -> str:
    """Return the message for one of a recipe's problems. An unknown key comes first, as it may cause the others."""
    problems = error.errors()
    unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
    problem = (unknown or problems)[0]
    key = ".".join(map(str, problem["loc"]))
    if unknown:
        (nearest,) = get_close_matches(key, _key_types(Recipe), n=1, cutoff=0)
        return f"Unknown recipe key {key}. Did you mean {nearest}?"
    return f"Recipe key {key}: {problem['msg'].lower()}. Correct it in the recipe, or with {key}=VALUE."

"""Reads recipes from TOML files and `key=value` overrides, and says what is wrong with them."""

import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from zarengine.corpus.files import find_files
from zarengine.corpus.formats import CONLL_ENDINGS, ENDINGS
from zarengine.corpus.gold_files import find_gold
from zarengine.corpus.result_files import RESULT_ENDINGS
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
        _apply(fields, override)
    try:
        return Recipe(**fields)
    except ValidationError as error:
        raise ZarError(_explain(error)) from error


def earlier_recipe(recipe: Recipe) -> Recipe:
    """Return the recipe that one comes `after`: on the same corpora and devices, with its output alongside."""
    earlier = load_recipe(recipe.after or "")
    shared = {key: getattr(recipe, key) for key in ("seed", "deepspeed", "checkpoint_minutes")}
    machine = recipe.optimiser.model_dump(include={"tokens", "precision"})
    return earlier.model_copy(
        update=shared
        | {
            "output": str(Path(recipe.output).parent / Path(earlier.output).name),
            "data": recipe.data.model_copy(update={"joined": earlier.data.joined}),
            "optimiser": earlier.optimiser.model_copy(update=machine),
        }
    )


def check_recipe(recipe: Recipe, later: Sequence[Path] = ()) -> None:
    """Refuse at once what would fail later, or be ignored. `later` are the outputs of the recipes after it."""
    if (output := Path(recipe.output)) in later:
        raise ZarError(f"A recipe and one that it comes after both write {output}. Set another output.")
    if recipe.after:
        if "name" in recipe.encoder.model_fields_set:
            raise ZarError(f"The recipe starts from the model of {recipe.after}. To use encoder.name, add after=none.")
        check_recipe(earlier_recipe(recipe), [*later, output])
    if recipe.optimiser.batch_tokens and "batch" in recipe.optimiser.model_fields_set:
        raise ZarError("The recipe sizes updates in tokens. To use optimiser.batch, add optimiser.batch_tokens=none.")
    if recipe.encoder.frozen_layers and recipe.task not in ("fused", "as", "as-pzero"):
        raise ZarError(f"The {recipe.task} task cannot freeze layers. Add encoder.frozen_layers=none.")
    if recipe.encoder.context > recipe.encoder.window // 2:
        raise ZarError("Recipe key encoder.context is over half of encoder.window. Lower it.")
    if recipe.distil and recipe.task != "fused":
        raise ZarError(f"Only the fused task can be distilled. Add distil=none to train {recipe.task}.")
    if recipe.encoder.keep < 1 and recipe.task != "fused":
        raise ZarError(f"Only the fused task can be pruned. Add encoder.keep=none to train {recipe.task}.")
    if recipe.distil:
        find_files(recipe.data.locate(recipe.distil.corpus), ENDINGS)
        find_gold(recipe.data.locate(recipe.distil.held_out), RESULT_ENDINGS)
    if ":" not in recipe.task:
        if not recipe.data.train + recipe.data.augmented:
            raise ZarError("There is nothing to train on. Name a corpus with data.train=PATH.")
        if recipe.task not in ("pzero", "cloze", "prosody"):
            endings = CONLL_ENDINGS if recipe.task == "coreference" else RESULT_ENDINGS
            find_gold(recipe.data.locate(recipe.data.train + recipe.data.dev), endings)


def _apply(fields: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    *sections, last = key.split(".")
    for section in sections:
        fields = fields.setdefault(section, {}) if isinstance(fields, dict) else fields
    if not equals or not isinstance(fields, dict):
        raise ZarError(f"Cannot read {override!r}. Write key=value, such as optimiser.epochs=3.")
    # Pydantic reads numbers and booleans from strings, so only lists need TOML's syntax.
    try:
        fields[last] = tomllib.loads(f"list = {text}")["list"] if text.startswith("[") else text
    except ValueError as error:
        raise ZarError(f'Cannot read the list in {override!r}. Quote its items: \'{key}=["a", "b"]\'.') from error
    if text == "none":
        del fields[last]
    elif key in (
        "data.train",
        "data.dev",
        "data.augmented",
        "distil.corpus",
        "distil.held_out",
        "coreference.prosody",
        "coreference.features",
    ) and isinstance(fields[last], str):
        fields[last] = [text]


def _keys(section: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        inner = (get_args(field.annotation) or [field.annotation])[0]
        is_section = isinstance(inner, type) and issubclass(inner, Section)
        keys += [prefix + name, *(_keys(inner, f"{prefix}{name}.") if is_section else [])]  # type: ignore[arg-type]
    return keys


def _explain(error: ValidationError) -> str:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"Unknown recipe key {key}. Did you mean {get_close_matches(key, _keys(Recipe), 1, 0)[0]}?"
    return f"Recipe key {key}: {problem['msg'].lower()}. Correct it in the recipe, or with {key}=VALUE."

"""The model card that training writes."""

from pathlib import Path

from zarengine.models.folder import CARD
from zarengine.train.recipe import Recipe


def _names(locations: list[str]) -> str:
    return ", ".join(f"`{Path(location).name}`" for location in locations)


def write_card(folder: Path, recipe: Recipe, subject: str, notes: str, figures: dict[str, dict[str, float]]) -> None:
    """Write what the recipe says of the model, and its F1 on dev for each way of running it."""
    encoder, data = recipe.encoder, recipe.data
    names = list(next(iter(figures.values())))
    table = [["Weights", *names], ["---"] * (1 + len(names))]
    table += [[kind, *(f"{row[name]:.1f}" for name in names)] for kind, row in figures.items()]
    source = Path(encoder.name).name if Path(encoder.name).is_dir() else encoder.name
    layers = f"the first {encoder.layers} layers of " if encoder.layers else ""
    taught = data.train + (recipe.distil.corpus if recipe.distil else [])
    lines = [
        f"# A zarengine model for {subject}",
        "",
        f"The `{recipe.task}` model" + ("," if recipe.task == "prosody" else f" on {layers}`{source}`,"),
        f"trained on {_names(data.train + data.augmented)}.",
        *([f"Pruning kept {encoder.keep:.0%} of the weights in the encoder's layers."] if encoder.keep < 1 else []),
        *([f"It also learnt from a teacher's answers on {_names(taught)}."] if recipe.distil else []),
        "",
        "## F1 on dev",
        "",
        f"On {_names(data.dev) or 'held-out training documents'}, {notes}",
        "",
        *(f"| {' | '.join(row)} |" for row in table),
        "",
        recipe.card.strip(),
    ]
    (folder / CARD).write_text("\n".join(lines).strip() + "\n", "utf-8")

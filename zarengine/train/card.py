"""The model card that training writes."""

from pathlib import Path

from zarengine.models.folder import CARD
from zarengine.train.recipe import Recipe


def write_card(folder: Path, recipe: Recipe, threshold: float, figures: dict[str, dict[str, float]]) -> None:
    """Write what the recipe says of the model, and its F1 on dev for each way of running it."""
    encoder = recipe.encoder
    names = list(next(iter(figures.values())))
    table = [["Weights", *names], ["---"] * (1 + len(names))]
    table += [[kind, *(f"{row[name]:.1f}" for name in names)] for kind, row in figures.items()]

    def corpora(locations: list[str]) -> str:
        return ", ".join(f"`{Path(location).name}`" for location in locations)

    source = Path(encoder.name).name if Path(encoder.name).is_dir() else encoder.name
    lines = [
        "# A zarengine model for Japanese",
        "",
        "Finds arguments (ga, o, ni and ga2), bridging and coreference in raw text.",
        f"It is {f'the first {encoder.layers} layers of ' if encoder.layers else ''}`{source}` under the fused head,",
        f"trained for {recipe.optimiser.epochs} epochs on {corpora(recipe.data.train)}.",
        *([f"It also learnt from a teacher's answers on {corpora(recipe.distil.corpus)}."] if recipe.distil else []),
        "",
        "## F1 on dev",
        "",
        f"On {corpora(recipe.data.dev)} together, from raw text.",
        f"The same documents calibrated the scores and chose the threshold, {threshold}.",
        "",
        *(f"| {' | '.join(row)} |" for row in table),
        "",
        recipe.card.strip(),
    ]
    (folder / CARD).write_text("\n".join(lines).strip() + "\n", "utf-8")

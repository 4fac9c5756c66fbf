"""The model card: a README.md that says how a model was trained and how it scores."""

from pathlib import Path

from zarengine.models.folder import CARD
from zarengine.train.recipe import Recipe

Figures = dict[str, dict[str, float]]
"""For each kind of weights, such as int8, the model's scores by name."""


def write_card(
    folder: Path, recipe: Recipe, subject: str, notes: str, figures: Figures, has_encoder: bool = True
) -> None:
    """Write a model's card. `notes` finishes the sentence that begins "On the dev corpus, "."""
    lines = [
        f"# A zarengine model for {subject}",
        "",
        *_origin(recipe, has_encoder),
        "",
        "## F1 on dev",
        "",
        f"On {_corpus_names(recipe.data.dev) or 'held-out training documents'}, {notes}",
        "",
        *_table(figures),
        "",
        recipe.card.strip(),
    ]
    (folder / CARD).write_text("\n".join(lines).strip() + "\n", "utf-8")


def _origin(recipe: Recipe, has_encoder: bool) -> list[str]:
    """Return the lines that say what the model started from and what it learnt from."""
    encoder = recipe.encoder
    data = recipe.data
    source = Path(encoder.name).name if Path(encoder.name).is_dir() else encoder.name
    layers = f"the first {encoder.layers} layers of " if encoder.layers else ""
    base = f" on {layers}`{source}`" if has_encoder else ""
    lines = [f"The `{recipe.task}` model{base},", f"trained on {_corpus_names(data.train + data.augmented)}."]
    if encoder.keep < 1:
        lines.append(f"Pruning kept {encoder.keep:.0%} of the weights in the encoder's layers.")
    if recipe.distil:
        lines.append(f"It also learnt from a teacher's answers on {_corpus_names(data.train + recipe.distil.corpus)}.")
    return lines


def _table(figures: Figures) -> list[str]:
    names = list(next(iter(figures.values())))
    rows = [["Weights", *names], ["---"] * (1 + len(names))]
    for weights, scores in figures.items():
        rows.append([weights, *(f"{scores[name]:.1f}" for name in names)])
    return [f"| {' | '.join(row)} |" for row in rows]


def _corpus_names(locations: list[str]) -> str:
    return ", ".join(f"`{Path(location).name}`" for location in locations)

"""Evaluation scores as tables and as JSON."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from zarengine.evaluate.cohesion import Counts, Scores
from zarengine.schema.relations import CASES, KINDS


def _figures(counts: Counts) -> dict[str, float]:
    shares = {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
    return {name: round(share, 2) for name, share in shares.items()} | vars(counts)


def _by_case(scores: Scores) -> dict[str, dict[str, Counts]]:
    groups = {kind: (kind,) for kind in KINDS} | {"zero": KINDS[1:], "all": KINDS}
    return {case: {name: scores.total([case], kinds) for name, kinds in groups.items()} for case in CASES}


def as_values(scores: Scores) -> dict[str, Any]:
    """Return the headline figures, and under `cases` those for each case and kind."""
    cases = {case: {kind: _figures(cell) for kind, cell in row.items()} for case, row in _by_case(scores).items()}
    return {name: _figures(counts) for name, counts in scores.summary().items()} | {"cases": cases}


def show_scores(scores: Scores, documents: int) -> None:
    """Print one table."""
    numbers = (Column(name, justify="right") for name in ("precision", "recall", "F1", "gold"))
    table = Table("", *numbers, box=box.SIMPLE_HEAD, title=f"{documents:,} documents, from raw text")
    sections = [{f"{case} {kind}": cell for kind, cell in row.items()} for case, row in _by_case(scores).items()]
    for section in [*sections, scores.summary()]:
        for name, cell in section.items():
            table.add_row(name, f"{cell.precision:.1f}", f"{cell.recall:.1f}", f"{cell.f1:.1f}", f"{cell.gold:,}")
        table.add_section()
    Console().print(table)

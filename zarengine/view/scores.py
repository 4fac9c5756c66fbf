"""An evaluation report as a table."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from zarengine.coreference.conll_metrics import METRICS
from zarengine.japanese.metrics.cohesion import MEASURES


def _f1(figures: dict[str, Any]) -> str:
    return f"{figures['f1']:.1f}" + (f" ± {figures['sd']:.1f}" if "sd" in figures else "")


def _cells(figures: dict[str, Any]) -> list[str]:
    cells = [f"{figures['precision']:.1f}", f"{figures['recall']:.1f}", _f1(figures), f"{figures['gold']:,.0f}"]
    cells += ["{:.1f}-{:.1f}".format(*figures["interval"])] if "interval" in figures else []
    return cells + ([f"{figures['difference']:+.1f}", f"{figures['p']:.4f}"] if "p" in figures else [])


def show_report(report: dict[str, Any]) -> None:
    """Print the rows that have any gold or predicted answers."""
    names = ["precision", "recall", "F1", "gold", "95% CI", *(["gain", "p"] if "p" in report["zero"] else [])]
    title = f"{report['documents']:,} documents, {report['protocol']}"
    title += f", mean ± SD of {report['runs']} runs" * (report["runs"] > 1)
    table = Table("", *(Column(name, justify="right") for name in names), box=box.SIMPLE_HEAD, title=title)
    groups = {**report["cases"], "zero,": report["distances"] | report["voices"], "": {n: report[n] for n in MEASURES}}
    for group, rows in groups.items():
        for name, figures in rows.items():
            if figures["gold"] or figures["predicted"]:
                table.add_row(f"{group} {name}".strip(), *_cells(figures))
        table.add_section()
    _print(table)


def show_chain_report(report: dict[str, Any]) -> None:
    """Print the coreference metrics."""
    title, conll = f"{report['documents']:,} documents, {report['protocol']}", report["conll"]
    table = Table(
        "", *(Column(name, justify="right") for name in ("precision", "recall", "F1")), box=box.SIMPLE_HEAD, title=title
    )
    for name, label in zip(METRICS, ("MUC", "B³", "CEAF-e"), strict=True):
        table.add_row(label, *(f"{report[name][column]:.1f}" for column in ("precision", "recall", "f1")))
    table.add_row("CoNLL", "", "", _f1(conll))
    if "p" in conll:
        table.add_row("gain, and Wilcoxon's p", "", f"{conll['difference']:+.1f}", f"{conll['p']:.4f}")
    _print(table)


def _print(table: Table) -> None:
    console = Console()
    console.width = console.width if console.is_terminal else 120
    console.print(table)

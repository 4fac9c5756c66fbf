"""The reports of `zarengine evaluate` as tables on a terminal."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from zarengine.coreference.conll_metrics import METRICS
from zarengine.japanese.metrics.cohesion import MEASURES

Figures = dict[str, Any]
_WIDTH_IN_A_PIPE = 120


def show_report(report: dict[str, Any]) -> None:
    """Print a report of any kind."""
    if "conll" in report:
        _show_chains(report)
    elif "found" in report:
        _show_unsaid(report)
    else:
        _show_arguments(report)


def _show_unsaid(report: dict[str, Any]) -> None:
    """Print the share of each group's labels that was found, and for results of `restore` what was written."""
    comparison = ["gain", "p"] if "p" in report["found"].get("all", ()) else []
    table = _new_table(_title(report), ["% found", "labels", "95% CI", *comparison])
    for group, figures in report["found"].items():
        _precision, _recall, *cells = _cells(figures)  # both are the share found
        table.add_row(group, *cells)
    _print(table)
    if "written" in report:
        table = _new_table("What was written in", ["precision", "recall", "F1", "labels", "95% CI", *comparison])
        for group, figures in report["written"].items():
            table.add_row(group, *_cells(figures))
        _print(table)


def _show_arguments(report: dict[str, Any]) -> None:
    """Print a report on Japanese arguments. A row that has neither gold nor predicted answers is left out."""
    columns = ["precision", "recall", "F1", "gold", "95% CI"]
    if "p" in report["zero"]:
        columns += ["gain", "p"]
    title = _title(report)
    if report["runs"] > 1:
        title += f", mean ± SD of {report['runs']} runs"
    table = _new_table(title, columns)
    groups = {
        **report["cases"],
        "zero,": report["distances"] | report["voices"],
        "": {name: report[name] for name in MEASURES},
    }
    for group, rows in groups.items():
        for name, figures in rows.items():
            if figures["gold"] or figures["predicted"]:
                table.add_row(f"{group} {name}".strip(), *_cells(figures))
        table.add_section()
    _print(table)


def _show_chains(report: dict[str, Any]) -> None:
    """Print a report on coreference chains: three metrics, and their mean, the CoNLL score."""
    table = _new_table(_title(report), ["precision", "recall", "F1"])
    for name, label in zip(METRICS, ("MUC", "B³", "CEAF-e"), strict=True):
        figures = report[name]
        table.add_row(label, f"{figures['precision']:.1f}", f"{figures['recall']:.1f}", f"{figures['f1']:.1f}")
    conll = report["conll"]
    table.add_row("CoNLL", "", "", _f1(conll))
    if "p" in conll:
        table.add_row("gain, and Wilcoxon's p", "", *_comparison(conll))
    _print(table)


def _title(report: dict[str, Any]) -> str:
    return f"{report['documents']:,} documents, {report['protocol']}"


def _new_table(title: str, columns: Sequence[str]) -> Table:
    return Table("", *(Column(name, justify="right") for name in columns), box=box.SIMPLE_HEAD, title=title)


def _cells(figures: Figures) -> list[str]:
    cells = [f"{figures['precision']:.1f}", f"{figures['recall']:.1f}", _f1(figures), f"{figures['gold']:,.0f}"]
    if "interval" in figures:
        low, high = figures["interval"]
        cells.append(f"{low:.1f}-{high:.1f}")
    if "p" in figures:
        cells += _comparison(figures)
    return cells


def _f1(figures: Figures) -> str:
    if "sd" in figures:
        return f"{figures['f1']:.1f} ± {figures['sd']:.1f}"
    return f"{figures['f1']:.1f}"


def _comparison(figures: Figures) -> list[str]:
    """Return the cells for the gain over a baseline and for its p-value."""
    return [f"{figures['difference']:+.1f}", f"{figures['p']:.4f}"]


def _print(table: Table) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    console.print(table)

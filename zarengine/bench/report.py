"""A run's figures, with the machine and the model's accuracy beside them."""

import platform
import re
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from zarengine.bench.base import Bench, Figure


def describe(bench: Bench, figures: dict[str, list[Figure]]) -> dict[str, Any]:
    """Return the report as JSON values."""
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    return {
        "cpu": name[1] if name else platform.processor(),
        "instructions": [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx_vnni") if f" {flag} " in info],
        "cores": bench.cores,
        "documents": len(bench.texts),
        "characters": sum(map(len, bench.texts)),
        "model": bench.folder.path.name,
        "dev_f1": bench.folder.config.dev_f1,
        "figures": [
            {"suite": suite, **figure._asdict(), "ratio": figure.ratio}
            for suite in figures
            for figure in figures[suite]
        ],
    }


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def show(report: dict[str, Any]) -> None:
    """Print the report."""
    ours, theirs, ratio = (Column(name, justify="right", no_wrap=True) for name in ("ours", "theirs", "ratio"))
    table = Table("measure", "unit", ours, "baseline", theirs, ratio, box=box.SIMPLE_HEAD)
    for row in report["figures"]:
        against = (row["baseline"], _number(row["theirs"]), _number(row["ratio"]))
        table.add_row(row["measure"], row["unit"], _number(row["ours"]), *against)
    console = Console(highlight=False, markup=False)
    console.width = console.width if console.is_terminal else 140
    console.print(f"{report['cpu']} ({', '.join(report['instructions'])}), {report['cores']} cores")
    console.print(f"{report['documents']:,} documents, {report['characters']:,} characters")
    accuracy = ", ".join(f"{name} {value:.1f}" for name, value in report["dev_f1"].items())
    console.print(f"The dev F1 of {report['model']}: {accuracy}", table)

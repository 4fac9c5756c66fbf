"""Accuracy against speed: python benchmarks/frontier.py GOLD PLOT.svg LABEL=MODEL...

Each model resolves the gold corpus's texts on the CPU, already loaded. The same answers give its zero F1, with a 95%
interval. The table goes to standard output. Needs matplotlib.
"""

import argparse
import time

import matplotlib as mpl
import pyarrow as pa
from matplotlib.figure import Figure

import zarengine
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import score_documents
from zarengine.japanese.metrics.cohesion_report import make_report
from zarengine.models.folder import find_model

MEASURES = ("zero", "bridging", "coreference")


def draw(gold: str, plot: str, models: dict[str, str]) -> None:
    """Measure the models, and write the plot."""
    documents = read_labelled([gold], cached=True)
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    texts = pa.table({"text": [document.text for document in documents]})
    print("| Model | MB | Documents/s | Zero | Bridging | Coreference |\n" + "| --- " * 6 + "|")
    for label, model in models.items():
        resolver = zarengine.load(model, language="ja", device="cpu")
        resolver.resolve_table(texts[:32])
        started = time.perf_counter()
        results = resolver.resolve_table(texts)
        rate = len(documents) / (time.perf_counter() - started)
        report = make_report([score_documents(documents, results.to_pylist())], [])
        zero = report["zero"]["f1"]
        low, high = report["zero"]["interval"]
        axes.errorbar(rate, zero, [[zero - low], [high - zero]], fmt="o", capsize=3, label=label)
        size = sum(path.stat().st_size for path in find_model(model).iterdir()) / 1e6
        print(
            f"| {label} | {size:.0f} | {rate:.0f} |", *(f"{report[name]['f1']:.1f} |" for name in MEASURES), flush=True
        )
    axes.set(xscale="log", xlabel="Documents a second", ylabel="Zero F1")
    axes.xaxis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter=mpl.ticker.ScalarFormatter(), minor_formatter=mpl.ticker.NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(plot, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold")
    parser.add_argument("plot")
    parser.add_argument("models", nargs="+")
    given = parser.parse_args()
    draw(given.gold, given.plot, dict(model.rsplit("=", 1) for model in given.models))

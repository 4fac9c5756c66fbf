"""A result as a terminal shows it: each sentence, then who did what in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Row = Mapping[str, Any]
_PARTICLES = {"ga": "が", "o": "を", "ni": "に", "ga2": "は"}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Drop the characters with which a user's text could move the cursor or recolour the terminal."""
    return _CONTROLS.sub("", text.replace("\t", " "))


def _name(span: Row) -> str:
    return f"<{span['referent']}>" if span.get("referent") else printable(span["text"])


def _argument(argument: Row) -> Text:
    phrase = _name(argument) + _PARTICLES.get(argument["case"], "")
    if argument["kind"] == "overt":
        return Text(phrase)
    return Text.assemble((f"[{phrase}]", "bold yellow"), (f" {argument['score']:.2f}", "dim"))


def render(row: Row) -> Iterator[Text]:
    """Yield the lines for one row. Omitted arguments are in square brackets, with their scores."""
    yield Text(printable(row["id"]), "bold underline")
    if row["error"]:
        yield Text(printable(row["error"]), "red")
    starts = [sentence["start"] for sentence in row["sentences"]]
    predicates: list[list[Row]] = [[] for _ in starts]
    bridges: list[list[Row]] = [[] for _ in starts]
    for predicate in row["predicates"]:
        predicates[bisect_right(starts, predicate["start"]) - 1].append(predicate)
    for bridge in row["bridges"]:
        bridges[bisect_right(starts, bridge["anaphor"]["start"]) - 1].append(bridge)
    for sentence, found, links in zip(row["sentences"], predicates, bridges, strict=True):
        yield Text(printable(row["text"][sentence["start"] : sentence["end"]]))
        width = max((cell_len(_name(predicate)) for predicate in found), default=0)
        for predicate in found:
            label = Text.assemble("    ", (_name(predicate), "cyan"), " " * (width - cell_len(_name(predicate))))
            yield Text("  ").join([label, *map(_argument, predicate["arguments"])])
        if links:
            pairs = "  ".join(f"{_name(link['antecedent'])}の{_name(link['anaphor'])}" for link in links)
            yield Text.assemble(("    bridging: ", "dim"), pairs)
    for cluster in row["clusters"]:
        members = [*cluster["mentions"], *([cluster] if cluster["referent"] else [])]
        yield Text.assemble(("same entity: ", "dim"), " = ".join(map(_name, members)))
    yield Text()


def show(rows: Iterable[Row]) -> None:
    """Print rows as they come."""
    console = Console(soft_wrap=True)
    for row in rows:
        console.print(Text("\n").join(render(row)))

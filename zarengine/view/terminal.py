"""A result as a terminal shows it: each sentence, then who did what in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from zarengine.schema.relations import PARTICLES

Row = Mapping[str, Any]
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Drop the characters with which a user's text could move the cursor or recolour the terminal."""
    return _CONTROLS.sub("", text.replace("\t", " "))


def _name(span: Row) -> str:
    return f"<{span['referent']}>" if span.get("referent") else printable(" ".join(span["text"].splitlines()))


def _argument(argument: Row) -> Text:
    phrase = _name(argument) + PARTICLES.get(argument["case"], "")
    if argument["kind"] == "overt":
        return Text(phrase)
    return Text.assemble((f"[{phrase}]", "bold yellow"), (f" {argument['score']:.2f}", "dim"))


def _mention(span: Row) -> str:
    notes = [
        printable(span.get("speaker") or ""),
        "" if span.get("start_time") is None else f"{span['start_time']:.1f} s",
    ]
    return _name(span) + (f" ({', '.join(filter(None, notes))})" if any(notes) else "")


def _spoken(words: Sequence[Row]) -> Iterator[Text]:
    """Yield a line per speaker's turn. Accented words are bold, nuclear ones underlined too, and | ends a phrase."""
    for speaker, turn in groupby(words, lambda word: word["speaker"]):
        line = Text(f"{printable(speaker)}: " if speaker else "", "none")
        for word in turn:
            line.append(printable(word["text"]), "bold underline" if word["nuclear"] else "bold" * bool(word["accent"]))
            line.append(" | " if word["boundary"] else " ", "dim")
        yield line


def render(row: Row) -> Iterator[Text]:
    """Yield the lines for one row of any command."""
    yield Text(printable(row["id"]), "bold underline")
    if row["error"]:
        yield Text(printable(row["error"]), "red")
    elif isinstance(row.get("insertions"), list) and isinstance(text := row.get("restored"), str):
        edges = [0, *(found[side] for found in row["insertions"] for side in ("start", "end")), len(text)]
        pieces = ("\n".join(map(printable, text[start:end].split("\n"))) for start, end in pairwise(edges))
        yield Text.assemble(*((piece, "bold yellow" * (at % 2)) for at, piece in enumerate(pieces)))
    else:
        yield from _links(row) if "sentences" in row else _spoken(row["words"])
    yield Text()


def _links(row: Row) -> Iterator[Text]:
    """Omitted arguments are in square brackets, with their scores."""
    sentences = row["sentences"] or [{"start": 0, "end": None, "speaker": None}] * bool(
        row["predicates"] or row["bridges"]
    )
    starts = [sentence["start"] for sentence in sentences]
    predicates: list[list[Row]] = [[] for _ in starts]
    bridges: list[list[Row]] = [[] for _ in starts]
    for predicate in row["predicates"]:
        predicates[bisect_right(starts, predicate["start"]) - 1].append(predicate)
    for bridge in row["bridges"]:
        bridges[bisect_right(starts, bridge["anaphor"]["start"]) - 1].append(bridge)
    for sentence, found, links in zip(sentences, predicates, bridges, strict=True):
        speaker = f"{sentence['speaker']}: " if sentence["speaker"] else ""
        yield Text(printable(speaker + " ".join(row["text"][sentence["start"] : sentence["end"]].splitlines())))
        width = max((cell_len(_name(predicate)) for predicate in found), default=0)
        for predicate in found:
            label = Text.assemble("    ", (_name(predicate), "cyan"), " " * (width - cell_len(_name(predicate))))
            yield Text("  ").join([label, *map(_argument, predicate["arguments"])])
        if links:
            pairs = "  ".join(f"{_name(link['antecedent'])}の{_name(link['anaphor'])}" for link in links)
            yield Text.assemble(("    bridging: ", "dim"), pairs)
    for cluster in row["clusters"]:
        members = [*cluster["mentions"], *([cluster] if cluster["referent"] else [])]
        yield Text.assemble(("same entity: ", "dim"), " = ".join(map(_mention, members)))


def show(rows: Iterable[Row], file: TextIO) -> None:
    """Print rows as they come."""
    console = Console(file=file, soft_wrap=True)
    for row in rows:
        console.print(Text("\n").join(render(row)))

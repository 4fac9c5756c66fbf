"""A result as a terminal shows it: each sentence, then who did what in it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from zarengine.schema.relations import PARTICLES

Row = Mapping[str, Any]
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_OMITTED_STYLE = "bold yellow"
_INDENT = "    "


def show(rows: Iterable[Row], file: TextIO) -> None:
    """Print rows as they come."""
    console = Console(file=file, soft_wrap=True)
    for row in rows:
        console.print(Text("\n").join(render(row)))


def render(row: Row) -> Iterator[Text]:
    """Yield the lines for one row of `resolve`, `restore`, `transcribe` or `prosody`."""
    yield Text(printable(row["id"]), "bold underline")
    if row["error"]:
        yield Text(printable(row["error"]), "red")
    elif isinstance(row.get("insertions"), list) and isinstance(row.get("restored"), str):
        yield _restored_text(row["restored"], row["insertions"])
    elif "sentences" in row:
        yield from _sentence_lines(row)
        yield from map(_cluster_line, row["clusters"])
    else:
        yield from _turn_lines(row["words"])
    yield Text()


def printable(text: str) -> str:
    """Drop the characters with which a user's text could move the cursor or recolour the terminal."""
    return _CONTROLS.sub("", text.replace("\t", " "))


def _restored_text(restored: str, insertions: Sequence[Row]) -> Text:
    """Return a restored text with its insertions highlighted."""
    shown = Text()
    done = 0
    for insertion in insertions:
        shown.append(_printable_lines(restored[done : insertion["start"]]))
        shown.append(_printable_lines(restored[insertion["start"] : insertion["end"]]), _OMITTED_STYLE)
        done = insertion["end"]
    return shown.append(_printable_lines(restored[done:]))


def _sentence_lines(row: Row) -> Iterator[Text]:
    """Yield each sentence, then a line for each of its predicates, then one for its bridging references."""
    sentences = row["sentences"]
    if not sentences and (row["predicates"] or row["bridges"]):
        sentences = [{"start": 0, "end": len(row["text"]), "speaker": None}]
    starts = [sentence["start"] for sentence in sentences]
    predicates = defaultdict(list)
    for predicate in row["predicates"]:
        predicates[_sentence_of(predicate, starts)].append(predicate)
    bridges = defaultdict(list)
    for bridge in row["bridges"]:
        bridges[_sentence_of(bridge["anaphor"], starts)].append(bridge)

    for number, sentence in enumerate(sentences):
        text = row["text"][sentence["start"] : sentence["end"]]
        yield Text(_speaker_label(sentence["speaker"]) + _one_line(text))
        yield from _predicate_lines(predicates[number])
        if bridges[number]:
            phrases = [f"{_name(bridge['antecedent'])}の{_name(bridge['anaphor'])}" for bridge in bridges[number]]
            yield Text.assemble((f"{_INDENT}bridging: ", "dim"), "  ".join(phrases))


def _sentence_of(span: Row, sentence_starts: Sequence[int]) -> int:
    return max(bisect_right(sentence_starts, span["start"]) - 1, 0)


def _predicate_lines(predicates: Sequence[Row]) -> Iterator[Text]:
    """Yield a line for each predicate, with the arguments of all lines starting in one column."""
    width = max((cell_len(_name(predicate)) for predicate in predicates), default=0)
    for predicate in predicates:
        name = _name(predicate)
        label = Text.assemble(_INDENT, (name, "cyan"), " " * (width - cell_len(name)))
        yield Text("  ").join([label, *map(_argument, predicate["arguments"])])


def _argument(argument: Row) -> Text:
    """Return an argument with its particle. An omitted one stands in square brackets, with its score."""
    phrase = _name(argument) + PARTICLES.get(argument["case"], "")
    if argument["kind"] == "overt":
        return Text(phrase)
    return Text.assemble((f"[{phrase}]", _OMITTED_STYLE), (f" {argument['score']:.2f}", "dim"))


def _cluster_line(cluster: Row) -> Text:
    members = [_mention(mention) for mention in cluster["mentions"]]
    if cluster["referent"]:
        members.append(_mention(cluster))
    return Text.assemble(("same entity: ", "dim"), " = ".join(members))


def _mention(span: Row) -> str:
    """Return a mention's words, followed by who says them and when, if that is known."""
    notes = []
    if span.get("speaker"):
        notes.append(printable(span["speaker"]))
    if span.get("start_time") is not None:
        notes.append(f"{span['start_time']:.1f} s")
    return f"{_name(span)} ({', '.join(notes)})" if notes else _name(span)


def _turn_lines(words: Sequence[Row]) -> Iterator[Text]:
    """Yield a line per speaker's turn. Accented words are bold, nuclear ones underlined too, and | ends a phrase."""
    for speaker, turn in groupby(words, lambda word: word["speaker"]):
        line = Text(_speaker_label(speaker))
        for word in turn:
            line.append(printable(word["text"]), _accent_style(word))
            line.append(" | " if word["boundary"] else " ", "dim")
        yield line


def _accent_style(word: Row) -> str:
    if word["nuclear"]:
        return "bold underline"
    return "bold" if word["accent"] else ""


def _speaker_label(speaker: str | None) -> str:
    return f"{printable(speaker)}: " if speaker else ""


def _name(span: Row) -> str:
    """Return a span's words, or its referent in angle brackets if it is not in the text."""
    return f"<{span['referent']}>" if span.get("referent") else _one_line(span["text"])


def _one_line(text: str) -> str:
    return printable(" ".join(text.splitlines()))


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))

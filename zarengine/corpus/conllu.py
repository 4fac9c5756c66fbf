"""Writes results as CoNLL-U, with clusters in CorefUD's `Entity=`, and speakers, times and prosody where known."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, pairwise
from typing import IO, Any

import pyarrow as pa

from zarengine.schema.errors import ZarError

Row = Mapping[str, Any]
_TOKEN = re.compile(r"(?i)\w+(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b|\w+|\S")


def write_conllu(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write results as one CoNLL-U file."""
    entities = count(1)
    for batch in batches:
        if "clusters" not in batch.schema.names or "insertions" in batch.schema.names:
            raise ZarError("Only results of `zarengine resolve` can be written as CoNLL-U. Give another ending.")
        stream.writelines(f"{line}\n".encode() for row in batch.to_pylist() for line in conllu_lines(row, entities))


def _line(value: object) -> str:
    return " ".join(str(value).split())


def conllu_lines(row: Row, entities: Iterator[int]) -> Iterator[str]:
    """Yield a document's lines. Tokens break at spaces, punctuation, and the edges of words and mentions."""
    text = row["text"] or ""
    if row["error"] or not text.strip():
        return  # the format has no document without a sentence
    yield from (f"# newdoc id = {_line(row['id'])}", "# global.Entity = eid-etype-head-other")
    names = [f"e{next(entities)}" for _ in row["clusters"]]
    mentions = [
        (m["start"], m["end"], name) for name, c in zip(names, row["clusters"], strict=True) for m in c["mentions"]
    ]
    words, starts = row["words"], [word["offset"] for word in row["words"]]
    cuts = {edge for *edges, _ in mentions for edge in edges} | {*starts}
    cuts |= {sentence[side] for sentence in row["sentences"] for side in ("start", "end")}
    pieces = pairwise(sorted({0, len(text), *cuts}))
    tokens = [found.span() for start, end in pieces for found in _TOKEN.finditer(text, start, end)]
    firsts, brackets, inside = [start for start, _ in tokens], defaultdict[int, list[str]](list), set[int]()
    # Longer mentions open first and close last.
    for start, end, name in sorted(mentions, key=lambda mention: (mention[0], -mention[1])):
        first, last = bisect_left(firsts, start), bisect_left(firsts, end) - 1
        brackets[first].append(f"({name}--1" + ")" * (first == last))
        if first < last:
            brackets[last].insert(0, f"{name})")
            inside.update(range(first + 1, last + 1))
    opening = {bisect_left(firsts, sentence["start"]): sentence for sentence in row["sentences"]}
    edges = sorted({0, len(tokens)} | (opening.keys() - inside))  # no mention may cross a sentence's end
    for number, (low, high) in enumerate(pairwise(edges), 1):
        yield f"# sent_id = {'_'.join(row['id'].split())}-{number}"
        if speaker := opening.get(low, {}).get("speaker"):
            yield f"# speaker = {_line(speaker)}"
        yield f"# text = {_line(text[tokens[low][0] : tokens[high - 1][1]])}"
        for at, (start, end) in enumerate(tokens[low:high], low):
            misc = _spoken(words[place]) if (place := bisect_right(starts, start) - 1) >= 0 else {}
            # One-word mentions stand inside the others: before those that close, unless some also open.
            closing, own = ([b for b in brackets[at] if (b[0] == "(") == opens] for opens in (False, True))
            ordered = closing + own if any(b[-1] != ")" for b in own) else own + closing
            misc |= {"Entity": "".join(ordered), "SpaceAfter": "No" * (at + 1 < high and firsts[at + 1] == end)}
            listed = "|".join(f"{key}={value}" for key, value in sorted(misc.items()) if value != "")
            yield "\t".join([str(at - low + 1), text[start:end], *"_______", listed or "_"])
        yield ""


def _spoken(word: Row) -> dict[str, object]:
    times = {"AlignBegin": word["start"], "AlignEnd": word["end"]}
    found: dict[str, object] = {key: round(1000 * time) for key, time in times.items() if time is not None}
    labels = (name for name in ("accent", "boundary", "nuclear") if word[name] is not None)
    return found | {name.capitalize(): "Yes" if word[name] else "No" for name in labels}

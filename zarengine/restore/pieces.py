"""Restored text in pieces, for a translator or a chunker: a row for each sentence, or for each turn."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import Any

import pyarrow as pa

from zarengine.restore.writing import restore_rows
from zarengine.schema.errors import ZarError
from zarengine.schema.restore_options import RestoreOptions
from zarengine.schema.results import SENTENCE
from zarengine.schema.speech import RecordError, read_speech
from zarengine.text.markup import prose_of
from zarengine.text.markup.prose import Prose, without_markup

Row = Mapping[str, Any]


def piece_schema(noun: str) -> pa.Schema:
    """Return the columns of the table of sentences or of turns, given the singular."""
    added = {noun: pa.int64(), "text": pa.string(), "restored": pa.string()}
    return pa.schema([pa.field("id", pa.string()), *SENTENCE, *added.items()])


def piece_rows(rows: Sequence[Row], noun: str) -> Iterator[dict[str, Any]]:
    """Yield each sentence or turn of checked results. Those that `restore` did not write are restored by default."""
    waiting = [row for row in rows if not _is_restored(row)]
    made = iter(restore_rows(waiting, RestoreOptions()))
    for row in rows:
        insertions = row["insertions"] if _is_restored(row) else next(made).insertions
        spans = row["sentences"] if noun == "sentence" else _turns(row)
        if not spans:
            continue
        prose = prose_of(row)
        try:
            restored = [_restored(prose, *pair) for pair in zip(spans, _shared_out(insertions, spans), strict=True)]
        except (KeyError, TypeError, AttributeError) as error:
            raise ZarError(
                f"The insertions of {row['id']} are malformed. Correct them, or restore it again."
            ) from error
        for number, (span, text) in enumerate(zip(spans, restored, strict=True)):
            original = row["text"][span["start"] : span["end"]]
            yield {"id": row["id"], **span, noun: number, "text": original, "restored": text}


def _is_restored(row: Row) -> bool:
    return isinstance(row.get("restored"), str) and isinstance(row.get("insertions"), list)


def _turns(row: Row) -> list[dict[str, Any]]:
    """Return a record's own turns. Without any, a turn lasts until the speaker changes, or else until the line ends."""
    if row["error"] or not row["text"]:
        return []
    try:
        speech = read_speech(row.get("turns") or None, False, row["text"], "\n")
    except RecordError:  # the field is absent, or the user's own
        return _runs_of_sentences(row)
    turns = []
    for (start, end), speaker, times in zip(
        speech.offsets.tolist(), speech.speakers, speech.times.tolist(), strict=True
    ):
        start_time, end_time = (None if isnan(time) else time for time in times)
        turns.append({"start": start, "end": end, "speaker": speaker, "start_time": start_time, "end_time": end_time})
    return turns


def _runs_of_sentences(row: Row) -> list[dict[str, Any]]:
    text = prose_of(row).text
    runs: list[dict[str, Any]] = []
    for sentence in row["sentences"]:
        same_speaker = bool(runs) and sentence["speaker"] == runs[-1]["speaker"]
        if same_speaker and (sentence["speaker"] or "\n" not in text[runs[-1]["end"] : sentence["start"]]):
            runs[-1] |= {"end": sentence["end"], "end_time": sentence["end_time"]}
        else:
            runs.append(dict(sentence))
    return runs


def _shared_out(insertions: Sequence[Row], spans: Sequence[Row]) -> list[list[Row]]:
    """Give each span its insertions. One that lies between spans is for the word after it, unless it is a name."""
    starts = [span["start"] for span in spans]
    ends = [span["end"] for span in spans]
    shares: list[list[Row]] = [[] for _ in spans]
    for insertion in insertions:
        follows_its_word = insertion["case"] is None and not insertion.get("replaced")
        offset = insertion["offset"]
        at = bisect_left(starts, offset) - 1 if follows_its_word else bisect_right(ends, offset)
        shares[min(max(at, 0), len(spans) - 1)].append(insertion)
    return shares


def _restored(prose: Prose, span: Row, insertions: Sequence[Row]) -> str:
    """Return a span's prose, with its insertions and without its markup."""
    pieces = []
    done = span["start"]
    for insertion in insertions:
        offset = min(max(insertion["offset"], done), span["end"])
        pieces += [prose.text[done:offset], prose.unescape(insertion["text"])]
        done = offset + len(insertion.get("replaced") or "")
    written = "".join([*pieces, prose.text[done : span["end"]]])
    return written if prose.text is prose.source else without_markup(written)

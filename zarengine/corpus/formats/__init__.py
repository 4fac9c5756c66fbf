"""The table of input formats. To add one, write its reader in a file of this folder, and give it a row here.

This module imports no reader, so that `--help` can list the formats at once. `interface.py` says what a reader is.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from zarengine.corpus.formats.interface import Reader


class Format(NamedTuple):
    """An input format."""

    reader: str
    """The module in this folder and the class in it, joined by a dot."""
    endings: tuple[str, ...]
    """In lower case."""


FORMATS = {
    "jsonl": Format("json_records.JsonLinesReader", (".jsonl", ".ndjson")),
    "json": Format("json_records.JsonReader", (".json",)),
    "parquet": Format("parquet.ParquetReader", (".parquet",)),
    "csv": Format("delimited.CsvReader", (".csv",)),
    "tsv": Format("delimited.TsvReader", (".tsv",)),
    "excel": Format("excel.ExcelReader", (".xlsx", ".xlsm", ".xls", ".ods")),
    "text": Format("plain_text.TextReader", (".txt", ".text")),
    "markdown": Format("marked_up.MarkdownReader", (".md", ".markdown")),
    "html": Format("marked_up.HtmlReader", (".html", ".htm")),
    "gold": Format("gold_corpus.GoldReader", (".knp", ".ntc")),
    "conll": Format("conll.ConllReader", (".conllu", ".conll", ".gold_conll", ".v4_gold_conll")),
    "textgrid": Format("textgrid.TextGridReader", (".textgrid",)),
    "ctm": Format("ctm.CtmReader", (".ctm",)),
    "subtitles": Format("subtitles.SubtitleReader", (".vtt", ".srt")),
    "substation": Format("substation.SubStationReader", (".ass", ".ssa")),
    "audio": Format("sound.AudioReader", (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".mp4", ".webm", ".aac")),
}
"""By the name that `--input-format` takes."""

ENDINGS = {ending: name for name, row in FORMATS.items() for ending in row.endings}
"""The name of the format that each file ending stands for."""

AUDIO_ENDINGS = FORMATS["audio"].endings
CONLL_ENDINGS = FORMATS["conll"].endings
_UNNAMED = "plain_text.UnnamedReader"


@cache
def reader_class(name: str | None) -> type["Reader"]:
    """Import and return the reader of a format. None is for a pipe, whose format only its content can tell."""
    module, _, class_name = (FORMATS[name].reader if name else _UNNAMED).partition(".")
    return getattr(import_module(f"{__name__}.{module}"), class_name)

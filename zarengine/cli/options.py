"""Options that mean the same in every command."""

from typing import Annotated, Literal

from typer import Argument, Option

_INPUTS = Argument(metavar="INPUT", help="Files, folders, globs or URLs, or - for standard input.")
Inputs = Annotated[list[str] | None, _INPUTS]
RequiredInputs = Annotated[list[str], _INPUTS]
Model = Annotated[str | None, Option(help="ja, en, a folder or a hub name. Default: the bundled one for the language.")]
Language = Annotated[str | None, Option(help="The language of records that state none. Default: by their script.")]
Threshold = Annotated[float | None, Option(help="The least score of an answer. Default: the model's best for F1.")]
Backend = Annotated[Literal["onnx", "torch"] | None, Option(help="onnx is the fast default, torch the reference.")]
Device = Annotated[str | None, Option(help="cpu, cuda or another torch device. Default: cuda for Japanese, if any.")]
Workers = Annotated[int | None, Option(help="Cores to use. Default: all.")]
Encoding = Annotated[str, Option(help="The encoding of text files, such as cp932.")]
TextField = Annotated[str, Option(help="The field or column that holds the text.")]
IdField = Annotated[str | None, Option(help="The field or column that holds the id. Default: id, else file:line.")]
Split = Annotated[
    Literal["lines", "paragraphs"] | None, Option(help="Make each line or paragraph of a text file a document.")
]
InputFormat = Annotated[
    Literal[
        "jsonl",
        "json",
        "parquet",
        "csv",
        "tsv",
        "excel",
        "text",
        "gold",
        "conll",
        "textgrid",
        "ctm",
        "subtitles",
        "audio",
    ]
    | None,
    Option(
        metavar="FORMAT",
        help="jsonl, json, parquet, csv, tsv, excel, text, gold, conll, textgrid, ctm, subtitles or audio. "
        "Default: by the ending.",
    ),
]
Output = Annotated[
    str | None, Option("--output", "-o", help="A .jsonl or .parquet file, or a folder that a rerun resumes.")
]
Format = Annotated[
    Literal["parquet", "jsonl"] | None, Option(help="The format of a folder's shards. Default: parquet.")
]
AsrModel = Annotated[
    str | None, Option(help="The Whisper model for audio without words. Default: openai/whisper-small.")
]
Address = Annotated[
    str | None,
    Option(help="A Ray cluster, auto, local, or none. Default: local for a large job into a folder."),
]
RetryErrors = Annotated[bool, Option("--retry-errors", help="Redo a folder's shards that have rejected rows.")]
MaxErrors = Annotated[int, Option(min=0, help="Exit with 1 if more records than this are rejected.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

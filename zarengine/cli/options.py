"""Options that mean the same in every command.

Options that go together are the fields of a group. A command takes a group as one parameter, and `with_groups` shows
Typer its fields. So an option that is added to a group reaches every command that takes the group.
"""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from zarengine.corpus.formats import FORMATS

if TYPE_CHECKING:
    from zarengine.corpus.reader import ReadOptions

STANDARD_OUTPUT = ("-", "/dev/stdout")
_INPUTS = Argument(metavar="INPUT", help="Files, folders, globs or URLs, or - for standard input.")
Inputs = Annotated[list[str] | None, _INPUTS]
RequiredInputs = Annotated[list[str], _INPUTS]
Model = Annotated[str | None, Option(help="ja, en, a folder or a hub name. Default: the bundled one for the language.")]
Language = Annotated[str | None, Option(help="The language of records that state none. Default: by their script.")]
Threshold = Annotated[float | None, Option(help="The least score of an answer. Default: the model's best for F1.")]
Backend = Annotated[Literal["onnx", "torch"] | None, Option(help="onnx is the fast default, torch the reference.")]
Device = Annotated[str | None, Option(help="cpu, cuda or another torch device. Default: cuda for Japanese, if any.")]
Workers = Annotated[int | None, Option(help="Cores to use. Default: all.")]
AsrModel = Annotated[
    str | None, Option(help="The Whisper model for audio without words. Default: openai/whisper-small.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
_FormatName: Any = Literal[tuple(FORMATS)]  # made when it runs, which a type checker cannot follow
InputFormat = Annotated[
    _FormatName | None, Option(metavar="FORMAT", help=f"One of {', '.join(FORMATS)}. Default: by the ending.")
]


@dataclass
class Reading:
    """How to read files."""

    text_field: Annotated[str, Option(help="The field or column that holds the text.")] = "text"
    id_field: Annotated[
        str | None, Option(help="The field or column that holds the id. Default: id, else file:line.")
    ] = None
    split: Annotated[
        Literal["lines", "paragraphs"] | None,
        Option(help="Make each line or paragraph of a text file a document, and each row of a table of speakers."),
    ] = None
    encoding: Annotated[str | None, Option(help="The encoding of text files, such as cp932. Default: detected.")] = None
    input_format: InputFormat = None
    audio_root: Annotated[
        list[str] | None, Option(help="A folder or prefix, besides the input's, where a record's audio may lie.")
    ] = None

    def read_options(self) -> "ReadOptions":
        """Return these options as the readers take them."""
        from zarengine.corpus.reader import ReadOptions
        from zarengine.schema.records import Fields

        fields = Fields(self.text_field, self.id_field)
        roots = tuple(root if "://" in root else os.path.abspath(root) for root in self.audio_root or ())
        return ReadOptions(fields, self.encoding, self.split, self.input_format, audio_roots=roots)


@dataclass
class Writing:
    """Where rows go."""

    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            help="A file such as out.jsonl, .parquet, .csv or .xlsx; with no ending, a folder that a rerun resumes.",
        ),
    ] = None
    format: Annotated[
        Literal["parquet", "jsonl"] | None, Option(help="The format of a folder's shards. Default: parquet.")
    ] = None
    rows: Annotated[
        Literal["arguments", "bridges", "mentions", "sentences", "turns", "words", "documents"] | None,
        Option(help="Write a flat table with these rows. Default: for .csv, .tsv and .xlsx, the one that suits."),
    ] = None

    def __post_init__(self) -> None:
        if self.output in STANDARD_OUTPUT:
            self.output = None
            self.format = self.format or "jsonl"


@dataclass
class Running:
    """Where a job runs, and what becomes of the records that it rejects."""

    max_errors: Annotated[int, Option(min=0, help="Exit with 1 if more records than this are rejected.")] = 0
    retry_errors: Annotated[bool, Option("--retry-errors", help="Redo a folder's shards that have rejected rows.")] = (
        False
    )
    workers: Workers = None
    address: Annotated[
        str | None, Option(help="A Ray cluster, auto, local, or none. Default: local for a large job into a folder.")
    ] = None


@dataclass
class Models:
    """Which models answer, and on what. The fields are among those of `ResolveOptions`."""

    model: Model = None
    language: Language = None
    backend: Backend = None
    device: Device = None
    asr_model: AsrModel = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return a command in whose signature each group of options is replaced by the group's fields."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    call.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call

"""The commands that answer users' text or speech: `resolve`, `restore`, `transcribe` and `prosody`."""

from typing import Annotated

from typer import Argument, Option

from zarengine.cli import options
from zarengine.schema.restore_options import LEAST_NEEDED, LEAST_SCORE, RestoreOptions

_WRITTEN_HELP = f"How sure an omission must be. Default: {LEAST_NEEDED}, or {LEAST_SCORE} where results lack `needed`."
_DETECTOR_HELP = "A detector that `zarengine train prosody` wrote."


def resolve(
    inputs: options.Inputs = None,
    *,
    text: Annotated[str | None, Option(help="Resolve this one text.")] = None,
    writing: options.Writing,
    threshold: options.Threshold = None,
    models: options.Models,
    detector: Annotated[str | None, Option(help=_DETECTOR_HELP)] = None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Find omitted arguments, bridging and coreference in text, transcripts or audio.

    Without -o, a terminal gets a readable rendering and a pipe gets JSON Lines.

    \b
    zarengine resolve --text "姉は切符を買った。改札で落とした。"
    zarengine resolve articles/ -o results.parquet
    zarengine resolve reviews.csv --text-field body -o results.jsonl
    zarengine resolve meeting.wav -o chains.conllu
    """
    from zarengine.cli.running import files_or_text, return_freed_memory, run_stage
    from zarengine.resolve.resolving import ResolveOptions, ResolveStage

    return_freed_memory()
    source = files_or_text(inputs, text, writing.output, reading.read_options())
    stage = ResolveStage(ResolveOptions(threshold=threshold, detector=detector, **vars(models)))
    run_stage(stage, source, running, writing.output, writing.format, writing.rows)


def restore(
    inputs: options.Inputs = None,
    *,
    text: Annotated[str | None, Option(help="Restore this one text.")] = None,
    writing: options.Writing,
    threshold: Annotated[float | None, Option(help=_WRITTEN_HELP)] = None,
    cases: Annotated[str, Option(help="Some of ga, o, ni and ga2.")] = ",".join(RestoreOptions.cases),
    brackets: Annotated[str, Option(help="Two characters, or none.")] = RestoreOptions.brackets,
    author: Annotated[str, Option(help='The word for the author; "" leaves them unsaid.')] = RestoreOptions.author,
    reader: Annotated[str, Option(help="The word for the reader, likewise.")] = RestoreOptions.reader,
    we: Annotated[str, Option(help='The word for "we", likewise.')] = RestoreOptions.we,
    names: Annotated[bool, Option(help="Give pronouns their names.")] = RestoreOptions.names,
    replace: Annotated[bool, Option("--replace", help="Put a name in its pronoun's place, not beside it.")] = False,
    base_cases: Annotated[bool, Option("--base-cases", help="The results are from a model trained on NAIST.")] = False,
    models: options.Models,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Write in what Japanese leaves unsaid, and names for pronouns. Given results of `resolve`, it runs no model.

    \b
    zarengine restore --text "犯人の凶器が見つかった。ハンマーを使用した模様。"
    zarengine restore articles/ -o restored.jsonl --brackets none --replace
    zarengine restore results.parquet -o restored.parquet --cases ga --threshold 0.8
    """
    from zarengine.cli.running import files_or_text, return_freed_memory, run_stage
    from zarengine.resolve.resolving import ResolveOptions
    from zarengine.restore.restoring import RestoreStage

    return_freed_memory()
    restoring = RestoreOptions(threshold, cases, brackets, author, reader, base_cases, we, names, replace)
    source = files_or_text(inputs, text, writing.output, reading.read_options())
    stage = RestoreStage(ResolveOptions(**vars(models)), restoring)
    run_stage(stage, source, running, writing.output, writing.format, writing.rows)


def transcribe(
    audio: Annotated[list[str], Argument(metavar="AUDIO", help="Audio files, folders, or records with `audio`.")],
    *,
    writing: options.Writing,
    asr_model: options.AsrModel = None,
    language: Annotated[str | None, Option(help="Default: that of each recording's first speech.")] = None,
    device: options.Device = None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Turn recordings into records with timed words. Distinct stereo channels are speakers.

    \b
    zarengine transcribe calls/ -o words.jsonl --asr-model openai/whisper-base
    """
    from zarengine.cli.running import input_files, run_stage
    from zarengine.speech.listening import SpeechOptions, SpeechStage

    source = input_files(audio, writing.output, reading.read_options(), audio_first=True)
    stage = SpeechStage(SpeechOptions(language, asr_model, None, device), prosody=False)
    run_stage(stage, source, running, writing.output, writing.format, writing.rows)


def prosody(
    inputs: options.RequiredInputs,
    *,
    writing: options.Writing,
    detector: Annotated[str | None, Option("--detector", "--model", help=_DETECTOR_HELP)] = None,
    relabel: Annotated[bool, Option("--relabel", help="Predict even the labels that the words have.")] = False,
    asr_model: options.AsrModel = None,
    language: options.Language = None,
    device: options.Device = None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Mark each word's pitch accent, phrase boundary and nuclear accent, in any language.

    \b
    zarengine prosody talk.TextGrid
    zarengine prosody recordings/ -o words.parquet
    """
    from zarengine.cli.running import input_files, run_stage
    from zarengine.speech.listening import SpeechOptions, SpeechStage

    source = input_files(inputs, writing.output, reading.read_options())
    stage = SpeechStage(SpeechOptions(language, asr_model, detector, device), prosody=True, relabel=relabel)
    run_stage(stage, source, running, writing.output, writing.format, writing.rows)

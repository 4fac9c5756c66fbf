"""`zarengine transcribe` and `zarengine prosody`."""

from typing import Annotated

from typer import Argument, Option

from zarengine.cli import options


def transcribe(
    audio: Annotated[list[str], Argument(metavar="AUDIO", help="Audio files, folders, or records with `audio`.")],
    output: options.Output = None,
    format: options.Format = None,
    asr_model: options.AsrModel = None,
    language: Annotated[str | None, Option(help="Default: that of each recording's first speech.")] = None,
    id_field: options.IdField = None,
    encoding: options.Encoding = "utf-8",
    max_errors: options.MaxErrors = 0,
    retry_errors: options.RetryErrors = False,
    workers: options.Workers = None,
    address: options.Address = None,
    device: options.Device = None,
) -> None:
    """Turn recordings into records with timed words. Distinct stereo channels are speakers.

    \b
    zarengine transcribe calls/ -o words.jsonl --asr-model openai/whisper-base
    """
    from zarengine.cli.jobs import input_files, run_job
    from zarengine.corpus.reader import ReadOptions
    from zarengine.runtime.job import Job
    from zarengine.schema.records import Fields
    from zarengine.speech.listening import SpeechOptions, SpeechStage

    reading = ReadOptions(Fields(id=id_field), encoding)
    files = input_files(audio, output, reading, audio_first=True)
    stage = SpeechStage(SpeechOptions(language, asr_model, None, device), prosody=False)
    run_job(Job(stage, files, reading, workers, address), output, format, max_errors, retry_errors)


def prosody(
    inputs: options.RequiredInputs,
    output: options.Output = None,
    format: options.Format = None,
    detector: Annotated[
        str | None, Option("--detector", "--model", help="A detector that `zarengine train prosody` wrote.")
    ] = None,
    relabel: Annotated[bool, Option("--relabel", help="Predict even the labels that the words have.")] = False,
    asr_model: options.AsrModel = None,
    language: options.Language = None,
    id_field: options.IdField = None,
    encoding: options.Encoding = "utf-8",
    input_format: options.InputFormat = None,
    max_errors: options.MaxErrors = 0,
    retry_errors: options.RetryErrors = False,
    workers: options.Workers = None,
    address: options.Address = None,
    device: options.Device = None,
) -> None:
    """Mark each word's pitch accent, phrase boundary and nuclear accent, in any language.

    \b
    zarengine prosody talk.TextGrid
    zarengine prosody recordings/ -o words.parquet
    """
    from zarengine.cli.jobs import input_files, run_job
    from zarengine.corpus.reader import ReadOptions
    from zarengine.runtime.job import Job
    from zarengine.schema.records import Fields
    from zarengine.speech.listening import SpeechOptions, SpeechStage

    reading = ReadOptions(Fields(id=id_field), encoding, format=input_format)
    files = input_files(inputs, output, reading)
    stage = SpeechStage(SpeechOptions(language, asr_model, detector, device), prosody=True, relabel=relabel)
    run_job(Job(stage, files, reading, workers, address), output, format, max_errors, retry_errors)

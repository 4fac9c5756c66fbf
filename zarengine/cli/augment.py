"""`zarengine augment`."""

from typing import Annotated, Literal

from typer import Argument, Option

from zarengine.cli import options


def augment(
    gold: Annotated[list[str], Argument(metavar="GOLD", help="KNP or NAIST corpora.")],
    output: Annotated[str, Option("--output", "-o", help="A folder of shards, for data.augmented in a recipe.")],
    method: Annotated[
        Literal["masking", "contextual"], Option(help="Hide tokens, or let an LM replace them.")
    ] = "masking",
    encoder: Annotated[
        str, Option(help="The encoder to be trained; for contextual, a masked LM with its tokens.")
    ] = "ja",
    pos: Annotated[str, Option(help="all, verb, all-but-verb, or a list such as noun,particle.")] = "all-but-verb",
    rate: Annotated[float, Option(help="The share of eligible tokens to change.")] = 0.15,
    copies: Annotated[int, Option(help="Copies of each document. Epochs take them in turn.")] = 1,
    temperature: Annotated[float, Option(help="0 takes the LM's best token; any other samples.")] = 0.0,
    seed: int = 0,
    max_errors: options.MaxErrors = 0,
    retry_errors: options.RetryErrors = False,
    workers: options.Workers = None,
    address: options.Address = None,
    device: options.Device = None,
) -> None:
    """Write augmented copies of labelled documents.

    \b
    zarengine augment train.knp -o masked --copies 4
    zarengine augment train.knp -o filled --method contextual --encoder FacebookAI/xlm-roberta-base
    """
    from zarengine.augment.augmenting import AugmentOptions, AugmentStage
    from zarengine.cli.jobs import input_files, reported
    from zarengine.corpus.gold_files import GOLD
    from zarengine.runtime.job import Job

    files = input_files(gold, output, GOLD)
    stage = AugmentStage(AugmentOptions(method, encoder, pos, rate, copies, temperature, seed, device))
    job = Job(stage, files, GOLD, workers, address)
    with reported(job, max_errors):
        job.write(output, "arrow", retry_errors)

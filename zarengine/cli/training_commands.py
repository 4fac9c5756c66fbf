"""The commands that make and train models: `mine`, `augment`, `inspect` and `train`."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from zarengine.cli import options
from zarengine.cli.exits import until_reader_leaves
from zarengine.mine.shard_format import EXCLUDED, MineOptions, excluded_words
from zarengine.schema.errors import ZarError, require_extra


def mine(
    inputs: options.RequiredInputs,
    *,
    output: Annotated[str, Option("--output", "-o", help="A folder of shards, which a rerun resumes.")],
    task: Annotated[Literal["pzero", "cloze"], Option(help="The pretraining task.")] = "pzero",
    encoder: Annotated[str, Option(help="The Hugging Face encoder, or our model, to tokenise for.")] = "ja",
    window: Annotated[int, Option(help="Sentences in a window.")] = MineOptions.window,
    max_length: Annotated[int, Option(help="The most tokens in an instance.")] = MineOptions.max_length,
    exclude: Annotated[str, Option(help="Noun phrases to leave out, between commas.")] = ",".join(EXCLUDED),
    cap: Annotated[int | None, Option(help="The most instances of one window. Default: all.")] = None,
    language: options.Language = None,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Turn raw text into pretraining instances.

    \b
    zarengine mine articles/ -o mined --encoder FacebookAI/xlm-roberta-base
    zarengine inspect mined
    """
    from zarengine.cli.running import input_files, run_stage
    from zarengine.mine.mining import MineStage

    source = input_files(inputs, output, reading.read_options())
    stage = MineStage(MineOptions(task, encoder, window, max_length, excluded_words(exclude), cap, language))
    run_stage(stage, source, running, output, "arrow")


def augment(
    gold: Annotated[list[str], Argument(metavar="GOLD", help="KNP or NAIST corpora.")],
    *,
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
    device: options.Device = None,
    running: options.Running,
) -> None:
    """Write augmented copies of labelled documents.

    \b
    zarengine augment train.knp -o masked --copies 4
    zarengine augment train.knp -o filled --method contextual --encoder FacebookAI/xlm-roberta-base
    """
    from zarengine.augment.augmenting import AugmentOptions, AugmentStage
    from zarengine.cli.running import input_files, run_stage
    from zarengine.corpus.gold_files import GOLD

    source = input_files(gold, output, GOLD)
    stage = AugmentStage(AugmentOptions(method, encoder, pos, rate, copies, temperature, seed, device))
    run_stage(stage, source, running, output, "arrow")


def inspect(
    folder: Annotated[str, Argument(help="What `zarengine mine` or `zarengine augment` wrote.")],
    limit: Annotated[int, Option(min=0, help="How many instances to show.")] = 10,
    mask_rate: Annotated[float, Option(min=0, max=1, help="Also mask this share of PZERO's other phrases.")] = 0.0,
    encoder: Annotated[str | None, Option(help="Where the tokenizer is, if it has moved.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Show mined or augmented instances as text, with masks and targets highlighted."""
    from rich.console import Console

    from zarengine.japanese.augmented import AugmentedCorpus
    from zarengine.mine.mined_corpus import MinedCorpus
    from zarengine.models.tokenizer import load_splitter
    from zarengine.runtime.mapped import stage_of
    from zarengine.view.instance_lines import augmented_lines, mined_lines

    corpus = AugmentedCorpus(folder) if stage_of(folder) == "augment" else MinedCorpus(folder)
    encoder = encoder or corpus.settings["encoder"]
    splitter = load_splitter(encoder)
    corpus.require_tokenizer(splitter.fingerprint, encoder)
    if isinstance(corpus, MinedCorpus):
        lines = mined_lines(corpus, splitter, limit, mask_rate, seed)
    else:
        lines = augmented_lines(corpus, splitter, limit)
    with until_reader_leaves(sys.stdout):
        for line in lines:
            Console(soft_wrap=True).print(line, end="\n\n")


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or the name of a recipe in the package, such as ja.")],
    overrides: Annotated[list[str] | None, Argument(metavar="KEY=VALUE", help="Changes to the recipe.")] = None,
    address: Annotated[str | None, Option(help="Run under Ray Train: a cluster's address, auto or local.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Ray's workers. Default: one per GPU, or else one.")] = None,
) -> None:
    """Train a model. The same command resumes after an interruption.

    \b
    zarengine train ja data.root=corpora output=runs/ja
    deepspeed --module zarengine.train ja data.root=corpora output=runs/ja
    """
    require_extra("train", "Training")
    from zarengine.runtime.cluster import job_address
    from zarengine.train.loading import check_recipe, load_recipe

    loaded = load_recipe(recipe, overrides or [])
    check_recipe(loaded)
    address = address or job_address()
    if address:
        from zarengine.train.ray_train import train_on_ray

        train_on_ray(loaded, address, workers)
    elif workers:
        raise ZarError("--workers counts Ray's. Add --address local, or use the deepspeed launcher.")
    else:
        from zarengine.train.run import run_recipe

        run_recipe(loaded)

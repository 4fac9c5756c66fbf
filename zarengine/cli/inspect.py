"""`zarengine inspect`."""

from typing import Annotated

from typer import Argument, Option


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
    splitter = load_splitter(encoder := encoder or corpus.settings["encoder"])
    corpus.require_tokenizer(splitter.fingerprint, encoder)
    if isinstance(corpus, MinedCorpus):
        lines = mined_lines(corpus, splitter, limit, mask_rate, seed)
    else:
        lines = augmented_lines(corpus, splitter, limit)
    for line in lines:
        Console(soft_wrap=True).print(line, end="\n\n")

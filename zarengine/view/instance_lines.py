"""Mined and augmented instances as lines of text, with their masks and targets highlighted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from rich.text import Text

from zarengine.japanese.augmented import AugmentedCorpus
from zarengine.mine.mined_corpus import ClozeBatch, MinedCorpus, PzeroBatch
from zarengine.schema.relations import IGNORED
from zarengine.text.subwords import Splitter
from zarengine.view.terminal import printable

_MASK_STYLE = "bold red"
_TARGET_STYLE = "bold green"


def mined_lines(corpus: MinedCorpus, splitter: Splitter, limit: int, rate: float, seed: int) -> Iterator[Text]:
    """Yield a line for each instance of a random sample."""
    random = np.random.default_rng(seed)
    sample = random.choice(len(corpus), min(limit, len(corpus)), replace=False)
    for index in np.sort(sample):
        if corpus.settings["task"] == "cloze":
            yield _cloze_line(corpus.cloze(np.array([index]), random), splitter)
        else:
            yield _pzero_line(corpus.pzero(np.array([index]), rate, random), splitter)


def augmented_lines(corpus: AugmentedCorpus, splitter: Splitter, limit: int) -> Iterator[Text]:
    """Yield a line for each of the first `limit` copies. A changed token is shown as [original→new]."""
    copies = ((item, copy) for item in corpus for copy in item.copies)
    for item, copy in islice(copies, limit):
        pieces = _spell(item.tokens, splitter)
        for position in np.flatnonzero(item.tokens != copy):
            pieces[position] = _change(item.tokens[position], copy[position], splitter)
        yield Text.assemble((f"{printable(item.document.id)}  ", "dim"), *pieces)


def _cloze_line(batch: ClozeBatch, splitter: Splitter) -> Text:
    """Show a batch of one window. A token that the model is asked for is shown as [original→what it sees]."""
    (tokens,) = batch.tokens
    (labels,) = batch.labels
    pieces = _spell(tokens, splitter)
    for position in np.flatnonzero(labels != IGNORED):
        pieces[position] = _change(labels[position], tokens[position], splitter)
    return Text.assemble(*pieces)


def _pzero_line(batch: PzeroBatch, splitter: Splitter) -> Text:
    """Show a batch of one window. Its masks are numbered, and a target carries the numbers of its masks."""
    (tokens,) = batch.tokens
    pieces = _spell(tokens, splitter)
    for number, (_window, position) in enumerate(batch.masks, 1):
        pieces[position] = Text(f"[MASK {number}]", _MASK_STYLE)
    mask_numbers = defaultdict(list)
    for mask, position in batch.targets.tolist():
        mask_numbers[position].append(str(mask + 1))
    for position, numbers in mask_numbers.items():
        pieces[position] = Text(f"{{{pieces[position].plain} {','.join(numbers)}}}", _TARGET_STYLE)
    return Text.assemble(*pieces)


def _change(old_token: int, new_token: int, splitter: Splitter) -> Text:
    old, new = _spell([old_token, new_token], splitter)
    return Text(f"[{old.plain}→{new.plain.strip('[]')}]", _MASK_STYLE)


def _spell(tokens: Iterable[int], splitter: Splitter) -> list[Text]:
    """Return how each token is written, without the marks that tokenizers put on the parts of a word."""
    vocabulary = splitter.vocabulary
    specials = {vocabulary.start: "", vocabulary.separator: " | ", vocabulary.mask: "[MASK]"}
    pieces = []
    for token in map(int, tokens):
        if token in specials:
            pieces.append(Text(specials[token]))
        else:
            written = splitter.tokenizer.decode([token], skip_special_tokens=False)
            pieces.append(Text(printable(written.removeprefix("##").strip("▁ "))))
    return pieces

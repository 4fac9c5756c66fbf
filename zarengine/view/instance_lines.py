"""Mined and augmented instances as text, with masks and targets highlighted."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from rich.text import Text

from zarengine.japanese.augmented import AugmentedCorpus
from zarengine.mine.mined_corpus import MinedCorpus
from zarengine.schema.relations import IGNORED
from zarengine.text.subwords import Splitter
from zarengine.view.terminal import printable

_MASK, _TARGET = "bold red", "bold green"


def _pieces(splitter: Splitter, ids: Sequence[int] | np.ndarray) -> list[str]:
    names = {splitter.vocabulary.start: "", splitter.vocabulary.separator: " | ", splitter.vocabulary.mask: "[MASK]"}
    decode = splitter.tokenizer.decode
    return [
        names.get(at) or printable(decode([at], False).removeprefix("##").strip("▁ ")) * (at not in names)
        for at in map(int, ids)
    ]


def mined_lines(corpus: MinedCorpus, splitter: Splitter, limit: int, rate: float, seed: int) -> Iterator[Text]:
    """Yield a random sample of instances. PZERO's masks are numbered, and their targets carry the same number."""
    random = np.random.default_rng(seed)
    for index in np.sort(random.choice(len(corpus), min(limit, len(corpus)), replace=False)):
        parts: list[str | tuple[str, str]]
        if corpus.settings["task"] == "cloze":
            tokens, _, labels = corpus.cloze(index[None], random)
            parts = [*_pieces(splitter, tokens[0])]
            for at in np.flatnonzero(labels[0] != IGNORED):
                parts[at] = (f"[{_pieces(splitter, [labels[0, at]])[0]}→{str(parts[at]).strip('[]')}]", _MASK)
        else:
            tokens, _, masks, targets = corpus.pzero(index[None], rate, random)
            parts = [*(pieces := _pieces(splitter, tokens[0]))]
            for number, at in enumerate(masks[:, 1], 1):
                parts[at] = (f"[MASK {number}]", _MASK)
            for at in np.unique(targets[:, 1]):
                parts[at] = (f"{{{pieces[at]} {','.join(map(str, targets[targets[:, 1] == at, 0] + 1))}}}", _TARGET)
        yield Text.assemble(*parts)


def augmented_lines(corpus: AugmentedCorpus, splitter: Splitter, limit: int) -> Iterator[Text]:
    """Yield the first copies, each changed token as [original→new]."""
    for document, tokens, copy in islice(((*item[:2], copy) for item in corpus for copy in item.copies), limit):
        pairs = zip(_pieces(splitter, tokens), _pieces(splitter, copy), tokens != copy, strict=True)
        parts = [(f"[{old}→{new.strip('[]')}]", _MASK) if changed else old for old, new, changed in pairs]
        yield Text.assemble((f"{printable(document.id)}  ", "dim"), *parts)

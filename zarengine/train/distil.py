"""Distillation: a teacher's probabilities on raw text, as examples for a smaller model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from zarengine.backends.torch import load_model
from zarengine.corpus.files import find_files
from zarengine.corpus.reader import FORMATS, ReadOptions, read_batches, whole_files
from zarengine.models.cpu import suit_to_cpu
from zarengine.models.folder import ModelFolder
from zarengine.models.fused import FusedModel
from zarengine.resolve.calibration import is_learnt
from zarengine.schema.relations import RELATIONS, SPECIALS
from zarengine.text.features import Featuriser, Window, pad_windows
from zarengine.text.folding import decode, fold
from zarengine.text.sentences import find_sentences
from zarengine.train.examples import CERTAIN, Example
from zarengine.train.recipe import Distil
from zarengine.view.progress import progress_bar

_CHUNK, _BATCH = 1024, 16  # passages in a file of labels, and in a pass
_ASIDE = re.compile(r"\((?:[^()]|\([^()]*\))*+\)")
_DISTINCTIVE = 10  # characters; shorter sentences are shared by chance


def _sentences(text: str) -> list[str]:
    folded = decode(fold([text]).codes)
    return [folded[start:end] for start, end in find_sentences(folded, 0, len(folded))]


def _keys(sentences: Iterable[str]) -> set[str]:
    """Return sentences without their commas, and without parentheses, which the gold corpora leave out."""
    bare = (re.sub("[ 、,]", "", _ASIDE.sub("", sentence)) for sentence in sentences)
    return {sentence for sentence in bare if len(sentence) >= _DISTINCTIVE}


def unseen_documents(locations: Sequence[str], held_out: Iterable[str]) -> Iterator[list[str]]:
    """Yield the sentences of each raw document that shares none with the held-out texts."""
    forbidden = _keys(sentence for text in held_out for sentence in _sentences(text))
    parts = whole_files(find_files(locations, FORMATS)[0])
    for records in read_batches(parts, ReadOptions(), check=True):
        for sentences in map(_sentences, records["text"].drop_null().to_pylist()):
            if forbidden.isdisjoint(_keys(sentences)):
                yield sentences


def find_passages(locations: Sequence[str], settings: Distil, held_out: Iterable[str]) -> Iterator[str]:
    """Yield runs of sentences from the start of each unseen document."""
    for index, sentences in enumerate(unseen_documents(locations, held_out)):
        if index % 4:  # the teacher has seen few parentheses, and the student needs only some
            sentences = [_ASIDE.sub("", sentence) for sentence in sentences]
        number = np.cumsum([len(sentence) for sentence in sentences]) // settings.passage
        for first, end in pairwise(np.searchsorted(number, range(settings.passages + 1)).tolist()):
            if first < end:
                yield "\n".join(sentences[first:end])


def _whole_windows(featuriser: Featuriser, passages: Sequence[str]) -> dict[int, Window]:
    """Return the window of each passage that has just one."""
    features = featuriser(passages)
    owner = features.analysis.word_document[features.plan[:, 2]]
    return {int(owner[index]): features.window(int(index)) for index in np.flatnonzero(np.bincount(owner)[owner] == 1)}


@torch.no_grad()
def _label(model: FusedModel, windows: dict[int, Window], padding: int, bf16: bool) -> dict[str, np.ndarray]:
    device, labels = next(model.parameters()).device, {}
    order = sorted(windows, key=lambda passage: len(windows[passage].tokens))
    for at in range(0, len(order), _BATCH):
        group = order[at : at + _BATCH]
        padded = pad_windows([windows[passage] for passage in group], padding)
        *inputs, pairs = (torch.from_numpy(array).to(device) for array in padded)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            scores = model.scorer(model(*inputs), pairs)
        shares = (scores.softmax(-1) * CERTAIN).round().byte().cpu().numpy()
        for passage, rows in zip(group, shares, strict=True):
            count = len(windows[passage].nodes)
            labels[str(passage)] = rows[:count, : len(RELATIONS), : SPECIALS + count]
    return labels


def teach(teacher: ModelFolder, student: Featuriser, passages: Sequence[str], cache: Path, bf16: bool) -> list[Example]:
    """Return the passages as examples with the teacher's probabilities. Ranks share the work, and `cache` keeps it."""
    rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
    cache.mkdir(exist_ok=True)
    chunks = {cache / f"{at}.npz": passages[at : at + _CHUNK] for at in range(0, len(passages), _CHUNK)}
    if missing := [path for path in list(chunks)[rank::ranks] if not path.exists()]:
        model = load_model(teacher, "cuda" if torch.cuda.is_available() else "cpu")
        if not torch.cuda.is_available():
            suit_to_cpu(model)
        model.encoder.to(torch.bfloat16 if bf16 else torch.float32)
        featuriser, padding = teacher.featuriser, teacher.config.vocabulary.padding
        with progress_bar(len(missing), "passages labelled", shown=rank == 0) as advance:
            for path in missing:
                labels = _label(model.eval(), _whole_windows(featuriser, chunks[path]), padding, bf16)
                np.savez_compressed(partial := path.with_suffix(".partial.npz"), **labels)  # type: ignore[arg-type]
                partial.replace(path)
                advance(len(chunks[path]), 1)
    torch.distributed.barrier()
    # A relation that the teacher never learnt is left out of the loss.
    examples, taught = [], is_learnt(teacher.config.calibration)[:, None]
    for path, chunk in chunks.items():
        with np.load(path) as saved:
            windows = _whole_windows(student, chunk)
            examples += [Example(windows[int(k)], saved[k] * taught, soft=True) for k in saved if int(k) in windows]
    return examples

"""A teacher's chains for raw text, which a smaller model then learns from as if they were labels."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from zarengine.coreference.chain_corpora import Labelled, read_row
from zarengine.coreference.chain_resolver import ChainResolver, scoring_of
from zarengine.coreference.spaced_words import analyse_spaced
from zarengine.corpus.atomic import replacing
from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS
from zarengine.corpus.reader import ReadOptions, read_batches, whole_files
from zarengine.models.families import FAMILIES
from zarengine.models.folder import is_own_model, open_model
from zarengine.models.network import Placement
from zarengine.runtime.progress import progress_bar
from zarengine.schema.errors import ZarError
from zarengine.text.items import Item, read_items
from zarengine.text.timeline import Timeline
from zarengine.train.recipe import Recipe

_PER_FILE = 32  # passages
_DISTINCTIVE = 12  # words; shorter sentences are shared by chance
_SENTENCE_END = re.compile(r"[.!?\n]")
_WORD = re.compile(r"\w+")


class Teaching:
    """The passages of a recipe's `distil.corpus`, as rows of results that lack their clusters until `label` has run."""

    def __init__(self, recipe: Recipe, held_out: Iterable[str]) -> None:
        settings = recipe.distil
        assert settings is not None
        if not (settings.teacher or is_own_model(recipe.encoder.name)):
            raise ZarError("There is no teacher. Set distil.teacher to a coreference model's folder.")
        self.teacher = open_model(settings.teacher or recipe.encoder.name)
        if self.teacher.family is not FAMILIES["coreference"]:
            raise ZarError(f"{self.teacher.path} is no coreference model. Set distil.teacher to one.")
        forbidden = {sentence for text in held_out for sentence in _distinctive_sentences(text)}
        files, _ = find_files(recipe.data.locate(settings.corpus), ENDINGS)
        self.rows: list[dict] = []
        for records in read_batches(whole_files(files), ReadOptions(), check=True):
            for item in read_items(records, recipe.coreference.language):
                if item.usable.strip() and forbidden.isdisjoint(_distinctive_sentences(item.usable)):
                    self.rows += _passages(item, settings.passage, settings.passages)
        if not self.rows:
            raise ZarError("distil.corpus has no text that dev and distil.held_out do not have. Give it raw text.")
        self.fingerprint = hashlib.sha256((self.teacher.fingerprint() + json.dumps(self.rows)).encode()).hexdigest()

    def label(self, work: Path) -> list[Labelled]:
        """Return the labelled passages. Ranks share the work, and what is done is kept in the working folder."""
        folder = work / f"taught-{self.fingerprint[:12]}"
        folder.mkdir(exist_ok=True)
        files = {first: folder / f"{first:07}.jsonl" for first in range(0, len(self.rows), _PER_FILE)}
        rank = torch.distributed.get_rank()
        own = list(files)[rank :: torch.distributed.get_world_size()]
        waiting = [first for first in own if not files[first].exists()]
        if waiting:
            teacher = ChainResolver(self.teacher, Placement())
            with progress_bar(len(waiting) * _PER_FILE, "passages", shown=rank == 0) as advance:
                for first in waiting:
                    rows = _with_clusters(self.rows[first : first + _PER_FILE], teacher)
                    with replacing(files[first]) as draft:
                        draft.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
                    advance(_PER_FILE, _PER_FILE)
        torch.distributed.barrier()
        return [read_row(json.loads(line)) for file in files.values() for line in file.read_text("utf-8").splitlines()]


def _distinctive_sentences(text: str) -> Iterator[str]:
    """Yield the long sentences of a text, without case, spacing and punctuation."""
    for sentence in _SENTENCE_END.split(text.lower()):
        words = _WORD.findall(sentence)
        if len(words) >= _DISTINCTIVE:
            yield "".join(words)


def _passages(item: Item, characters: int, most: int) -> Iterator[dict]:
    """Yield runs of whole sentences from a document's start, as rows of results without clusters."""
    text = item.usable
    timeline = Timeline([text], [item.speech])
    analysis = analyse_spaced([text], timeline.cuts)
    starts = analysis.folded.source_start[analysis.sentence_start]
    ends = analysis.folded.source_end[analysis.sentence_end - 1]
    speakers = [[*timeline.names, None][speaker] for speaker in timeline.speaker[timeline.unit(starts)]]
    passage = starts // characters
    for number in np.unique(passage)[:most]:
        own = np.flatnonzero(passage == number)
        base = int(starts[own[0]])
        sentences = [
            {"start": int(starts[at]) - base, "end": int(ends[at]) - base, "speaker": speakers[at]} for at in own
        ]
        yield {"id": f"{item.origin}#{number}", "text": text[base : ends[own[-1]]], "sentences": sentences}


def _with_clusters(rows: Sequence[dict], teacher: ChainResolver) -> list[dict]:
    """Return the rows with the teacher's chains. Those of one mention are kept, since they teach what a mention is."""
    sources = [read_row(row | {"clusters": []}) for row in rows]
    texts = [source.text for source in sources]
    findings = teacher.find(texts, Timeline(texts, [source.speech for source in sources]))
    chains = findings.chains(scoring_of(teacher.config), len(rows))
    return [
        row | {"clusters": [{"mentions": [{"start": a, "end": b} for a, b in sorted(chain)]} for chain in found]}
        for row, found in zip(rows, chains, strict=True)
    ]

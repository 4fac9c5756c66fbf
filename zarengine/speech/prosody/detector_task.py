"""Training the prosody detector on records whose words have audio, times and labels."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from zarengine.corpus.reader import ReadOptions, read_batches, whole_files
from zarengine.models.export import trace
from zarengine.models.folder import GRAPH
from zarengine.runtime.inputs import find_inputs
from zarengine.schema.errors import ZarError, require_extra
from zarengine.schema.records import error_message
from zarengine.schema.speech import UNKNOWN, YES, RecordError, Speech
from zarengine.speech.prosody.detector_folder import DetectorSettings
from zarengine.speech.prosody.event_cnn import ProsodyModel
from zarengine.text.items import read_items
from zarengine.train.card import write_card
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task, hold_out

_INPUTS = ("frames", "measures", "tags")


class ProsodyLoss(nn.Module):
    """The cross-entropy of the labels that are known."""

    def __init__(self, model: ProsodyModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, frames: Tensor, measures: Tensor, tags: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of some words, summed."""
        odds = self.model(frames[None].float(), measures[None], tags[None])[0].float()
        known, wanted = (labels != UNKNOWN).float(), (labels == YES).float()
        return nn.functional.binary_cross_entropy_with_logits(odds, wanted, known, reduction="sum")


def _records(locations: list[str]) -> Iterator[tuple[str, Speech]]:
    files = find_inputs(locations, None, ReadOptions())[0] if locations else []
    for records in read_batches(whole_files(files), ReadOptions()):
        for item in read_items(records, None):
            if item.error or not (item.speech and item.speech.audio and item.speech.timed.any()):
                raise ZarError(item.error or f"{item.origin} has no audio, or no words with times. Give it both.")
            yield item.origin, item.speech


class ProsodyTask(Task):
    """An instance is a word."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        require_extra("speech", "Reading audio")
        train, dev = (list(_records(recipe.data.locate(names))) for names in (recipe.data.train, recipe.data.dev))
        train, dev = (train, dev) if dev else hold_out(train)
        self.tags = sorted({tag for _, speech in train for tag in speech.tags if tag and recipe.prosody.pos})
        self.train, self.dev = self._arrays(train), self._arrays(dev)
        for name, labels in zip(("accent", "boundary"), self.train["labels"].T, strict=True):
            if not (labels == YES).any():
                raise ZarError(f'No training word has "{name}": true. The detector learns accents and boundaries.')
        self.fingerprint = hashlib.sha256(self.train["labels"].tobytes() + self.train["measures"].tobytes()).hexdigest()
        self.model = ProsodyModel(len(self.tags), recipe.head.dropout)
        self.module = ProsodyLoss(self.model)

    def _arrays(self, records: list[tuple[str, Speech]]) -> dict[str, np.ndarray]:
        from zarengine.speech.prosody.heard_words import HeardWords

        parts = []
        for origin, speech in records:
            try:
                words = HeardWords(speech)
            except RecordError as error:
                raise ZarError(error_message(origin, str(error))) from error
            frames, measures = words.inputs(slice(None))
            parts.append(
                (frames.astype(np.float16), measures, words.tags(speech, self.tags), speech.labels[words.numbers])
            )
        return dict(zip((*_INPUTS, "labels"), map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def lengths(self, epoch: int) -> np.ndarray:
        """All words cost the same."""
        return np.ones(len(self.train["labels"]), int)

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some words. Parts of speech are hidden at random, so that it also works without them."""
        batch = {name: array[indexes] for name, array in self.train.items()}
        return batch | {"tags": batch["tags"] * (random.random((len(indexes), 1)) >= self.recipe.head.lemma_dropout)}

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Return accuracy and F1 on dev. The score is the mean of the two F1."""
        device, labels = next(self.model.parameters()).device, self.dev["labels"]
        odds = []
        for at in range(0, len(labels), 512):
            frames, *rest = (torch.from_numpy(self.dev[name][None, at : at + 512]).to(device) for name in _INPUTS)
            odds.append(self.model(frames.float(), *rest)[0].cpu().numpy())
        figures = {}
        for name, found, wanted in zip(("accent", "boundary"), np.concatenate(odds).T > 0, labels.T, strict=True):
            found, wanted = found[wanted != UNKNOWN], wanted[wanted != UNKNOWN] == YES
            figures[f"{name} accuracy"] = round(100 * int((found == wanted).sum()) / max(1, len(found)), 2)
            figures[f"{name} F1"] = round(
                200 * int((found & wanted).sum()) / max(1, int(found.sum() + wanted.sum())), 2
            )
        return {"score": round((figures["accent F1"] + figures["boundary F1"]) / 2, 2), **figures}

    def export(self, folder: Path) -> None:
        """Write the detector's folder."""
        figures = {name: value for name, value in self.validate().items() if name != "score"}
        example = {name: torch.from_numpy(self.train[name][None, :2]) for name in _INPUTS}
        graph = trace(self.model.cpu().eval(), example | {"frames": example["frames"].float()})
        (folder / GRAPH).write_bytes(graph.SerializeToString())
        DetectorSettings(self.tags).save(folder)
        write_card(folder, self.recipe, "accents and boundaries", "which also chose the weights.", {"fp32": figures})

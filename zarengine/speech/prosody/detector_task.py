"""Training the prosody detector on records whose words have audio, times and labels."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from zarengine.corpus.reader import ReadOptions, read_batches, whole_files
from zarengine.models.digests import write_digests
from zarengine.models.export import trace
from zarengine.models.folder import GRAPH
from zarengine.runtime.inputs import find_inputs
from zarengine.schema.errors import ZarError, require_extra
from zarengine.schema.records import error_message
from zarengine.schema.speech import UNKNOWN, YES, RecordError, Speech
from zarengine.schema.speech_fields import ANYWHERE
from zarengine.speech.prosody.detector import DetectorSettings
from zarengine.speech.prosody.event_cnn import ProsodyModel
from zarengine.text.items import read_items
from zarengine.train.card import write_card
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task, hold_out

_EVENTS = ("accent", "boundary")
_INPUTS = ("frames", "measures", "tags")
_VALIDATED_WORDS = 512  # at a time


class ProsodyLoss(nn.Module):
    """The cross-entropy of the labels that are known."""

    def __init__(self, model: ProsodyModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, frames: Tensor, measures: Tensor, tags: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of some words, summed."""
        odds = self.model(frames[None].float(), measures[None], tags[None])[0].float()
        is_known = (labels != UNKNOWN).float()
        return nn.functional.binary_cross_entropy_with_logits(odds, (labels == YES).float(), is_known, reduction="sum")


def _read_records(locations: list[str]) -> Iterator[tuple[str, Speech]]:
    """Yield each record's origin and speech."""
    if not locations:
        return
    files = find_inputs(locations, None, ReadOptions())[0]
    for records in read_batches(whole_files(files), ReadOptions(audio_roots=ANYWHERE)):
        for item in read_items(records, None):
            if item.error or not (item.speech and item.speech.audio and item.speech.timed.any()):
                raise ZarError(item.error or f"{item.origin} has no audio, or no words with times. Give it both.")
            yield item.origin, item.speech


class ProsodyTask(Task):
    """An instance is a word."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        require_extra("speech", "Reading audio")
        train = list(_read_records(recipe.data.locate(recipe.data.train)))
        dev = list(_read_records(recipe.data.locate(recipe.data.dev)))
        if not dev:
            train, dev = hold_out(train)
        self.tags = sorted({tag for _, speech in train for tag in speech.tags if tag}) if recipe.prosody.pos else []
        self.train = self._arrays(train)
        self.dev = self._arrays(dev)
        for event, labels in zip(_EVENTS, self.train["labels"].T, strict=True):
            if not (labels == YES).any():
                raise ZarError(f'No training word has "{event}": true. The detector learns accents and boundaries.')
        self.fingerprint = hashlib.sha256(self.train["labels"].tobytes() + self.train["measures"].tobytes()).hexdigest()
        self.model = ProsodyModel(len(self.tags), recipe.head.dropout)
        self.module = ProsodyLoss(self.model)

    def _arrays(self, records: list[tuple[str, Speech]]) -> dict[str, np.ndarray]:
        """Return the inputs and labels of all words, by the names that the loss takes."""
        from zarengine.speech.prosody.heard_words import HeardWords

        parts: dict[str, list[np.ndarray]] = {name: [] for name in (*_INPUTS, "labels")}
        for origin, speech in records:
            try:
                words = HeardWords(speech)
            except RecordError as error:
                raise ZarError(error_message(origin, str(error))) from error
            inputs = words.inputs(slice(None))
            parts["frames"].append(inputs.frames.astype(np.float16))
            parts["measures"].append(inputs.measures)
            parts["tags"].append(words.tags(speech, self.tags))
            parts["labels"].append(speech.labels[words.numbers])
        return {name: np.concatenate(arrays) for name, arrays in parts.items()}

    def lengths(self, epoch: int) -> np.ndarray:
        """Return 1 for each word, since all cost the same."""
        return np.ones(len(self.train["labels"]), int)

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some words. Parts of speech are hidden at random, so that the detector also works without them."""
        batch = {name: array[indexes] for name, array in self.train.items()}
        shows_tags = random.random((len(indexes), 1)) >= self.recipe.head.lemma_dropout
        return batch | {"tags": batch["tags"] * shows_tags}

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Return accuracy and F1 on dev. The score is the mean of the two F1."""
        device = next(self.model.parameters()).device
        labels = self.dev["labels"]
        odds = []
        for first in range(0, len(labels), _VALIDATED_WORDS):
            words = slice(first, first + _VALIDATED_WORDS)
            frames, measures, tags = (torch.from_numpy(self.dev[name][None, words]).to(device) for name in _INPUTS)
            odds.append(self.model(frames.float(), measures, tags)[0].cpu().numpy())
        figures = {}
        for event, event_odds, event_labels in zip(_EVENTS, np.concatenate(odds).T, labels.T, strict=True):
            is_known = event_labels != UNKNOWN
            found = event_odds[is_known] > 0
            wanted = event_labels[is_known] == YES
            figures[f"{event} accuracy"] = _percent((found == wanted).sum(), len(found))
            figures[f"{event} F1"] = _percent(2 * (found & wanted).sum(), found.sum() + wanted.sum())
        return {"score": round((figures["accent F1"] + figures["boundary F1"]) / 2, 2), **figures}

    def export(self, folder: Path) -> None:
        """Write the detector's folder."""
        figures = {name: value for name, value in self.validate().items() if name != "score"}
        example = {name: torch.from_numpy(self.train[name][None, :2]) for name in _INPUTS}
        graph = trace(self.model.cpu().eval(), example | {"frames": example["frames"].float()})
        (folder / GRAPH).write_bytes(graph.SerializeToString())
        write_digests(folder, [GRAPH])
        DetectorSettings(self.tags).save(folder)
        notes = "which also chose the weights."
        write_card(folder, self.recipe, "accents and boundaries", notes, {"fp32": figures}, has_encoder=False)


def _percent(part: int, whole: int) -> float:
    return round(100 * int(part) / max(1, int(whole)), 2)

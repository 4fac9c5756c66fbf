"""Training the coreference model on CorefUD or CoNLL-2012 corpora, in any language that writes spaces."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from zarengine.coreference.chain_loss import CoreferenceLoss
from zarengine.coreference.chain_resolver import ChainResolver, Coreference
from zarengine.coreference.chain_run import ChainRun
from zarengine.coreference.conll_metrics import conll_score
from zarengine.coreference.discourse import read_discourse
from zarengine.coreference.mention_model import CoreferenceModel
from zarengine.coreference.mention_targets import pieces, word_targets
from zarengine.corpus.chain_files import read_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.kernels.ragged import bounds_of, pad
from zarengine.models.encoder import (
    check_window,
    describe_encoder,
    keep_positions,
    keep_tokens,
    load_encoder,
    load_weights,
)
from zarengine.models.export import SAMPLES, Storage, export_model, scorer_tables
from zarengine.models.families import FAMILIES
from zarengine.models.folder import Config, HeadShape, is_own_model, open_model
from zarengine.models.network import Placement
from zarengine.models.packing import pack, unpack
from zarengine.models.tokenizer import load_splitter, trim
from zarengine.models.torch_network import TorchNetwork
from zarengine.schema.chains import ChainDocument
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import YES
from zarengine.text.timeline import Timeline
from zarengine.train.card import write_card
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task, hold_out

_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
_STEP = 16  # lengths are multiples of this, since a CPU compiles a kernel for every new shape
_UNUSED = re.compile(r"\[unused\d+\]")


class CoreferenceTask(Task):
    """An instance is a document, which each epoch shows in another form: see `_varied`."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        data, encoder, self.settings = recipe.data, recipe.encoder, recipe.coreference
        columns = ProsodyColumns(self.settings.accent_column, self.settings.boundary_column)
        train, dev = (
            read_chains(data.locate(n), columns, data.locate(self.settings.prosody)) for n in (data.train, data.dev)
        )
        train, dev = (train, dev) if dev else hold_out(train)
        if not any(document.mentions for document in train):
            raise ZarError("The training documents have no mentions. Give a corpus with coreference labels.")
        self.documents, self.dev = [piece for document in train for piece in pieces(document)], dev
        self.fingerprint = hashlib.sha256(repr((self.documents, dev)).encode()).hexdigest()
        self.has_accents = any(token.accent == YES for document in train for token in document.tokens)
        self.names = {
            name: sorted({value for d in train for item in getattr(d, part) if (value := getattr(item, name))})
            for name, part in (("kind", "mentions"), ("tag", "tokens"), ("relation", "tokens"))
        }
        self._build_model(encoder.name)
        short_only = self.settings.mentions == "short"
        self.module = CoreferenceLoss(self.model, self.config.head.width, [*map(len, self.names.values())], short_only)

    def _build_model(self, name: str) -> None:
        recipe, settings = self.recipe, self.recipe.encoder
        start = open_model(name) if is_own_model(name) else None
        self.splitter, encoder = load_splitter(name), load_encoder(name, settings.layers, settings.dropout)
        check_window(encoder, name, settings.window)
        if settings.trim and not start:
            seen = {character for d in self.documents for t in d.tokens for character in t.text + t.text.lower()}
            self.splitter, kept = trim(
                self.splitter, (), lambda piece: (piece.isascii() or set(piece) <= seen) and not _UNUSED.match(piece)
            )
            keep_tokens(encoder, kept, self.splitter.vocabulary.padding)
        embeddings, self.packed = encoder.get_input_embeddings(), None
        embeddings.requires_grad_(not settings.freeze_embeddings)
        if self.settings.pack_embeddings:
            self.packed = pack(embeddings.requires_grad_(False).weight.numpy())
            embeddings.weight.copy_(torch.from_numpy(unpack(*self.packed[:2]) * self.packed.scale))
        goes_on = start and start.family is FAMILIES["coreference"]
        shape = (
            start.config.head
            if start and goes_on
            else HeadShape(recipe.head.width, recipe.head.hidden, recipe.head.dot)
        )
        self.model = CoreferenceModel(encoder, shape, recipe.head.dropout)
        if start and goes_on:
            load_weights(self.model, start)
            if start.config.options["prior"]:
                self.model.scorer.prosody.data.zero_()
        options = {
            "pronouns": [self.settings.first_person, self.settings.second_person, self.settings.third_person],
            "mentions": self.settings.mentions,
            "prior": 0,
        }
        self.config = Config(
            language=self.settings.language,
            encoder=describe_encoder(encoder),
            head=shape,
            vocabulary=self.splitter.vocabulary,
            window=settings.window,
            context=settings.context,
            calibration=[],
            thresholds=[0.5],
            architecture="coreference",
            options=options | {"boundaries": self.settings.boundaries, "features": self.settings.features},
        )

    def lengths(self, epoch: int) -> np.ndarray:
        """Return each document's length in words, which is near enough to that in tokens."""
        return np.array([len(document.tokens) for document in self.documents])

    def _varied(self, document: ChainDocument, random: np.random.Generator) -> tuple[ChainDocument, bool]:
        """Return a document as text or a transcript might have it, and whether its sentences are given."""
        if random.random() < self.settings.stripped and (bare := document.stripped()).tokens:
            document = bare
        if random.random() < self.settings.anonymous:
            document = document.with_tokens(speaker=None)
        return document, random.random() >= self.settings.unsegmented

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some documents, in windows of a random size and with tokens hidden at random."""
        varied = [self._varied(self.documents[index], random) for index in indexes]
        parts = [self._arrays(document, lines, random) for document, lines in varied]
        passages, owned = ([item for part in parts for item in part[name]] for name in ("passages", "owned"))
        tokens, marks, words = zip(*passages, strict=True)
        vocabulary, bounds = self.splitter.vocabulary, bounds_of([len(part["targets"]) for part in parts])
        for part, first in zip(parts, bounds, strict=False):
            pointers = part["targets"][:, [0, 1, 5]]
            part["targets"][:, [0, 1, 5]] = np.where(pointers >= 0, pointers + first, pointers)
        padded = pad(tokens, vocabulary.padding, _STEP)
        hidden = (random.random(padded.shape) < self.recipe.masking.rate) & ~np.isin(padded, self.splitter.reserved)
        return {
            "tokens": np.where(hidden, vocabulary.mask, padded),
            "marks": pad(marks, 0, _STEP),
            "words": pad([rows + np.array([0, 0, 1]) for rows in words], 0, _STEP),  # padding is in no word's stretch
            "lengths": np.array([[len(passage.tokens), len(passage.words)] for passage in passages]),
            "owned": pad(owned, 0, _STEP),
            "bounds": bounds,
            "keys": np.concatenate([part["keys"] for part in parts], 1),
            "prosody": np.concatenate([part["prosody"] for part in parts]),
            "targets": np.concatenate([part["targets"] for part in parts]),
        }

    def _arrays(self, document: ChainDocument, lines: bool, random: np.random.Generator) -> dict:
        speech, config = document.speech(lines), self.config
        # No pronouns are named: the corpus knows who "I" is even where it names no speaker.
        timeline = Timeline([speech.text], [speech])
        discourse = read_discourse([speech.text], timeline, self.splitter, config.options | {"pronouns": [[], [], []]})
        sizes = random.integers(max(2 * config.context, 2 * config.window // 3), config.window + 1, 6)
        plans = (discourse.plan(int(size), config.context, filled=True) for size in sizes)
        plan = min(plans, key=lambda plan: len(plan) * (plan[:, 1] - plan[:, 0]).max())
        return {
            "passages": [discourse.passage(row) for row in plan],
            "owned": [np.isin(np.arange(start, end), np.arange(low, high)) for start, low, high, end in plan[:, 2:]],
            "keys": np.array(discourse.keys),
            "prosody": discourse.prosody,
            "targets": word_targets(document, speech, discourse.analysis, self.names),  # type: ignore[arg-type]
        }

    def _live(self) -> Coreference:
        return Coreference(self.config, self.splitter, TorchNetwork(self.model), [*scorer_tables(self.model).values()])

    def validate(self) -> dict[str, float]:
        """Return the CoNLL score on dev."""
        return {"score": round(float(conll_score(ChainRun(self.dev, self._live()).counts(0.5).sum(0))), 2)}

    def export(self, folder: Path) -> None:
        """Write the model folder. The threshold is chosen on the model as it will run."""
        if (prior := self.settings.accent_prior) and not self.has_accents and not self.model.scorer.prosody.any():
            self.model.scorer.prosody.data[0, :, -1] = torch.tensor([-prior, prior])
            self.config = replace(self.config, options=self.config.options | {"prior": prior})
        if self.packed:
            keep_positions(self.model.encoder, self.config.window)
            self.config = replace(self.config, encoder=describe_encoder(self.model.encoder))
        storage, some = (
            Storage(self.recipe.weights == "int8", self.recipe.rounding, self.packed),
            self.documents[:SAMPLES],
        )
        samples = [self._arrays(document, True, np.random.default_rng(0))["passages"][0] for document in some]
        export_model(self.model, self.splitter, self.config, folder, storage, samples)
        written = open_model(folder)
        shipped = ChainResolver(written, Placement())
        run = ChainRun(self.dev, shipped)
        scores = [float(conll_score(run.counts(threshold).sum(0))) for threshold in _THRESHOLDS]
        threshold = _THRESHOLDS[int(np.argmax(scores))]
        stripped = ChainRun([document.stripped() for document in self.dev], shipped).counts(threshold)
        figures = {"CoNLL score": round(max(scores), 2), "stripped": round(float(conll_score(stripped.sum(0))), 2)}
        replace(written.config, thresholds=[threshold], dev_f1=figures).save(folder)
        notes = f"from raw text, without singletons. They also chose the weights and the threshold, {threshold}."
        write_card(
            folder, self.recipe, f"coreference ({self.settings.language})", notes, {self.recipe.weights: figures}
        )

"""Training the coreference model on CorefUD or CoNLL-2012 corpora, in any language that writes spaces."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from zarengine.coreference.chain_loss import CoreferenceLoss
from zarengine.coreference.chain_resolver import ChainResolver, Coreference
from zarengine.coreference.chain_scoreboard import ChainRun
from zarengine.coreference.conll_metrics import conll_score
from zarengine.coreference.discourse import Passage, Window, WordProsody, read_discourse
from zarengine.coreference.mention_model import CoreferenceModel
from zarengine.coreference.mention_pairs import WordKeys
from zarengine.coreference.mention_targets import WordTargets, find_classes, pieces, word_targets
from zarengine.corpus.chain_files import read_chains
from zarengine.corpus.formats import CONLL_ENDINGS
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
from zarengine.models.folder import Config, HeadShape, ModelFolder, is_own_model, open_model
from zarengine.models.network import Placement
from zarengine.models.packing import Packed, pack, unpack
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
_WINDOW_SIZES = 6  # tried for each document, of which the one that needs the least padding is taken
_UNUSED_PIECE = re.compile(r"\[unused\d+\]")


class Example(NamedTuple):
    """One document, ready to be put into a batch."""

    passages: list[Passage]
    owned: list[np.ndarray]
    """Per passage, which of its words it answers for."""
    keys: WordKeys
    prosody: WordProsody
    targets: WordTargets


class CoreferenceTask(Task):
    """An instance is a document, which each epoch shows in another form: see `_varied`."""

    gold_endings = CONLL_ENDINGS

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.settings = recipe.coreference
        train = self._read(recipe.data.train)
        self.dev = self._read(recipe.data.dev)
        if not self.dev:
            train, self.dev = hold_out(train)
        if not any(document.mentions for document in train):
            raise ZarError("The training documents have no mentions. Give a corpus with coreference labels.")
        self.documents = [piece for document in train for piece in pieces(document)]
        self.fingerprint = hashlib.sha256(repr((self.documents, self.dev)).encode()).hexdigest()
        self.has_accents = any(token.accent == YES for document in train for token in document.tokens)
        self.classes = find_classes(train)

        name = recipe.encoder.name
        start = open_model(name) if is_own_model(name) else None
        self.splitter = load_splitter(name)
        self.packed: Packed | None = None
        self._build_model(self._load_encoder(start), start)
        short_only = self.settings.mentions == "short"
        self.module = CoreferenceLoss(self.model, self.config.head.width, self.classes, short_only)

    def _read(self, names: list[str]) -> list[ChainDocument]:
        locate = self.recipe.data.locate
        columns = ProsodyColumns(self.settings.accent_column, self.settings.boundary_column)
        return read_chains(locate(names), columns, locate(self.settings.prosody))

    def _load_encoder(self, start: ModelFolder | None) -> Any:
        """Return the pretrained encoder, with its vocabulary trimmed and its embeddings packed if the recipe asks."""
        settings = self.recipe.encoder
        encoder = load_encoder(settings.name, settings.layers, settings.dropout)
        check_window(encoder, settings.name, settings.window)
        if settings.trim and not start:
            text = "".join(token.text for document in self.documents for token in document.tokens)
            characters = set(text + text.lower())

            def is_needed(piece: str) -> bool:
                return (piece.isascii() or set(piece) <= characters) and not _UNUSED_PIECE.match(piece)

            self.splitter, kept = trim(self.splitter, (), is_needed)
            keep_tokens(encoder, kept, self.splitter.vocabulary.padding)
        embeddings = encoder.get_input_embeddings()
        embeddings.requires_grad_(not (settings.freeze_embeddings or self.settings.pack_embeddings))
        if self.settings.pack_embeddings:
            self.packed = pack(embeddings.weight.numpy())
            codes, book, scale = self.packed
            embeddings.weight.copy_(torch.from_numpy(unpack(codes, book) * scale))
        return encoder

    def _build_model(self, encoder: Any, start: ModelFolder | None) -> None:
        """Make the model and its config. From a coreference model, training goes on with that model's head too."""
        head = self.recipe.head
        if start and start.family is FAMILIES["coreference"]:
            shape = start.config.head
            self.model = CoreferenceModel(encoder, shape, head.dropout)
            load_weights(self.model, start)
            if start.config.options["prior"]:
                self.model.scorer.prosody.data.zero_()
        else:
            shape = HeadShape(head.width, head.hidden, head.dot)
            self.model = CoreferenceModel(encoder, shape, head.dropout)
        settings = self.settings
        self.config = Config(
            language=settings.language,
            encoder=describe_encoder(encoder),
            head=shape,
            vocabulary=self.splitter.vocabulary,
            window=self.recipe.encoder.window,
            context=self.recipe.encoder.context,
            calibration=[],
            thresholds=[0.5],
            architecture="coreference",
            options={
                "pronouns": [settings.first_person, settings.second_person, settings.third_person],
                "mentions": settings.mentions,
                "prior": 0,
                "boundaries": settings.boundaries,
                "features": settings.features,
            },
        )

    def lengths(self, epoch: int) -> np.ndarray:
        """Return each document's length in words, which is near enough to that in tokens."""
        return np.array([len(document.tokens) for document in self.documents])

    def _varied(self, document: ChainDocument, random: np.random.Generator) -> tuple[ChainDocument, bool]:
        """Return a document as text or a transcript might have it, and whether its sentences are given."""
        if random.random() < self.settings.stripped:
            bare = document.stripped()
            document = bare if bare.tokens else document
        if random.random() < self.settings.anonymous:
            document = document.with_tokens(speaker=None)
        return document, random.random() >= self.settings.unsegmented

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some documents, in windows of a random size and with tokens hidden at random."""
        varied = [self._varied(self.documents[index], random) for index in indexes]
        examples = [self._example(document, lines, random) for document, lines in varied]
        passages = [passage for example in examples for passage in example.passages]
        bounds = bounds_of([len(example.keys.word) for example in examples])
        targets = [example.targets.shifted(first) for example, first in zip(examples, bounds, strict=False)]

        vocabulary = self.splitter.vocabulary
        tokens = pad([passage.tokens for passage in passages], vocabulary.padding, _STEP)
        is_hidden = (random.random(tokens.shape) < self.recipe.masking.rate) & ~np.isin(tokens, self.splitter.reserved)
        next_stretch = np.array([0, 0, 1])  # so that padding, which is 0, is in no word's stretch
        return {
            "tokens": np.where(is_hidden, vocabulary.mask, tokens),
            "marks": pad([passage.marks for passage in passages], 0, _STEP),
            "words": pad([passage.words + next_stretch for passage in passages], 0, _STEP),
            "lengths": np.array([[len(passage.tokens), len(passage.words)] for passage in passages]),
            "owned": pad([owned for example in examples for owned in example.owned], 0, _STEP),
            "bounds": bounds,
            "keys": np.concatenate([example.keys for example in examples], 1),
            "prosody": np.concatenate([example.prosody for example in examples], 1),
            "targets": np.concatenate(targets, 1),
        }

    def _example(self, document: ChainDocument, lines: bool, random: np.random.Generator) -> Example:
        config = self.config
        speech = document.speech(lines)
        # No pronouns are named: the corpus knows who "I" is even where it names no speaker.
        options: dict[str, Any] = config.options | {"pronouns": [[], [], []]}
        discourse = read_discourse([speech.text], Timeline([speech.text], [speech]), self.splitter, options)
        smallest = max(2 * config.context, 2 * config.window // 3)
        sizes = random.integers(smallest, config.window + 1, _WINDOW_SIZES).tolist()
        windows = min((discourse.windows(size, config.context, filled=True) for size in sizes), key=_padded_tokens)
        return Example(
            passages=[discourse.passage(window) for window in windows],
            owned=[_owned_words(window) for window in windows],
            keys=discourse.keys,
            prosody=discourse.prosody,
            targets=word_targets(document, speech, discourse.analysis, self.classes),
        )

    def validate(self) -> dict[str, float]:
        """Return the CoNLL score on dev."""
        tables = list(scorer_tables(self.model).values())
        live = Coreference(self.config, self.splitter, TorchNetwork(self.model), tables)
        return {"score": _score(ChainRun(self.dev, live), 0.5)}

    def export(self, folder: Path) -> None:
        """Write the model folder. The threshold is chosen on the model as it will run."""
        prior = self.settings.accent_prior
        if prior and not self.has_accents and not self.model.scorer.prosody.any():
            for_accent, _ = self.model.scorer.prosody.data
            for_accent[:, -1] = torch.tensor([-prior, prior])  # a state's last value is the score of "no antecedent"
            self.config = replace(self.config, options=self.config.options | {"prior": prior})
        if self.packed:
            keep_positions(self.model.encoder, self.config.window)
            self.config = replace(self.config, encoder=describe_encoder(self.model.encoder))
        storage = Storage(self.recipe.weights == "int8", self.recipe.rounding, self.packed)
        examples = [self._example(document, True, np.random.default_rng(0)) for document in self.documents[:SAMPLES]]
        samples = [example.passages[0] for example in examples]
        export_model(self.model, self.splitter, self.config, folder, storage, samples)

        written = open_model(folder)
        shipped = ChainResolver(written, Placement())
        run = ChainRun(self.dev, shipped)
        threshold = max(_THRESHOLDS, key=lambda threshold: _score(run, threshold))
        stripped_run = ChainRun([document.stripped() for document in self.dev], shipped)
        figures = {"CoNLL score": _score(run, threshold), "stripped": _score(stripped_run, threshold)}
        replace(written.config, thresholds=[threshold], dev_f1=figures).save(folder)
        subject = f"coreference ({self.settings.language})"
        notes = f"from raw text, without singletons. They also chose the weights and the threshold, {threshold}."
        write_card(folder, self.recipe, subject, notes, {self.recipe.weights: figures})


def _score(run: ChainRun, threshold: float) -> float:
    return round(float(conll_score(run.counts(threshold).sum(0))), 2)


def _padded_tokens(windows: list[Window]) -> int:
    return len(windows) * max(window.subword_end - window.subword_start for window in windows)


def _owned_words(window: Window) -> np.ndarray:
    words = np.arange(window.word_start, window.word_end)
    return (words >= window.own_start) & (words < window.own_end)

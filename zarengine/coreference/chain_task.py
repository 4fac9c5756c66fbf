"""Training the coreference model on CorefUD or CoNLL-2012 corpora, in any language that writes spaces."""

import hashlib
import re
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from zarengine.coreference.chain_corpora import ENDINGS, Labelled, as_document, labelled, read_corpora
from zarengine.coreference.chain_loss import CoreferenceLoss
from zarengine.coreference.chain_resolver import ChainResolver, Coreference, scoring_of
from zarengine.coreference.chain_scoreboard import ChainRun
from zarengine.coreference.chaining import Kind, Scoring
from zarengine.coreference.conll_metrics import conll_score
from zarengine.coreference.discourse import Passage, Window, WordProsody, read_discourse
from zarengine.coreference.lexicon import open_lexicon
from zarengine.coreference.mention_model import CoreferenceModel
from zarengine.coreference.mention_pairs import WordKeys
from zarengine.coreference.mention_targets import LooseMentions, WordTargets, find_classes, pieces, word_targets
from zarengine.coreference.swapping import with_other_people
from zarengine.coreference.teaching import Teaching
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.kernels.ragged import bounds_of, pad
from zarengine.models.encoder import (
    check_window,
    describe_encoder,
    freeze_layers,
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
from zarengine.schema.chains import ChainDocument, Coverage
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import YES
from zarengine.text.timeline import Timeline
from zarengine.train.card import write_card
from zarengine.train.gain import Measure
from zarengine.train.recipe import Recipe
from zarengine.train.task import Task, hold_out

_THRESHOLDS = (0.35, 0.3, 0.4, 0.5, 0.6)  # in order of preference
_NOISE = 0.3  # points of CoNLL score within which thresholds count as equally good
_HE_OR_SHE_THRESHOLD = 0.15  # these nearly always have an antecedent, so the best one that agrees is worth giving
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
    loose: LooseMentions
    coverage: np.ndarray


class CoreferenceTask(Task):
    """An instance is a document, which each epoch shows in another form: see `_varied`."""

    gold_endings = ENDINGS
    can_freeze_layers = True
    can_distil = True

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.settings = recipe.coreference
        self.lexicon = open_lexicon(self.settings.language)
        self._check_settings()
        train = self._read(recipe.data.train)
        self.dev = self._read(recipe.data.dev)
        if not self.dev:
            train, self.dev = hold_out(train)
        if not any(document.mentions for document in train):
            raise ZarError("The training documents have no mentions. Give a corpus with coreference labels.")
        self.documents = [piece for document in train for piece in pieces(document)]
        self.teaching = None
        self.taught: list[Labelled] = []
        if recipe.distil:
            held_out = [*self.dev, *self._read(recipe.distil.held_out)]
            self.teaching = Teaching(recipe, (labelled(document).text for document in held_out))
        self.fingerprint = self._fingerprint()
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
        prosody = locate(self.settings.prosody)
        return [
            document
            for name in names
            for document in read_corpora(locate([name]), columns, prosody, name in self.settings.partial)
        ]

    def _check_settings(self) -> None:
        settings = self.settings
        unknown = set(settings.partial) - {*self.recipe.data.train, *self.recipe.data.dev}
        if unknown:
            raise ZarError(f"coreference.partial names {min(unknown)}, which data.train does not. Name it in both.")
        if (settings.renamed or settings.swapped) and not self.lexicon.names:
            raise ZarError(f"No names are known for {settings.language}. Set coreference.renamed and swapped to 0.")

    def _fingerprint(self) -> str:
        described = repr((self.documents, self.dev))
        described += "".join(repr(sorted(document.asked)) for document in self.documents if document.asked)
        described += self.teaching.fingerprint if self.teaching else ""
        return hashlib.sha256(described.encode()).hexdigest()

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
        freeze_layers(encoder, settings.frozen_layers)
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
            calibration, thresholds = start.config.calibration, start.config.thresholds
            if start.config.options["prior"]:
                self.model.scorer.prosody.data.zero_()
        else:
            shape = HeadShape(head.width, head.hidden, head.dot)
            calibration, thresholds = [], [0.5]
            self.model = CoreferenceModel(encoder, shape, head.dropout)
        settings = self.settings
        self.config = Config(
            language=settings.language,
            encoder=describe_encoder(encoder),
            head=shape,
            vocabulary=self.splitter.vocabulary,
            window=self.recipe.encoder.window,
            context=self.recipe.encoder.context,
            calibration=calibration,
            thresholds=thresholds,
            architecture="coreference",
            options={
                "pronouns": [settings.first_person, settings.second_person, settings.third_person],
                "mentions": settings.mentions,
                "prior": 0,
                "boundaries": settings.boundaries,
                "features": settings.features,
            },
        )

    def prepare(self, work: Path) -> None:
        """Have the teacher label the raw text, if the recipe has any."""
        if self.teaching:
            self.taught = self.teaching.label(work)

    def _taught_in(self, epoch: int) -> list[Labelled]:
        """Return an epoch's passages with the teacher's labels. Epochs take them in turn, in a fixed random order."""
        if not (self.recipe.distil and self.taught):
            return []
        count = ceil(self.recipe.distil.ratio * len(self.documents))
        order = np.random.default_rng(self.recipe.seed).permutation(len(self.taught))
        return [self.taught[at] for at in order.take(np.arange(epoch * count, (epoch + 1) * count), mode="wrap")]

    def _instance(self, epoch: int, index: int) -> ChainDocument:
        """Return one of the labelled documents or, after those, one of the epoch's taught passages."""
        if index < len(self.documents):
            return self.documents[index]
        return as_document("", self._taught_in(epoch)[index - len(self.documents)], Coverage.EVERYTHING)

    def lengths(self, epoch: int) -> np.ndarray:
        """Return each instance's length in words, which is near enough to that in tokens."""
        own = [len(document.tokens) for document in self.documents]
        return np.array(own + [len(passage.text.split()) for passage in self._taught_in(epoch)])

    def _varied(self, document: ChainDocument, random: np.random.Generator) -> tuple[ChainDocument, bool]:
        """Return a document as text or a transcript might have it, and whether its sentences are given."""
        if self.settings.renamed or self.settings.swapped:
            is_renamed = random.random() < self.settings.renamed
            is_swapped = random.random() < self.settings.swapped
            if is_renamed or is_swapped:
                document = with_other_people(document, self.lexicon, is_swapped, random)
        if random.random() < self.settings.stripped:
            bare = document.stripped()
            document = bare if bare.tokens else document
        if random.random() < self.settings.anonymous:
            document = document.with_tokens(speaker=None)
        return document, random.random() >= self.settings.unsegmented

    def batch(self, epoch: int, indexes: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Return some documents, in windows of a random size and with tokens hidden at random."""
        varied = [self._varied(self._instance(epoch, index), random) for index in indexes]
        examples = [self._example(document, lines, random) for document, lines in varied]
        passages = [passage for example in examples for passage in example.passages]
        bounds = bounds_of([len(example.keys.word) for example in examples])
        targets = [example.targets.shifted(first) for example, first in zip(examples, bounds, strict=False)]
        loose = [example.loose.shifted(first) for example, first in zip(examples, bounds, strict=False)]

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
            "loose": np.concatenate(loose, 1),
            "coverage": np.concatenate([example.coverage for example in examples]),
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
        targets, loose = word_targets(document, speech, discourse.analysis, self.classes)
        return Example(
            passages=[discourse.passage(window) for window in windows],
            owned=[_owned_words(window) for window in windows],
            keys=discourse.keys,
            prosody=discourse.prosody,
            targets=targets,
            loose=loose,
            coverage=np.full(len(discourse.keys.word), document.coverage),
        )

    def validate(self) -> dict[str, float]:
        """Return the CoNLL score on dev."""
        tables = list(scorer_tables(self.model).values())
        live = Coreference(self.config, self.splitter, TorchNetwork(self.model), tables)
        return {"score": _score(ChainRun(self.dev, live), scoring_of(self.config))}

    def export(self, folder: Path) -> None:
        """Write the model folder. Scores are calibrated, and the threshold is chosen, on the model as it will run."""
        prior = self.settings.accent_prior
        if prior and not self.has_accents and not self.model.scorer.prosody.any():
            self.config = replace(self.config, options=self.config.options | {"prior": prior})
        if self.packed:
            keep_positions(self.model.encoder, self.config.window)
            self.config = replace(self.config, encoder=describe_encoder(self.model.encoder))
        storage = Storage(self.recipe.weights == "int8", self.recipe.rounding, self.packed)
        examples = [self._example(document, True, np.random.default_rng(0)) for document in self.documents[:SAMPLES]]
        samples = [example.passages[0] for example in examples]
        export_model(self.model, self.splitter, self.config, folder, storage, samples)

        written = open_model(folder)
        tuned = tune(ChainResolver(written, Placement()), self.dev)
        tuned.save(folder)
        subject = f"coreference ({self.settings.language})"
        chosen = f"the weights, the scores' calibration and the threshold, {tuned.thresholds[Kind.OTHER_NOUN]}"
        notes = f"from raw text, without singletons. They also chose {chosen}."
        write_card(folder, self.recipe, subject, notes, {self.recipe.weights: tuned.dev_f1})

    def measure(self, model: ModelFolder) -> list[Measure]:
        """Return a finished model's CoNLL score on dev."""
        counts = ChainRun(self.dev, ChainResolver(model, Placement())).counts()

        def score(sums: np.ndarray) -> np.ndarray:
            return conll_score(sums.reshape(*sums.shape[:-1], *counts.shape[1:]))

        return [Measure("CoNLL score", counts.reshape(len(counts), -1), score)]


def tune(model: Coreference, dev: list[ChainDocument]) -> Config:
    """Return a model's config with a calibration and thresholds that suit a dev corpus, and its figures there."""
    run = ChainRun(dev, model)
    prior = model.config.options["prior"]
    calibration = run.fit_calibration(Scoring([], [0.5] * len(Kind), prior))

    def with_threshold(threshold: float) -> Config:
        thresholds = [_HE_OR_SHE_THRESHOLD if kind is Kind.HE_OR_SHE else threshold for kind in Kind]
        return replace(model.config, calibration=calibration, thresholds=thresholds)

    scores = {threshold: _score(run, scoring_of(with_threshold(threshold))) for threshold in _THRESHOLDS}
    best = next(threshold for threshold, score in scores.items() if score >= max(scores.values()) - _NOISE)
    config = with_threshold(best)
    stripped = [document.stripped() for document in dev]
    stripped_run = ChainRun([document for document in stripped if document.tokens], model)
    return replace(config, dev_f1={"CoNLL score": scores[best], "stripped": _score(stripped_run, scoring_of(config))})


def _score(run: ChainRun, scoring: Scoring) -> float:
    return round(float(conll_score(run.counts(scoring).sum(0))), 2)


def _padded_tokens(windows: list[Window]) -> int:
    return len(windows) * max(window.subword_end - window.subword_start for window in windows)


def _owned_words(window: Window) -> np.ndarray:
    words = np.arange(window.word_start, window.word_end)
    return (words >= window.own_start) & (words < window.own_end)

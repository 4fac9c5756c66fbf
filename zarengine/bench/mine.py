"""The suites that time mining, each on one core."""

import logging
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from fugashi import GenericTagger
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from unidic_lite import DICDIR

from zarengine.bench.base import Bench, Figure, one_core, timed
from zarengine.bench.plain import JAPANESE, gold_phrases, plain_miner
from zarengine.corpus.batching import batched
from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS
from zarengine.kernels.span_matching import match_spans
from zarengine.mine.instances import judge_phrases, judge_phrases_reference
from zarengine.mine.mined_corpus import MinedCorpus
from zarengine.mine.mining import MineStage
from zarengine.mine.shard_format import EXCLUDED, MineOptions
from zarengine.models.tokenizer import save_tokenizer
from zarengine.runtime.job import Job
from zarengine.schema.errors import ZarError, require_extra
from zarengine.text.analysis import analyse

_SAMPLE = 1_500_000  # characters for the slower side of a comparison


def _stage(bench: Bench, encoder: str | None = None, task: str = "pzero") -> MineStage:
    return MineStage(MineOptions(task, encoder or bench.encoder or str(bench.folder.path), language="ja"))


def _megabytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def mine_texts(bench: Bench, stage: MineStage, texts: list[str]) -> tuple[Path, float]:
    """Mine from a file to shards. Return their folder, and the seconds after loading the tokenizer and the kernels."""
    files, output = find_files([str(bench.save(texts))], ENDINGS)[0], bench.new_path()
    stage.start(1)
    return output, timed(lambda: Job(stage, files, workers=1).write(str(output), "arrow"))


def _mecab(output: str) -> GenericTagger:
    return GenericTagger(shlex.join(["-r", f"{DICDIR}/mecabrc", "-d", DICDIR, "-O", output]))


def _word_vocabulary(bench: Bench) -> str:
    """Return the folder of a BertJapaneseTokenizer whose WordPiece vocabulary is learnt from the corpus."""
    from transformers import BertJapaneseTokenizer

    tokenizer, folder, parse = Tokenizer(models.WordPiece()), bench.new_path(), _mecab("wakati").parse
    tokenizer.pre_tokenizer, specials = pre_tokenizers.WhitespaceSplit(), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    lines = (parse(line[:2000]) for text in bench.sample(_SAMPLE) for line in text.splitlines())
    tokenizer.train_from_iterator(
        lines, trainers.WordPieceTrainer(vocab_size=32_000, special_tokens=specials, show_progress=False)
    )
    folder.mkdir()
    (vocabulary,) = tokenizer.model.save(str(folder))
    options: dict[str, Any] = {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": "unidic_lite"}}
    BertJapaneseTokenizer(vocabulary, **options).save_pretrained(folder)
    return str(folder)


def _plain_rate(bench: Bench, encoder: str) -> float:
    from transformers import AutoTokenizer

    save_tokenizer(encoder, folder := bench.new_path())
    tokenizer, sample = AutoTokenizer.from_pretrained(folder), bench.sample(_SAMPLE // 3)
    return _megabytes(sample) / timed(lambda: plain_miner(sample, tokenizer, bench.new_path()))


def _ceiling_rate(bench: Bench, tokenizer: Tokenizer | None) -> float:
    """Time MeCab and the tokenizer, if any, and nothing else, on sentences that are already split."""
    sample, parse, seconds = bench.sample(_SAMPLE), _mecab("wakati").parse, 0.0

    def work(lines: list[str]) -> object:
        return list(map(parse, lines)), tokenizer and tokenizer.encode_batch(lines, add_special_tokens=False)

    for analysis in (analyse(batch, words=False) for batch in batched(sample, len)):
        found = zip(analysis.sentence_start, analysis.sentence_end, strict=True)
        seconds += timed(partial(work, [analysis.text[start:end] for start, end in found]))
    return _megabytes(sample) / seconds


def throughput(bench: Bench) -> Iterator[Figure]:
    """Raw text to written shards, against the text ceiling and the plain miner."""
    require_extra("train", "Timing the baselines")
    stage, size, by_word = _stage(bench), _megabytes(bench.texts), _word_vocabulary(bench)
    with one_core():
        folder, seconds = mine_texts(bench, stage, bench.texts)
        yield Figure("mine", "MB/s", size / seconds, "text ceiling", _ceiling_rate(bench, stage.splitter.tokenizer))
        yield Figure("mine", "MB/s", size / seconds, "plain miner", _plain_rate(bench, stage.options.encoder))
        seconds = mine_texts(bench, _stage(bench, by_word), bench.texts)[1]
        yield Figure(
            "mine, word-by-word vocabulary", "MB/s", size / seconds, "plain miner", _plain_rate(bench, by_word)
        )
        yield Figure("mine, word-by-word vocabulary", "MB/s", size / seconds, "MeCab alone", _ceiling_rate(bench, None))
    yield Figure("shards", "MB", sum(path.stat().st_size for path in folder.glob("part-*")) / 1e6, "raw text", size)
    (_, small), (seconds, large) = (
        bench.command(
            "mine", bench.save(texts), "-o", bench.new_path(), "--encoder", stage.options.encoder, "--language", "ja"
        )
        for texts in (bench.texts[::10], bench.texts)
    )
    yield Figure(f"command with start-up, {bench.cores} cores", "MB/s", size / seconds)
    yield Figure("peak memory", "MB", large, "a tenth of the corpus", small)


def _matching(stage: MineStage, texts: list[str], plain: bool) -> tuple[int, float]:
    """Return the number of phrases in the texts, and the seconds that matching them within windows takes."""
    analysis = analyse(texts, lemmas=False)
    subwords = stage.splitter(analysis)
    start, end, spans, sentence, aligned = stage.phrases(analysis, subwords, {})
    windows = stage.windows(analysis, subwords.bounds + np.arange(len(subwords.bounds)))

    def kernels() -> object:
        return judge_phrases(
            spans, sentence, match_spans(analysis.folded.codes, start, end)[1], aligned, windows, len(spans)
        )

    def reference() -> object:
        surfaces = [analysis.text[low:high] for low, high in zip(start.tolist(), end.tolist(), strict=True)]
        return judge_phrases_reference(spans, sentence, surfaces, aligned, windows, len(spans))

    return len(spans), timed(reference if plain else kernels, 3)


def spans(bench: Bench) -> Iterator[Figure]:
    """Span matching against its reference, and on a document that repeats one noun."""
    stage, batches = _stage(bench), list(batched(bench.sample(_SAMPLE // 3), len))
    ours, theirs = (np.sum([_matching(stage, batch, plain) for batch in batches], 0) for plain in (False, True))
    yield Figure("span matching", "phrases/s", ours[0] / ours[1], "plain reference", theirs[0] / theirs[1])
    short, long = (1000 * _matching(stage, ["寺と" * count], plain=False)[1] for count in (10_000, 100_000))
    yield Figure("one noun 100,000 times", "ms", long, "10,000 times", short)


def batches(bench: Bench) -> Iterator[Figure]:
    """Assembling batches of 256 instances, drawn from all over the mapped shards."""
    random, sample = np.random.default_rng(0), bench.sample(3 * _SAMPLE)
    pzero, cloze = (MinedCorpus(mine_texts(bench, _stage(bench, task=task), sample)[0]) for task in ("pzero", "cloze"))
    if not len(pzero):
        raise ZarError("The corpus gives no instances. Give longer documents with --corpus.")
    for name, corpus, assemble in (
        ("PZERO", pzero, pzero.pzero),
        ("multi-mask PZERO", pzero, lambda indexes: pzero.pzero(indexes, 0.8, random)),
        ("Cloze", cloze, lambda indexes: cloze.cloze(indexes, random)),
    ):
        drawn = random.integers(len(corpus), size=256 * 64)
        groups = drawn[np.argsort(corpus.lengths[drawn])].reshape(64, 256)
        tokens = sum(int(assemble(group).lengths.sum()) for group in groups)
        yield Figure(f"{name} batches", "tokens/s", tokens / timed(partial(_consume, assemble, groups), 3))


def _consume(assemble: Any, groups: np.ndarray) -> None:
    for group in groups:
        assemble(group)


def phrases(bench: Bench) -> Iterator[Figure]:
    """Our noun phrases against those that the paper's rule yields from a KNP corpus's gold bunsetsu."""
    if not bench.corpus:
        raise ZarError("The suite phrases needs gold bunsetsu. Give KNP files with --corpus.")
    logging.getLogger("rhoknp").setLevel(logging.ERROR)
    stage, right, total = _stage(bench), 0, 0
    for file in find_files(bench.corpus, (".knp",))[0]:
        with file.raw() as raw:
            blocks = file.decompress(raw).read().decode("utf-8-sig").replace("\r\n", "\n").strip().split("\n\n")
        for text, gold in map(gold_phrases, blocks):
            gold = {
                (start, end)
                for start, end in gold
                if text[start:end] not in EXCLUDED and JAPANESE.search(text[start:end])
            }
            analysis = analyse([text], lemmas=False)
            found, folded = stage.phrases(analysis, stage.splitter(analysis), {}), analysis.folded
            ours = set(
                zip(folded.source_start[found.start].tolist(), folded.source_end[found.end - 1].tolist(), strict=True)
            )
            right, total = right + len(ours & gold), total + len(ours) + len(gold)
    yield Figure("noun phrases against gold bunsetsu", "F1", 200 * right / max(1, total))

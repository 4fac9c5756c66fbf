"""The suites that time mining, each on one core."""

import logging
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fugashi import GenericTagger
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from unidic_lite import DICDIR

from zarengine.bench.base import Bench, Figure, megabytes, one_core, timed
from zarengine.bench.plain_miner import gold_phrases, plain_miner
from zarengine.corpus.batching import batched
from zarengine.corpus.files import find_files
from zarengine.corpus.reader import ReadOptions
from zarengine.kernels.span_matching import match_spans
from zarengine.mine.instances import judge_phrases, judge_phrases_reference
from zarengine.mine.mined_corpus import MinedCorpus
from zarengine.mine.mining import MineStage
from zarengine.mine.shard_format import MineOptions
from zarengine.models.tokenizer import save_tokenizer
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.schema.errors import ZarError, require_extra
from zarengine.text.analysis import analyse

_SAMPLE = 1_500_000  # characters for the slower side of a comparison
_BATCH = 256  # instances


class Mined(NamedTuple):
    """A folder of shards, and the seconds that mining took after loading the tokenizer and the kernels."""

    folder: Path
    seconds: float


def _stage(bench: Bench, encoder: str | None = None, task: str = "pzero") -> MineStage:
    return MineStage(MineOptions(task, encoder or bench.encoder or str(bench.folder.path), language="ja"))


def mine_texts(bench: Bench, stage: MineStage, texts: list[str]) -> Mined:
    """Mine from a file to shards, on one worker."""
    files, _ = find_inputs([str(bench.save(texts))], None, ReadOptions())
    output = bench.new_path()
    stage.start(1)
    return Mined(output, timed(lambda: Job(stage, files, workers=1).write(str(output), "arrow")))


def _word_splitter() -> Callable[[str], str]:
    """Return MeCab at its fastest, which only puts spaces between words."""
    return GenericTagger(shlex.join(["-r", f"{DICDIR}/mecabrc", "-d", DICDIR, "-O", "wakati"])).parse


def _word_vocabulary(bench: Bench) -> str:
    """Return the folder of a BertJapaneseTokenizer whose WordPiece vocabulary is learnt from the corpus."""
    from transformers import BertJapaneseTokenizer

    split = _word_splitter()
    lines = (split(line[:2000]) for text in bench.sample(_SAMPLE) for line in text.splitlines())
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(vocab_size=32_000, special_tokens=specials, show_progress=False)
    tokenizer = Tokenizer(models.WordPiece())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.train_from_iterator(lines, trainer)

    folder = bench.new_path()
    folder.mkdir()
    (vocabulary,) = tokenizer.model.save(str(folder))
    options: dict[str, Any] = {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": "unidic_lite"}}
    BertJapaneseTokenizer(vocabulary, **options).save_pretrained(folder)
    return str(folder)


def _plain_rate(bench: Bench, encoder: str) -> float:
    """Return the plain miner's megabytes a second."""
    from transformers import AutoTokenizer

    folder = bench.new_path()
    save_tokenizer(encoder, folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    sample = bench.sample(_SAMPLE // 3)
    return megabytes(sample) / timed(lambda: plain_miner(sample, tokenizer, bench.new_path()))


def _ceiling_rate(bench: Bench, tokenizer: Tokenizer | None) -> float:
    """Time MeCab and the tokenizer, if any, and nothing else, on sentences that are already split."""
    split = _word_splitter()

    def work(sentences: list[str]) -> None:
        list(map(split, sentences))
        if tokenizer:
            tokenizer.encode_batch(sentences, add_special_tokens=False)

    sample = bench.sample(_SAMPLE)
    seconds = 0.0
    for batch in batched(sample, len):
        analysis = analyse(batch, words=False)
        found = zip(analysis.sentence_start, analysis.sentence_end, strict=True)
        seconds += timed(partial(work, [analysis.text[start:end] for start, end in found]))
    return megabytes(sample) / seconds


def throughput(bench: Bench) -> Iterator[Figure]:
    """Raw text to written shards, against the text ceiling and the plain miner."""
    require_extra("train", "Timing the baselines")
    stage = _stage(bench)
    size = megabytes(bench.texts)
    by_word = _word_vocabulary(bench)
    with one_core():
        mined = mine_texts(bench, stage, bench.texts)
        rate = size / mined.seconds
        yield Figure("mine", "MB/s", rate, "text ceiling", _ceiling_rate(bench, stage.splitter.tokenizer))
        yield Figure("mine", "MB/s", rate, "plain miner", _plain_rate(bench, stage.options.encoder))
        rate = size / mine_texts(bench, _stage(bench, by_word), bench.texts).seconds
        yield Figure("mine, word-by-word vocabulary", "MB/s", rate, "plain miner", _plain_rate(bench, by_word))
        yield Figure("mine, word-by-word vocabulary", "MB/s", rate, "MeCab alone", _ceiling_rate(bench, None))
    shard_bytes = sum(path.stat().st_size for path in mined.folder.glob("part-*"))
    yield Figure("shards", "MB", shard_bytes / 1e6, "raw text", size)

    options = ("--encoder", stage.options.encoder, "--language", "ja")
    tenth = bench.command("mine", bench.save(bench.texts[::10]), "-o", bench.new_path(), *options)
    whole = bench.command("mine", bench.save(bench.texts), "-o", bench.new_path(), *options)
    yield Figure(f"command with start-up, {bench.cores} cores", "MB/s", size / whole.seconds)
    yield Figure("peak memory", "MB", whole.megabytes, "a tenth of the corpus", tenth.megabytes)


def _matching(stage: MineStage, texts: list[str], plain: bool) -> tuple[int, float]:
    """Return the number of phrases in the texts, and the seconds that matching them within windows takes."""
    analysis = analyse(texts, lemmas=False)
    subwords = stage.splitter(analysis)
    start, end, spans, sentence, aligned = stage.phrases(analysis, subwords, {})
    windows = stage.windows(analysis, subwords)

    def kernels() -> None:
        _, previous = match_spans(analysis.folded.codes, start, end)
        judge_phrases(spans, sentence, previous, aligned, windows, len(spans))

    def reference() -> None:
        surfaces = [analysis.text[low:high] for low, high in zip(start.tolist(), end.tolist(), strict=True)]
        judge_phrases_reference(spans, sentence, surfaces, aligned, windows, len(spans))

    return len(spans), timed(reference if plain else kernels, 3)


def spans(bench: Bench) -> Iterator[Figure]:
    """Span matching against its reference, and on a document that repeats one noun."""
    stage = _stage(bench)

    def rate(plain: bool) -> float:
        found = [_matching(stage, batch, plain) for batch in batched(bench.sample(_SAMPLE // 3), len)]
        count, seconds = np.sum(found, 0)
        return count / seconds

    def milliseconds(repeats: int) -> float:
        _, seconds = _matching(stage, ["寺と" * repeats], plain=False)
        return 1000 * seconds

    yield Figure("span matching", "phrases/s", rate(plain=False), "plain reference", rate(plain=True))
    yield Figure("one noun 100,000 times", "ms", milliseconds(100_000), "10,000 times", milliseconds(10_000))


def batches(bench: Bench) -> Iterator[Figure]:
    """Assembling batches of instances, drawn from all over the mapped shards."""
    random = np.random.default_rng(0)
    sample = bench.sample(3 * _SAMPLE)
    pzero = MinedCorpus(mine_texts(bench, _stage(bench), sample).folder)
    cloze = MinedCorpus(mine_texts(bench, _stage(bench, task="cloze"), sample).folder)
    if not len(pzero):
        raise ZarError("The corpus gives no instances. Give longer documents with --corpus.")

    def rate(corpus: MinedCorpus, assemble: Callable[[np.ndarray], Any]) -> float:
        drawn = random.integers(len(corpus), size=64 * _BATCH)
        groups = drawn[np.argsort(corpus.lengths[drawn])].reshape(-1, _BATCH)

        def count_tokens() -> int:
            return sum(int(assemble(group).lengths.sum()) for group in groups)

        return count_tokens() / timed(count_tokens, 3)

    yield Figure("PZERO batches", "tokens/s", rate(pzero, pzero.pzero))
    yield Figure("multi-mask PZERO batches", "tokens/s", rate(pzero, partial(pzero.pzero, rate=0.8, random=random)))
    yield Figure("Cloze batches", "tokens/s", rate(cloze, partial(cloze.cloze, random=random)))


def phrases(bench: Bench) -> Iterator[Figure]:
    """Our noun phrases against those that the paper's rule yields from a KNP corpus's gold bunsetsu."""
    if not bench.corpus:
        raise ZarError("The suite phrases needs gold bunsetsu. Give KNP files with --corpus.")
    logging.getLogger("rhoknp").setLevel(logging.ERROR)
    stage = _stage(bench)
    right = total = 0
    for file in find_files(bench.corpus, (".knp",))[0]:
        with file.raw() as raw:
            content = file.decompress(raw).read().decode("utf-8-sig")
        for text, gold in map(gold_phrases, content.replace("\r\n", "\n").strip().split("\n\n")):
            analysis = analyse([text], lemmas=False)
            found = stage.phrases(analysis, stage.splitter(analysis), {})
            starts = analysis.folded.source_start[found.start].tolist()
            ends = analysis.folded.source_end[found.end - 1].tolist()
            right += len(gold.intersection(zip(starts, ends, strict=True)))
            total += len(starts) + len(gold)
    yield Figure("noun phrases against gold bunsetsu", "F1", 200 * right / max(1, total))

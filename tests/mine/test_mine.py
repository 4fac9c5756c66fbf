import gzip
import json

import numpy as np
import pyarrow as pa
import pytest

import zarengine
from zarengine.mine.instances import KEPT, judge_phrases_reference
from zarengine.mine.mining import MineStage
from zarengine.mine.noun_phrases import CLASS, OPENS, ROLES, chunk_phrases_reference, forced_starts, noun_phrases
from zarengine.mine.shard_format import MineOptions
from zarengine.models.tokenizer import load_splitter
from zarengine.schema.records import error_reason
from zarengine.schema.relations import IGNORED
from zarengine.text.analysis import analyse

TEXT = "祖父が工場を始めた。工場で部品を作った。こともある。こともない。友人が祖父と部品を運んだ。"


@pytest.fixture
def mine(jsonl, encoders, tmp_path):
    """Mine with a vocabulary of single characters, and return the corpus and its instances as text."""

    def call(texts, rate=0, **options):
        encoder, folder = str(encoders("bert")), tmp_path / f"mined{len(list(tmp_path.iterdir()))}"
        corpus = zarengine.mine_corpus(jsonl({"text": text} for text in texts), folder, encoder=encoder, **options)
        if options.get("task") == "cloze":
            return corpus
        batch, piece = (
            corpus.pzero(corpus.windows if rate else np.arange(len(corpus)), rate),
            load_splitter(encoder).tokenizer.id_to_token,
        )
        rows = [[piece(token).strip("#") for token in row[1:size]] for row, size in zip(*batch[:2], strict=True)]
        for mask, place in batch.targets:
            rows[batch.masks[mask, 0]][place - 1] += "*"
        return ["".join(row).replace("[SEP]", "|").replace("[MASK]", "_").replace("[UNK]", "?") for row in rows]

    return call


def test_noun_phrases():
    text = "「古い寺」の若い僧たちは、京都市で仏像修理を見学した後に、お経を読む。"
    analysis = analyse([text])
    found = [text[start:end] for start, end in zip(*analysis.source_span(*noun_phrases(analysis)), strict=True)]
    assert found == ["寺", "僧たち", "京都市", "仏像修理", "後", "お経"]


def test_the_papers_instances(mine):
    assert mine([TEXT]) == [
        "祖父が工場*を始めた。|_で部品を作った。|",
        "工場で部品*を作った。|こともある。|こともない。|友人が祖父と_を運んだ。|",
    ]


def test_options(mine):
    assert len(mine([TEXT], window=5)) == 3
    assert len(mine([TEXT], window=5, cap=1)) == 2
    assert mine([TEXT], window=2, excluded=("工場",)) == ["こと*もある。|_もない。|"]
    assert mine([TEXT], max_length=20) == ["工場*を始めた。|_で部品を作った。|"]


def test_occurrences_in_one_sentence_answer_each_other_and_documents_do_not(mine):
    assert mine(["本と本を買った。", "本を買った。"]) == ["_と本*を買った。|", "本*と_を買った。|"]


def test_several_masks_share_a_window_and_first_occurrences_stay(mine):
    assert (
        mine([TEXT], rate=1, window=5)[-1]
        == "祖父*が工場*を始めた。|_で部品*を作った。|こともある。|こともない。|友人が_と_を運んだ。|"
    )


def test_cloze_asks_for_a_seventh_of_the_tokens_and_hides_most_of_those(mine):
    corpus = mine([TEXT], task="cloze")
    indexes = np.tile(np.arange(len(corpus)), 400)
    tokens, lengths, labels = corpus.cloze(indexes, np.random.default_rng(0))
    asked, whole = labels != IGNORED, corpus.cloze(indexes, np.random.default_rng(0), rate=1e-9).tokens
    assert (len(corpus), lengths.tolist()) == (5, corpus.lengths[indexes].tolist())
    np.testing.assert_array_equal(np.where(asked, labels, tokens), whole)
    assert asked.sum() / (lengths.sum() - len(lengths) - (whole == corpus.vocabulary.separator).sum()) == pytest.approx(
        0.15, abs=0.01
    )
    assert (tokens[asked] == corpus.vocabulary.mask).mean() == pytest.approx(0.8, abs=0.02)


def test_one_noun_repeated_takes_space_in_proportion(jsonl, tmp_path):
    corpus = zarengine.mine_corpus(jsonl([{"text": "寺と" * 100_000}]), tmp_path / "out")
    assert len(corpus) > 99_000
    assert sum(path.stat().st_size for path in (tmp_path / "out").glob("part-*")) < 45 * 100_000


def test_the_command_counts_drops_keeps_bad_records_and_shows_instances(run, jsonl, tmp_path):
    source, out = jsonl([{"text": TEXT, "tokens": 7}, {"text": 5}, {"text": "Only English."}]), tmp_path / "out"
    result = run("mine", source, "-o", out)
    assert result.status == 1
    assert all(line in result.err for line in ("2 instances", "2 dropped: an excluded word", "1 Text is not a string"))
    shard = pa.ipc.open_file(out / "part-000000.arrow").read_all()
    assert [error and error_reason(error) for error in shard["error"].to_pylist()] == [
        None,
        "Text is not a string",
        "Not Japanese",
    ]
    assert shard["input_tokens"].to_pylist() == [7, None, None]
    assert "{工場 1}を始めた。 | [MASK 1]で" in run("inspect", out).out
    assert "another window" in run("mine", source, "-o", out, "--window", 2).err
    assert "holds no shards" in run("inspect", tmp_path).err


def test_a_real_shard_has_the_instances_of_the_references(shared, jsonl, tmp_path):
    lines = gzip.decompress((shared / "data/japanese/kyoto-wikipedia/part-1.jsonl.gz").read_bytes()).splitlines()
    texts, stage = [json.loads(line)["text"] for line in lines[:300]], MineStage(MineOptions(language="ja"))
    analysis = analyse(texts, lemmas=False)
    chunked = chunk_phrases_reference(CLASS[analysis.words.context], forced_starts(analysis), OPENS, ROLES)
    assert list(zip(*noun_phrases(analysis), strict=True)) == chunked

    subwords, vocabulary = stage.splitter(analysis), stage.splitter.vocabulary
    start, end, spans, sentence, aligned = stage.phrases(analysis, subwords, {})
    windows = stage.windows(analysis, subwords)
    surfaces, tokens = (
        [analysis.text[a:b] for a, b in zip(start, end, strict=True)],
        np.insert(subwords.ids, subwords.bounds[1:], vocabulary.separator),
    )
    expected = []
    for phrase, (fate, targets) in enumerate(
        judge_phrases_reference(spans, sentence, surfaces, aligned, windows, 10**9)
    ):
        if fate == KEPT:
            (low, high), (first, last) = windows[sentence[phrase]], spans[phrase]
            row = [vocabulary.start, *tokens[low:first], vocabulary.mask, *tokens[last:high]]
            expected.append((row, [spans[at, 1] - low - (last - first - 1) * (at > phrase) for at in targets]))

    corpus = zarengine.mine_corpus(jsonl({"text": text} for text in texts), tmp_path / "out", language="ja")
    batches = (corpus.pzero(np.array([index])) for index in range(len(corpus)))
    assert len(corpus.batches) > 1
    assert [(batch.tokens[0].tolist(), batch.targets[:, 1].tolist()) for batch in batches] == expected


def test_noun_phrases_agree_with_gold_bunsetsu(run, shared):
    (report,) = run("bench", "phrases", "--corpus", shared / "data/japanese/kwdlc.dev.knp.gz", "--json").rows
    assert report["figures"][0]["ours"] >= 85

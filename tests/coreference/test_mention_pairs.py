import numpy as np
import pytest
import torch

from zarengine.coreference.discourse import read_discourse
from zarengine.coreference.linking import Linker, Mentions
from zarengine.coreference.mention_pairs import FACTORS, MentionSpans, WordKeys, mention_pairs, mention_pairs_reference
from zarengine.kernels.ragged import owners
from zarengine.kernels.scorer import Scorer
from zarengine.models.folder import open_model
from zarengine.models.packing import pack, unpack
from zarengine.models.scoring import choose, score_options
from zarengine.text.timeline import Timeline


def some_mentions(random, count):
    keys = [
        random.integers(-4, 4, 60),
        random.integers(5, size=60),
        random.integers(2, size=60),
        random.integers(4, size=60),
    ]
    keys += [np.sort(random.integers(6, size=60)), random.integers(-1, 2, 60), np.sort(random.integers(4, size=60))]
    heads = np.sort(random.choice(np.arange(3, 57), count, replace=False))
    spans = MentionSpans(heads, heads - random.integers(3, size=count), heads + random.integers(2, size=count))
    return spans, np.sort(random.choice(400, count, replace=False)), WordKeys(*keys)


@pytest.mark.parametrize("seed", range(8))
def test_pairs_agree_with_the_reference(seed):
    arguments = some_mentions(np.random.default_rng(seed), 5 * seed)
    expected = mention_pairs_reference(*arguments)
    assert np.array_equal(mention_pairs(*arguments), expected)
    assert np.array_equal(mention_pairs(*arguments, 3)[3:], expected[3:])


def test_a_mention_outside_the_words_is_refused():
    spans, number, keys = some_mentions(np.random.default_rng(0), 3)
    with pytest.raises(IndexError):
        mention_pairs(spans._replace(last=spans.last + 60), number, keys)


def test_the_scorer_takes_none_as_its_only_special_option():
    random = np.random.default_rng(0)
    pairs, shapes = (
        mention_pairs(*some_mentions(random, 20)),
        [(20, 65), (np.prod(FACTORS), 16), (1, 16), (np.prod(FACTORS), 1)],
    )
    states, *tables = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    ours = Scorer(*tables, 16, 1)(states, pairs, 0, 20)
    expected = choose(score_options(*(torch.from_numpy(a) for a in (states[None], pairs[None], *tables)), 16)[0], 1)
    np.testing.assert_allclose(ours.any_probability, expected.any_probability, atol=1e-4)
    assert ours.any_probability[0] < 1e-20
    assert np.array_equal(*(found.best[expected.any_probability > 0] for found in (ours, expected)))


def test_packed_rows_keep_their_length_and_direction():
    rows = np.random.default_rng(0).normal(size=(300, 32)).astype(np.float32)
    codes, book, scale = pack(rows)
    restored = unpack(codes, book) * scale
    np.testing.assert_allclose(np.linalg.norm(restored, axis=1), np.linalg.norm(rows, axis=1), rtol=1e-4)
    assert codes.nbytes == rows.size // 4
    assert ((restored - rows) ** 2).mean() < 0.12


@pytest.mark.parametrize("count", [5, 400])
def test_candidates_have_the_references_odds_and_include_its_best(count):
    random = np.random.default_rng(count)
    folder = open_model("en")
    texts = [" ".join(f"w{number}" for number in random.integers(60, size=count))]
    discourse = read_discourse(texts, Timeline(texts), folder.splitter, folder.config.options)
    linker = Linker(folder.config, folder.scorer_tables())
    spans = MentionSpans(*np.tile(np.arange(count), (3, 1)))
    states = random.normal(0, 0.3, (count, linker.width)).astype(np.float32)
    states[:, -1] = -3
    found = linker(discourse, Mentions(spans, states))

    arrays = (states[None], mention_pairs(spans, np.arange(count), discourse.keys)[None], *folder.scorer_tables()[:3])
    scores = score_options(*map(torch.from_numpy, arrays), folder.config.head.dot)[0, :, 0].numpy()
    log_odds = scores[:, 1:] - scores[:, :1]
    np.testing.assert_allclose(np.log(found.odds), log_odds[owners(found.bounds), found.mention], atol=1e-3)
    has_any = np.diff(found.bounds) > 0
    assert np.array_equal(has_any, log_odds.max(1) > -7)
    assert np.array_equal(found.mention[found.bounds[:-1][has_any]], log_odds.argmax(1)[has_any])
    assert len(set(zip(owners(found.bounds), found.mention, strict=True))) == len(found.mention) > 0

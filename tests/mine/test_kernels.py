from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zarengine.japanese import masking
from zarengine.kernels.ragged import Chunks, bounds_of
from zarengine.kernels.span_matching import match_spans, match_spans_reference
from zarengine.mine import assembly, instances
from zarengine.mine.noun_phrases import OPENS, ROLES, chunk_phrases, chunk_phrases_reference
from zarengine.text.folding import encode

seeds = st.integers(0, 2**32).map(np.random.default_rng)


def disjoint_spans(random, length):
    edges = np.flatnonzero(random.random(length + 1) < 0.6).astype(np.int32)
    return np.stack([edges[:-1], edges[1:]], 1)[random.random(max(0, len(edges) - 1)) < 0.8]


@given(st.text("寺僧𠮷", max_size=80), seeds, st.sampled_from([0, 1, 64]))
def test_span_matching_equals_its_reference_even_when_all_hashes_collide(text, random, hash_bits):
    start, end = disjoint_spans(random, len(text)).T.copy()
    np.testing.assert_array_equal(
        match_spans(encode(text), start, end, hash_bits), match_spans_reference(text, start, end)
    )


@given(seeds, st.integers(0, 60))
def test_chunking_equals_its_reference(random, count):
    arguments = random.integers(len(ROLES), size=count, dtype=np.uint8), random.random(count) < 0.1, OPENS, ROLES
    assert list(zip(*chunk_phrases(*arguments), strict=True)) == chunk_phrases_reference(*arguments)


@given(st.text("寺僧", min_size=2, max_size=90), seeds, st.integers(1, 4), st.integers(3, 40), st.integers(1, 9))
def test_judging_equals_its_reference(text, random, window, longest, cap):
    spans = disjoint_spans(random, len(text))
    bounds = np.unique([0, *spans[random.random(len(spans)) < 0.2, 1], len(text)])
    first = np.maximum(0, np.arange(len(bounds) - 1) - window + 1)
    windows = np.stack([np.maximum(bounds[first], bounds[1:] - longest), bounds[1:]], 1)
    sentence, aligned = np.searchsorted(bounds, spans[:, 1]) - 1, random.random(len(spans)) < 0.8
    previous = match_spans(encode(text), *spans.T.copy())[1]
    fate, paired = instances.judge_phrases(spans, sentence, previous, aligned, windows, cap)
    expected = instances.judge_phrases_reference(spans, sentence, [text[a:b] for a, b in spans], aligned, windows, cap)
    assert fate.tolist() == [found for found, _ in expected]
    assert all(paired[[at, *targets]].all() for at, (found, targets) in enumerate(expected) if found == instances.KEPT)


@given(seeds, st.lists(st.integers(1, 30), min_size=1, max_size=5))
def test_assembly_equals_its_reference_and_leaves_every_mask_an_antecedent(random, lengths):
    tokens, token_bounds, specials = random.integers(10, 99, sum(lengths), np.uint16), bounds_of(lengths), (1, 2, 3)
    spans = [disjoint_spans(random, length) for length in lengths]
    bounds = bounds_of(list(map(len, spans)))
    extra = random.integers(3, size=bounds[-1]), random.random(bounds[-1]) < 0.8
    mentions, wanted = (
        np.column_stack([np.concatenate(spans), *extra]).astype(np.int32),
        random.random(bounds[-1]) < 0.7,
    )
    masked = assembly.choose_masks(mentions, bounds, wanted)
    assert masked.tolist() == assembly.choose_masks_reference(mentions, bounds, wanted)

    batch, sizes, masks, targets = assembly.assemble(tokens, token_bounds, mentions, bounds, masked, specials)
    for window, (own, found) in enumerate(zip(pairwise(token_bounds), pairwise(bounds), strict=True)):
        parts = tokens[slice(*own)].tolist(), mentions[slice(*found)].tolist(), masked[slice(*found)].tolist()
        row, answers = assembly.assemble_reference(*parts, specials)
        assert (batch[window].tolist(), sizes[window]) == (row + [3] * (batch.shape[1] - len(row)), len(row))
        numbers = np.flatnonzero(masks[:, 0] == window)
        assert [(masks[at, 1], targets[targets[:, 0] == at, 1].tolist()) for at in numbers] == answers
        assert all(places[0] < place for place, places in answers)


@given(seeds, st.integers(1, 4), st.integers(2, 40))
def test_masking_equals_its_reference(random, windows, length):
    edges = np.sort(random.integers(length, size=(windows, 24))).reshape(windows, 12, 2)
    words = np.concatenate([edges, random.integers(4, size=(windows, 12, 1))], 2)
    arguments = (words, random.random(4) < 0.7, random.random((windows, 12)) < 0.2, length)
    np.testing.assert_array_equal(masking.eligible_tokens(*arguments), masking.eligible_tokens_reference(*arguments))


def test_masking_meets_its_rate_and_follows_its_seed():
    words = np.tile(np.arange(1, 200)[None, :, None] * [1, 1, 0], (500, 1, 1))

    def mask(seed):
        tokens = np.zeros((500, 200), int)
        hidden = masking.mask_batch(tokens, words, np.ones(1, bool), np.zeros((500, 199), bool), 0.15, 7, seed)
        np.testing.assert_array_equal(tokens, 7 * hidden)
        return hidden

    np.testing.assert_array_equal(mask(1), mask(1))
    assert abs(mask(1)[:, 1:].mean() - 0.15) < 0.005
    assert abs((mask(1) & mask(2)).mean() - 0.15**2) < 0.003


def test_chunks_read_as_one_array():
    arrays = [np.arange(6).reshape(3, 2), np.empty((0, 2), int), np.arange(6, 10).reshape(2, 2)]
    assert Chunks(arrays).gather(np.array([3, 1, 5]), np.array([5, 3, 5])).tolist() == [[6, 7], [8, 9], [2, 3], [4, 5]]

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zarengine.kernels.ragged import bounds_of, ranges
from zarengine.text.windows import plan_windows


@given(st.lists(st.lists(st.integers(1, 90), max_size=12), max_size=4), st.integers(14, 64), st.floats(0, 0.5))
def test_each_subword_is_owned_once_by_a_window_that_fits_and_has_context(documents, size, share):
    sentences = bounds_of([length for document in documents for length in document])
    starts, context = bounds_of(list(map(len, documents))), int(size * share)
    start, own_start, own_end, end = plan_windows(sentences, starts, size, context).T
    assert ranges(own_start, own_end).tolist() == list(range(sentences[-1]))
    assert ((start <= own_start) & (own_start < own_end) & (own_end <= end) & (end - start <= size)).all()
    edges = sentences[starts]
    document = np.searchsorted(edges, own_start, "right")
    assert ((edges[document - 1] <= start) & (end <= edges[document])).all()
    assert ((own_start - start >= context // 2) | (start == edges[document - 1])).all()

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zarengine.kernels.ragged import gather, ranges, roots, run_ends, run_starts


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))), st.sampled_from([np.uint8, np.int32]))
def test_gather_equals_indexing(spans, dtype):
    values = np.arange(30, dtype=dtype) * 3
    starts, ends = np.sort(np.array(spans, np.int32).reshape(-1, 2)).T
    assert ranges(starts, ends).tolist() == [at for span in zip(starts, ends, strict=True) for at in range(*span)]
    np.testing.assert_array_equal(gather(values, starts, ends), values[ranges(starts, ends)])


def test_gather_refuses_a_range_outside_the_values():
    with pytest.raises(IndexError):
        gather(np.zeros(3), np.array([1]), np.array([4]))


def test_runs_and_roots():
    continues = np.array([False, True, True, False, False, True])
    assert run_starts(continues).tolist() == [0, 0, 0, 3, 4, 4]
    assert run_ends(continues).tolist() == [2, 2, 2, 3, 5, 5]
    assert roots(np.array([0, 0, 1, 3, 2, 3])).tolist() == [0, 0, 0, 3, 0, 3]

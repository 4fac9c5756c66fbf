import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zarengine.models.tokenizer import load_splitter
from zarengine.text import subwords
from zarengine.text.analysis import analyse


def assert_same_with_and_without_the_kernel(splitter, texts):
    found = []
    for least in (0, 10**9):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(subwords, "_WORTH_A_TABLE", least)
            found.append(vars(splitter(analyse(texts))))
    assert splitter._unigram is not None
    for name, array in found[0].items():
        np.testing.assert_array_equal(array, found[1][name])


@pytest.fixture(scope="module")
def splitters(encoders):
    return load_splitter("ja"), load_splitter(str(encoders("xlm-roberta")))


PIECES = [*"姉は切符を買った。、「」 a1.▁…㈱𠮷é\u0301\n", "されている", "日本の", "<s>", "[MASK]", "the", "ーー"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8")).map("".join)))
def test_the_kernel_equals_the_tokenizer(splitters, texts):
    for splitter in splitters:
        assert_same_with_and_without_the_kernel(splitter, texts)


def test_the_kernel_equals_the_tokenizer_on_a_real_shard(splitters, shared):
    lines = gzip.decompress((shared / "data/japanese/kyoto-wikipedia/part-3.jsonl.gz").read_bytes()).splitlines()
    assert_same_with_and_without_the_kernel(splitters[0], [json.loads(line)["text"] for line in lines[:600]])

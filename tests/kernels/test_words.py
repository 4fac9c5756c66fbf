import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zarengine.kernels.mecab_output import read_words, read_words_reference
from zarengine.text.folding import encode
from zarengine.text.words import tagger


@given(st.lists(st.text("姉は切符を買ったアイa1,é 𠮷🎉。", max_size=20), max_size=5), st.booleans())
def test_real_mecab_output_is_read_as_the_reference_reads_it(sentences, lemmas):
    printed = "".join(map(tagger(lemmas).parse, sentences)).encode()
    starts = np.cumsum([0, *map(len, sentences)])[:-1].astype(np.int32)
    arguments = printed, encode("".join(sentences)), starts
    for found, expected in zip(read_words(*arguments), read_words_reference(*arguments), strict=True):
        np.testing.assert_array_equal(found, expected)

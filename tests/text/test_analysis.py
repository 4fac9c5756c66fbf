import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zarengine.japanese.phrases import compound_starts, predicate_spans
from zarengine.text.analysis import analyse
from zarengine.text.sentences import LONGEST


@pytest.mark.parametrize("typed", ["ﾊﾟﾝを３個買った。", "ハ\u309aンを3個\u200b買った。", "\ufeffパンを3\x00個買った｡"])
def test_ways_of_typing_a_text_give_the_same_words(typed):
    clean, found = analyse(["パンを3個買った。"]), analyse([typed])
    assert found.text == clean.text
    np.testing.assert_array_equal(found.words.lemma, clean.words.lemma)


def test_a_span_keeps_the_marks_on_its_last_character():
    text = "ｶｷﾞを葛\U000e0100に"
    found = analyse([text])
    words = np.arange(len(found.words.start))
    assert [text[start:end] for start, end in zip(*found.source_span(words, words), strict=True)] == [
        *("ｶｷﾞ", "を", "葛\U000e0100", "に")
    ]


@pytest.mark.parametrize(
    "filler", [" " * 70_000, "ア" * 20_000, "「" * 20_000, "!" * 20_000, "a" * 20_000, "😊w(" * 7000, "た " * 10_000]
)
def test_nothing_is_lost_after_a_long_run(filler):
    found = analyse([f"{filler}姉が来た"])
    assert found.text[found.words.start[-2] : found.words.end[-1]] == "来た"
    assert (found.sentence_end - found.sentence_start).max() <= LONGEST


@given(
    st.lists(
        st.text(
            st.sampled_from('姉は来たア。、「」()!?.…"w😊☆〜とを笑^a1 \n\r\0\u3099ﾞ\ufe0f')
            | st.characters(codec="utf-8")
        )
    )
)
def test_words_cover_all_visible_text_and_stay_in_their_documents(texts):
    found = analyse(texts)
    pieces = [found.text[start:end] for start, end in zip(found.words.start, found.words.end, strict=True)]
    assert "".join(pieces) == found.text.replace(" ", "").replace("\n", "")
    for start, end in zip(found.sentence_start, found.sentence_end, strict=True):
        assert found.text[start:end] == found.text[start:end].strip(" ").replace("\n", "") != ""
    for number, text in enumerate(texts):
        alone = analyse([text]).words
        np.testing.assert_array_equal(found.words.lemma[found.word_document == number], alone.lemma)


def test_phrases():
    text = "昨日𠮷田さんとジョン・スミス氏が画家・禅僧の作品を情報処理していた。"
    found = analyse([text])
    compound = compound_starts(found)

    def spans(first, last):
        return {text[start:end] for start, end in zip(*found.source_span(first, last), strict=True)}

    nouns = spans(compound, np.arange(len(compound)))
    assert {"昨日", "𠮷田さん", "ジョン・スミス氏", "画家", "禅僧", "情報処理"} <= nouns
    assert "処理していた" in spans(*predicate_spans(found, compound))

import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zarengine.japanese.phrases import compound_starts, predicate_spans
from zarengine.text.analysis import analyse
from zarengine.text.sentences import LONGEST


def sentences(text):
    found = analyse([text])
    return [found.text[start:end] for start, end in zip(found.sentence_start, found.sentence_end, strict=True)]


@pytest.mark.parametrize(
    "expected",
    [
        "雨が降った。|傘を差した。",
        "妹は「宿題は終わった。もう寝る。」と言った。|部屋に戻った。",
        "妹は「宿題は終わった。|部屋に戻った。|電気を消した。",
        "「もう寝る。」|妹は部屋に戻った。",
        "「行くの?」|「行くよ。」",
        "彼は「妹が『寝る。』と言った。本当だ。」と話した。|帰った。",
        "手法を提案した.|精度は3.5%向上した.|3つの例を示す.",
        "本当?と聞いた。|うそだ!!|信じない。",
        "1. 設定.txtを開く。|閉じる。",
        "寺(現在はない。焼失した。)に入った。|出た。",
    ],
)
def test_sentence_ends(expected):
    assert sentences(expected.replace("|", "")) == expected.split("|")


@pytest.mark.parametrize(
    "text",
    [
        "はじめに\n本稿では省略を扱う。",
        "京都で開かれた国際会議の概要について\n会議は五月に開かれた。",
        "駅に着いたところだけど人が多い\nでも電車がなかなか来ないんだよね\nもう少し待ってみる",
        "持ち物は次のとおり。\n・雨具と着替えの入った小さな袋\n・水筒と昼食の入った小さなかご\n以上です。",
    ],
)
def test_headings_list_items_and_chat_lines_stay_apart(text):
    assert sentences(text) == text.split("\n")


@pytest.mark.parametrize("width", [11, 16, 23, 35])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_hard_wrapped_text_has_the_sentences_of_the_unwrapped(stories, width, line_end):
    text = stories[2] + stories[4]
    assert sentences(line_end.join(textwrap.wrap(text, width))) == sentences(text)


def test_a_word_or_phrase_cut_by_a_line_end_is_mended(awkward):
    assert sentences(awkward["hard-wrapped"]) == [
        "市は来年度から図書館の開館時間を延長する。",
        "利用者の要望に応えたという。",
    ]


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


@pytest.mark.parametrize("filler", [" " * 70_000, "ア" * 20_000, "「" * 20_000, "!" * 20_000, "a" * 20_000])
def test_nothing_is_lost_after_a_long_run(filler):
    found = analyse([f"{filler}姉が来た"])
    assert found.text[found.words.start[-2] : found.words.end[-1]] == "来た"
    assert (found.sentence_end - found.sentence_start).max() <= LONGEST


@given(
    st.lists(st.text(st.sampled_from("姉は来たア。、「」()!?.a1 \n\r\0\u3099ﾞ\ufe0f") | st.characters(codec="utf-8")))
)
def test_words_cover_all_visible_text_and_stay_in_their_documents(texts):
    found = analyse(texts)
    pieces = [found.text[start:end] for start, end in zip(found.words.start, found.words.end, strict=True)]
    assert "".join(pieces) == found.text.replace(" ", "").replace("\n", "")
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

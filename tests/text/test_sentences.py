"""Sentence ends, which │ marks here, and symbols."""

import textwrap

import numpy as np
import pytest

from zarengine.japanese.phrases import compound_starts
from zarengine.text.analysis import analyse
from zarengine.text.tags import CONTENT


def cut(marked):
    """Analyse a text without its marks, and mark where its sentences end."""
    text = marked.replace("│", "")
    found = analyse([text])
    ends = found.folded.source_end[found.sentence_end - 1].tolist()
    return "│".join(text[start:end] for start, end in zip([0, *ends], [*ends[:-1], None], strict=False))


KINDS = {
    "what ends a sentence in chat": """
        財布を落とした（泣）│駅員が拾ってくれた（笑）│すぐ受け取った
        寝坊したｗｗｗ│もう間に合わないw│走るしかない
        新しい靴を買った❤️│弟に見せた✨
        旅行に行きます♪│天気は最高😊│また書きます
        ケーキを焼いた🍰│妹が全部食べた👩‍👩‍👧│うれしい
        弟が合格した(^ ^)│　とても喜んでいた\\(^o^)/│母も泣いた(ToT)│すみませんm(_ _)m│以上です
        鍵をなくした…│家に入れない...│困った‥‥│眠れない・・・│寒い😭│かなしい
        楽しかった笑│また行こう
        着いた！✨│すごい。(笑)│本当⁉│うそだ‼│帰る
        いいですね〜│私も行きたい
        切符を買いました│ 電車に乗ります
        姉は駅で切符を買った│ そのあと電車に乗った
    """,
    "the same marks inside a sentence": """
        猫🐱が好きでケーキ🍰も食べた。
        今日は☀️晴れなので、つのだ☆ひろの曲を聞いた。
        でも…やっぱり私は…行かない。
        買った…けど使っていない。
        社長（笑）が来た。
        重みwを更新し、詳しくはwww.example.comに書いた。
        店員の笑顔とあきれた笑いを見た。
        10時〜12時に駅で 昨日買った 本を読む。
        計算量はO(n^2)程度で、順序（A→B→C）通りに進む。
        ✅持ち物を確かめる。
    """,
    "stops inside names, numbers and addresses": """
        姉がけいおん！を全巻買った。│父はApple Inc.の株を売った。
        モーニング娘。の曲と君の名は。を借りた。│のどが渇いた。
        Yahoo!ニュースとYahoo! JAPANを見た。│OK!│明日行く。
        妹はラブライブ！サンシャインが好きだ。
        映画『君の名は。』公開の日にVol.2とFig. 3を見た。
        Mr.Childrenの曲は3.5分で、J.K.ローリングも聞く。
        https://example.com/?q=1&r=a!bを開く。│設定.txtを閉じる。
        本当?と聞いた。│すごい！って思った。│うそだ!!│信じない。
        もう帰る。と彼は言った。│とても疲れていた。
        安い！│でも遠い！│もう行かない？│はい。
        1. 設定.txtを開く。│閉じる。
    """,
    "quotations": """
        妹は「宿題は終わった。もう寝る。」と言った。│部屋に戻った。
        妹は「宿題は終わった。│部屋に戻った。│電気を消した。
        彼は「妹が『寝る。』と言った。本当だ。」と話した。│帰った。
        兄は「朝から並んだ。⏎やっと買えた。」と言った。│母は"もう帰る。また来る。"と答えた。
        父は“行く。すぐだ。”と言い、母は〝待て。だめだ。〟と止め、姉は”いい。行け。”と笑った。
        彼は、⏎「もう寝る。」⏎と言った。│⏎部屋に戻った。
        兄は『朝から並んだ。⏎⏎買えた。』と言った。
        「もう寝る。」│妹は部屋に戻った。
        「もう寝る。」│もう夜中だった。
        「行くの?」│「行くよ。」
        「行くの？」│⏎「行くよ」│⏎とても寒かった。
        27"の画面を買った。│24"のは売った。
        寺(現在はない。焼失した。)に入った。│（これは余談である。）│出た。
    """,
    "papers": """
        先行研究は辞書を用いた[3]．│本研究はこれを拡張する．
        手法を提案した.│精度は3.5%向上した.│3つの例を示す.
        先行研究がある（山田 2020）．│Smith et al.は辞書を用いた［1, 2］．│手法はBERT．│これを使う．
        精度は95.3．│次に述べる¹．│以上である．
        都は京都に移った。[12]│⏎寺が建った。
    """,
    "lists and lines": """
        下ごしらえの手順です。│⏎①大根の皮をむいて輪切りにする│⏎②鍋に入れて米のとぎ汁で煮込む│⏎③柔らかくなったら水にさらす
        持ち物は次のとおり。│⏎・雨具と着替えの入った小さな袋│⏎・水筒と昼食の入った小さなかご│⏎以上です。
        手順です。│⏎大根の皮をむいて輪切りにする│⏎鍋に入れて米のとぎ汁で煮込む│⏎柔らかくなったら水にさらす
        手順です。│①皮をむく│②鍋に入れる│③水にさらす
        はじめに│⏎本稿では省略を扱う。
        京都で開かれた国際会議の概要について│⏎会議は五月に開かれた。
        駅に着いたところだけど人が多い│⏎でも電車がなかなか来ないんだよね│⏎もう少し待ってみる
        着いた。│今日は朝から本当に大変な一日😅│⏎明日は朝から晩までずっと仕事の予定（泣）│⏎寝ます。
    """,
}


@pytest.mark.parametrize("kind", KINDS)
def test_sentence_ends(kind):
    expected = [line.strip(" ").replace("⏎", "\n") for line in KINDS[kind].strip().split("\n")]
    assert [cut(line) for line in expected if cut(line) != line] == []


@pytest.mark.parametrize(
    "marks", ["❶ ❷", "⑴ ⑵", "(a) (b)", "ア. イ.", "Ⅰ. Ⅱ.", "一、 二、", "▼ ▼", "✅ ✅", "Q1: Q2:", "1️⃣ 2️⃣"]
)
def test_list_items_of_one_length_are_not_hard_wrapped_lines(marks):
    first, second = marks.split()
    item = "雨具と着替えの入った小さな袋"
    expected = f"持ち物です。│\n{first}{item}│\n{second}{item}│\n{second}{item}"
    assert cut(expected) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("新しい靴を買った❤️弟に見せた✨", ["新しい", "靴", "買っ", "弟", "見せ"]),
        ("②鍋に入れる", ["鍋", "入れる"]),
        ("猫🐈‍⬛と犬🇯🇵牛™が来た（笑）", ["猫", "犬", "牛", "来"]),
        ("東京➡大阪を走るww(´・ω・`)", ["東京", "大阪", "走る"]),
        ("気温は30℃だ", ["気温", "30", "30℃"]),
    ],
)
def test_no_symbol_is_a_node_or_part_of_one(text, expected):
    found = analyse([text])
    nodes = np.flatnonzero(CONTENT[found.words.context])
    spans = zip(*found.source_span(compound_starts(found)[nodes], nodes), strict=True)
    assert [text[start:end] for start, end in spans] == expected


def sentences(text):
    found = analyse([text])
    return [found.text[start:end] for start, end in zip(found.sentence_start, found.sentence_end, strict=True)]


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

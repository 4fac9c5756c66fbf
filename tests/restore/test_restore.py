"""Results are given by hand, so that these tests hold whatever the bundled models answer."""

import re

import pyarrow.parquet as pq
import pytest

import zarengine
from zarengine.japanese.corrected import document_from_row
from zarengine.restore.writing import restore_rows
from zarengine.schema.checking import located
from zarengine.schema.restore_options import RestoreOptions


def result(text, predicates=None, *chains, **others):
    """A row from {predicate: "case=text or referent[:kind]"} and chains of mentions.

    An argument is the first occurrence of its words, and each mention of a chain the next after the one before.
    """
    found = []
    for predicate, arguments in (predicates or {}).items():
        found.append({"text": predicate, "arguments": []})
        for argument in arguments.split():
            case, name, kind = re.fullmatch(r"(\w+)=([^:]+):?(.*)", argument).groups()
            target = {"referent": name} if name.isascii() else span(text, name) | {"kind": kind or "inter"}
            found[-1]["arguments"].append({"case": case, "score": 0.9} | target)
    clusters = []
    for chain in chains:
        mentions = []
        for words in chain:
            mentions.append(span(text, words, mentions[-1]["end"] if mentions else 0))
        clusters.append({"mentions": mentions})
    return {"text": text, "language": "ja", "predicates": found, "clusters": clusters, **others}


def span(text, words, after=0):
    start = text.index(words, after)
    return {"start": start, "end": start + len(words)}


def restored(row, **options):
    return restore_rows([row | located(row)], RestoreOptions(**options))[0].text


def original(text):
    return re.sub("（[^（）]*）", "", text)


SENTENCES = {
    "a wrapper": (
        "犯人の凶器が見つかった。（犯人は）ハンマーを使用した模様。",
        {"使用した": "ga=犯人 o=ハンマー:overt"},
    ),
    "a conjunction": ("本を買った。しかし、（私は）（本を）すぐに読んだ。", {"読んだ": "ga=author o=本"}),
    "ni": ("姉が来た。兄が（姉に）赤い花を渡した。", {"渡した": "ga=兄:overt ni=姉 o=花:overt"}),
    "another subject first": (
        "雨が降ったので（あなたは）傘を持ってください。",
        {"降った": "ga=雨:overt", "持ってください": "ga=reader o=傘:overt"},
    ),
    "a relative clause": (
        "兄が来た。姉が（兄が）昨日買った本を読んだ。",
        {"買った": "ga=兄 o=本:overt", "読んだ": "ga=姉:overt o=本:overt"},
    ),
    "after a quotation": ("「（私は）明日行く」と（あなたは）言った。", {"行く": "ga=author", "言った": "ga=reader"}),
    "a particle of words": ("（私は）環境について調べた。", {"ついて": "ga=reader", "調べた": "ga=author"}),
    "coordinated": ("姉と兄が来た。（姉と兄は）座った。", {"座った": "ga=兄 ga=姉"}),
    "someone": ("財布がない。（財布は）盗まれた。", {"盗まれた": "ga=財布 ni=someone"}),
    "an emoji": ("庭がある。😀（庭は）とても静かだ。", {"静かだ": "ga=庭"}),
    "a number": ("姉が来た。（姉は）3,000円を払った。", {"払った": "ga=姉 o=円:overt"}),
    "a list": ("姉が来た。（姉は）りんご、みかんおよび桃を買った。", {"買った": "ga=姉 o=桃:overt"}),
    "a list marker": ("1. （あなたは）資料を読む。", {"読む": "ga=reader o=資料:overt"}),
    "a modifier": ("新しくて大きい家を見た。", {"新しくて": "ga=家:intra"}),
    "a topic": ("姉は駅に着いて、切符を買った。", {"買った": "ga=姉:intra"}),
    "I, mentioned": ("私は駅に着いて、待った。", {"待った": "ga=author"}),
    "a noun that is no sentence": ("図書館がある。開館は九時だ。", {"開館": "ga=図書館"}),
    "a final noun": ("光格天皇は京都に生まれた。1840年、（光格天皇は）崩御。", {"崩御": "ga=光格天皇"}),
    "a heading": ("光格天皇は京都に生まれた。\n即位\n", {"即位": "ga=光格天皇"}),
    "auxiliaries": (
        "（私は）売上が伸びてくると思います。",
        {"伸びて": "ga=売上:overt", "くる": "ga=author", "思います": "ga=author"},
    ),
    "auxiliaries in a modifier": (
        "（私は）先週届いてきた書類について伺いたいのですが。",
        {"きた": "ga=reader ni=reader", "伺いたい": "ga=author"},
    ),
    "an idiom": ("本がある。（本を）気が付いて読んだ。", {"付いて": "ga=気:overt o=本"}),
    "the thinker": ("（私は）会場は満席になると思います。", {"なる": "ga=会場:overt", "思います": "ga=author"}),
    "who is thought of": (
        "田中さんは休みです。（田中さんは）明日は来ると思います。",
        {"来る": "ga=田中さん", "思います": "ga=author"},
    ),
    "an apology": ("申し訳ありません。", {"ありません": "ga=author ni=reader"}),
    "a greeting": ("よろしくお願いします。", {"お願いします": "ga=author ni=reader"}),
    "an answer": (
        "（私は）来週ご連絡いたします。分かりました。",
        {"ご連絡いたします": "ga=reader", "分かりました": "ga=ご連絡"},
    ),
    "after an apology": (
        "すみません、（私は）出られません。",
        {"すみません": "ga=author", "出られません": "ga=author"},
    ),
    "let us": (
        "準備ができたら、（私たちは）もう一度打ち合わせをしましょう。",
        {"できたら": "ga=準備:overt", "しましょう": "ga=reader"},
    ),
    "asking for advice": ("（私は）この書類はいつ出せばいいんですか？", {"出せ": "ga=reader o=書類:overt"}),
    "no narrator": (
        "たぬきは、穴からとび出して、かごのそばへかけつけました。",
        {"とび出して": "ga=たぬき:overt", "かけつけました": "ga=author"},
    ),
    "a quoted speaker": (
        "健は笑った。「（私は）町に仕事を残して来た。（私は）すぐ戻らねばならぬ。」",
        {"笑った": "ga=健:overt", "残して": "ga=健", "戻らね": "ga=健"},
    ),
    "a handle": ("賀状が来た。@つみれ （私は）（賀状を）送りました。", {"送りました": "ga=author o=賀状"}),
    "two subjects": ("水がある。（私は）（水が）欲しい。", {"欲しい": "ga=水 ga2=author"}),
    "an open quotation": ("「（私は）もう行く。", {"行く": "ga=author"}),
    "around a quotation": ("十郎が、「待て。止まれ。」と叫んだ。", {"叫んだ": "ga=十郎:intra"}),
    "a comma for a full stop": ("それは面白い、（私は）行こう。", {"行こう": "ga=author"}),
    "must": ("（私は）朝晩行かないといけません。", {"行かない": "ga=author"}),
    "a turn of phrase": ("流行の言葉でいえば変態だ。", {"いえ": "ga=author"}),
    "a title": ("『走れ』を読んだ。", {"走れ": "ga=reader"}),
    "there already": ("花子が、白い帽子をかぶって、門の前に立っています。", {"かぶって": "ga=花子:intra"}),
    "there later": ("エラーがある。再定義すると、次のエラーが発生します。", {"再定義する": "ga=エラー"}),
    "once": (
        "山田太郎は政治家。（山田太郎は）大学で法律を学び、渡米して銀行を設立した。",
        {"学び": "ga=山田太郎", "渡米して": "ga=山田太郎", "設立した": "ga=山田太郎"},
    ),
    "a whole name": ("森川 一郎は実業家。（森川一郎は）引退した。", {"引退した": "ga=一郎"}),
    "only a pronoun": ("彼が来た。座った。", {"座った": "ga=彼"}),
}


@pytest.mark.parametrize("name", SENTENCES)
def test_participants_go_where_a_writer_would_put_them(name):
    expected, predicates = SENTENCES[name]
    assert restored(result(original(expected), predicates)) == expected


def test_needed_decides_where_it_is_given_and_entity_and_person_give_the_words():
    row = result("彼が来た。座って、待った。建てた。", {"座って": "ga=彼", "待った": "ga=彼", "建てた": "ga=author"})
    sits, waits, builds = (predicate["arguments"][0] for predicate in row["predicates"])
    sits |= {"entity": "森川"}
    waits |= {"entity": "森川", "needed": 0.1}
    builds |= {"person": "we", "needed": 0.9, "score": 0.2}
    assert restored(row) == "彼が来た。座って、待った。（私たちは）建てた。"
    assert restored(row, threshold=0.05, we="弊社") == "彼が来た。（森川は）座って、待った。（弊社は）建てた。"
    assert restored(row, author="") == row["text"]


def test_dependencies_keep_a_subject_out_of_another_clause():
    row = result("背が高く、髪が長い人を見た。", {"高く": "ga=背:overt", "長い": "ga=髪:overt", "見た": "ga=author"})
    for predicate, head in zip(row["predicates"], ["長い", "人", None], strict=True):
        predicate |= {"clause_start": 0, "head": head and row["text"].index(head)}
    assert restored(row) == "（私は）背が高く、髪が長い人を見た。"


def test_another_speakers_i_is_you():
    row = result("私は学生です。\n勉強していますか。", {"勉強しています": "ga=私"})
    row["predicates"][0]["speaker"] = "B"
    row["predicates"][0]["arguments"][0]["speaker"] = "A"
    assert restored(row) == "私は学生です。\n（あなたは）勉強していますか。"


@pytest.mark.parametrize(
    ("expected", "chain"),
    [
        ("森川一郎は実業家である。彼（森川一郎）は大阪で生まれ、彼の父は商人だった。", ["森川一郎", "彼", "彼"]),
        ("会社ができた。彼は喜んだ。", ["会社", "彼"]),
        ("森川は、彼の父に会った。", ["森川", "彼"]),
        ("清水寺に着いた。その寺（清水寺）は古い。", ["清水寺", "寺"]),
        ("青葉電機の工場で火災があった。朝日新聞が同社（青葉電機）の話として伝えた。", ["朝日新聞", "同社"]),
        (
            "青葉食品が偽装したと秋田県が発表した。同県（秋田県）の調査で、同社（青葉食品）が認めた。",
            ["秋田県", "同社"],
        ),
        ("名古屋市で起きた。同市内は静かだ。", ["名古屋市", "同市"]),
        ("警視庁が調べた。同社は認めた。", ["警視庁", "同社"]),
        (
            "1901年に上京した。同年（1901年）に結婚した。1910年から3年間働いた。同年（1910年）に起業した。",
            ["1901年", "同年", "同年"],
        ),
        ("1901年に上京した。翌年に結婚した。同年に起業した。", ["1901年", "同年"]),
    ],
)
def test_japanese_pronouns_get_names_of_their_type(expected, chain):
    row = result(original(expected), {}, chain)
    assert restored(row) == expected
    assert restored(row, names=False) == row["text"]


def test_a_name_is_an_insertion_with_no_case_and_can_replace_its_pronoun(run, jsonl):
    source = jsonl([result("森川が来た。彼は読んだ。座った。", {"座った": "ga=彼"}, ["森川", "彼"])])
    fields = ("offset", "text", "case", "predicate", "replaced")
    (beside,) = run("restore", source).rows
    assert [tuple(map(insertion.get, fields)) for insertion in beside["insertions"]] == [
        (7, "（森川）", None, None, None),
        (12, "（森川は）", "ga", 0, None),
    ]
    (replaced,) = run("restore", source, "--replace", "--brackets", "none").rows
    assert replaced["restored"] == "森川が来た。森川は読んだ。森川は座った。"
    assert tuple(map(replaced["insertions"][0].get, fields)) == (6, "森川", None, None, "彼")


def english(text, *chains, speakers=None):
    lines = [{"start": line.start(), "end": line.end()} for line in re.finditer(".+", text)]
    row = result(text, {}, *chains, language="en", sentences=lines)
    for line, speaker in zip(lines, speakers or (), strict=False):
        line["speaker"] = speaker
        for cluster in row["clusters"]:
            for mention in cluster["mentions"]:
                mention["speaker"] = speaker if line["start"] <= mention["start"] else mention.get("speaker")
    return row


@pytest.mark.parametrize(
    ("row", "beside", "replaced"),
    [
        (
            english("Omar came.\nHe lost his keys.", ["Omar", "He", "his"]),
            "He (Omar) lost his keys.",
            "Omar lost Omar's keys.",
        ),
        (
            english("Mary came.\nTom gave her the book.\nHe fed her dog.", ["Mary", "her", "her"]),
            "Tom gave her (Mary) the book.\nHe fed her (Mary) dog.",
            "Tom gave Mary the book.\nHe fed Mary's dog.",
        ),
        (english("A car came.\nIt's red.", ["A car", "It"]), "It's (the car) red.", "The car's red."),
        (
            english("The boys came.\nThey're on their way.", ["The boys", "They", "their"]),
            "They're (the boys) on their way.",
            "The boys are on the boys' way.",
        ),
        (english("Go.\nHe saw Omar.", ["He", "Omar"]), "He saw Omar.", "He saw Omar."),
        (
            english("Hi.\nI'm here.\nI agree with you.\nI do.", ["I", "you"], speakers=["Ann", "Ann", "Bob", "Bob"]),
            "I'm (Ann) here.\nI (Bob) agree with you (Ann).\nI (Bob) do.",
            "Ann is here.\nI (Bob) agree with Ann.\nBob does.",
        ),
        (english("Hi.\nI agree.", speakers=["A", "SPEAKER_01"]), "I agree.", "I agree."),
        (english('Hi.\nShe said "I agree".', speakers=["Ann", "Bob"]), 'She said "I agree".', 'She said "I agree".'),
    ],
)
def test_english_pronouns_get_names(row, beside, replaced):
    assert restored(row).partition("\n")[2] == beside
    assert restored(row, replace=True).partition("\n")[2] == replaced


def test_a_doubtful_link_gives_no_name_to_what_follows_it():
    row = english("Omar came.\nHe sat.\nHe left.", ["Omar", "He", "He"])
    for mention, score in zip(row["clusters"][0]["mentions"], [None, 0.3, 1.0], strict=True):
        mention["score"] = score
    assert restored(row) == row["text"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--brackets", "none", "--author", "僕"], "僕は本を読まれた。"),
        (["--brackets", "[]", "--cases", "o"], "[本を]読まれた。"),
        (["--author", ""], "（本を）読まれた。"),
        (["--threshold", 0.95], "読まれた。"),
        (["--base-cases"], "（本は）読まれた。"),
    ],
)
def test_options(run, jsonl, options, expected):
    (row,) = run("restore", jsonl([result("本だ。読まれた。", {"読まれた": "ga=author o=本"})]), *options).rows
    assert row["restored"] == "本だ。" + expected


def test_default_settings_are_those_that_released_folders_recorded():
    recorded = {"threshold": 0.7, "cases": ("ga", "o", "ni"), "brackets": "（）", "author": "私", "reader": "あなた"}
    assert RestoreOptions().settings() == recorded | {"base_cases": False}
    assert RestoreOptions(replace=True).settings()["replace"]


@pytest.mark.parametrize(("text", "kind"), [("姉が座った。", "overt"), ("姉が来た。座った。", "inter")])
def test_an_argument_with_no_kind_means_the_same_to_restore_and_evaluate(text, kind):
    row = {"text": text, "predicates": [{"text": "座った", "arguments": [{"case": "ga", "text": "姉"}]}]}
    assert located(row)["predicates"][0]["arguments"][0]["kind"] == kind
    assert ("head" in document_from_row(row).phrases[0].answers) == (kind == "overt")


def test_sentences_and_turns_come_restored(run, jsonl, tmp_path):
    turns = [{"speaker": "A", "text": "森川が来た。座った。"}, {"speaker": "A", "text": "彼は"}]
    text = "森川が来た。座った。\n彼は"
    sentences = [span(text, words) for words in ("森川が来た。", "座った。", "彼は")]
    source = jsonl([result(text, {"座った": "ga=森川"}, ["森川", "彼"], turns=turns, sentences=sentences)])
    found = run("flatten", source, "--rows", "sentences").rows
    assert [(row["sentence"], row["text"], row["restored"]) for row in found] == [
        (0, "森川が来た。", "森川が来た。"),
        (1, "座った。", "（森川は）座った。"),
        (2, "彼は", "彼（森川）は"),
    ]
    run("restore", source, "--replace", "--brackets", "none", "-o", tmp_path / "restored.parquet")
    found = run("flatten", tmp_path / "restored.parquet", "--rows", "turns").rows
    assert [(row["turn"], row["speaker"], row["restored"]) for row in found] == [
        (0, "A", "森川が来た。森川は座った。"),
        (1, "A", "森川は"),
    ]


def test_flat_arguments_have_their_sentence_and_lemma_and_english_gives_mentions():
    text = "本を使用した。部屋が静かで、読まれていない本も多かった。学生です。"
    predicates = dict.fromkeys(["使用した", "静かで", "読まれていない", "多かった", "学生です"], "ga=author")
    sentences = [{"start": found.start(), "end": found.end()} for found in re.finditer("[^。]+。", text)]
    table = zarengine.flatten(result(text, predicates, sentences=sentences))
    assert table["sentence"].to_pylist() == [0, 1, 1, 1, 2]
    assert table["predicate_lemma"].to_pylist() == ["使用する", "静か", "読む", "多い", "学生"]
    assert table["predicate_pos"].to_pylist() == ["verb", "adjective", "verb", "adjective", "noun"]
    assert zarengine.flatten(english("Omar came.\nHe sat.", ["Omar", "He"]))["text"].to_pylist() == ["Omar", "He"]


def test_raw_text_results_and_python_agree_and_the_original_can_be_recovered(
    run, jsonl, resolver, stories, awkward, tmp_path
):
    records = [
        {"id": str(n), "text": text, "restored": n, "error": "typo"}
        for n, text in enumerate([*stories, *awkward.values()])
    ]
    source = jsonl([*records, {"id": "bad"}, {"id": "talk", "turns": [{"speaker": "A", "text": "本を買いました。"}]}])
    rows = run("restore", source, "--language", "ja").rows
    assert sum(len(row["insertions"]) for row in rows) >= 5
    for row, record in zip(rows, records, strict=False):
        text = row["restored"]
        for insertion in reversed(row["insertions"]):
            assert text[insertion["start"] : insertion["end"]] == insertion["text"]
            text = text[: insertion["start"]] + (insertion["replaced"] or "") + text[insertion["end"] :]
            assert text[insertion["start"] :] == row["text"][insertion["offset"] :]
        assert (text, row["input_restored"]) == (record["text"], record["restored"])
    assert [resolver(text).restore() for text in stories] == [row["restored"] for row in rows[: len(stories)]]
    for name in ("results.jsonl", "results.parquet"):
        run("resolve", source, "-o", tmp_path / name, "--language", "ja")
        run("restore", tmp_path / name, "-o", tmp_path / "again.parquet")
        again, names = pq.read_table(tmp_path / "again.parquet").to_pylist(), list(rows[0])
        assert [[row.get(key) for key in names] for row in again] == [[row.get(key) for key in names] for row in rows]


def test_results_and_raw_records_mix_and_bad_ones_are_named(run, jsonl, stories):
    records = [result("本だ。読んだ。", {"読んだ": "o=本"}), {"text": stories[3]}, result("雨だ。", {"降る": "ga=雨"})]
    saved, raw, bad = run("restore", jsonl(records)).rows
    assert (saved["restored"], raw["restored"][:4]) == ("本だ。（本を）読んだ。", "（私は）")
    assert "Not a result" in bad["error"]
    assert "two characters" in run("restore", "--text", "雨", "--brackets", "x").err

import pyarrow.parquet as pq
import pytest


def result(text, predicates, **others):
    """A row from {predicate: "case=text or referent[:kind]"}. Words must occur once."""
    found = []
    for predicate, arguments in predicates.items():
        found.append({"text": predicate, "arguments": []})
        for argument in arguments.split():
            (case, name), kind = argument.partition(":")[0].split("="), argument.partition(":")[2] or "inter"
            target = {"referent": name, "kind": "exophora"} if name.isascii() else {"text": name, "kind": kind}
            found[-1]["arguments"].append({"case": case, "score": 0.9} | target)
    return {"text": text, "predicates": found, **others}


CASES = [
    ("犯人の凶器が見つかった。（犯人が）ハンマーを使用した模様。", {"使用した": "ga=犯人 o=ハンマー:overt"}),
    ("本を買った。しかし、（私が）（本を）すぐに読んだ。", {"読んだ": "ga=author o=本"}),
    ("姉が来た。兄が（姉に）赤い花を渡した。", {"渡した": "ga=兄:overt ni=姉 o=花:overt"}),
    ("姉が来た。今日は（姉が）駅で待つ。", {"待つ": "ga=姉"}),
    ("雨が降ったので（あなたが）傘を持ってください。", {"持ってください": "ga=reader o=傘:overt"}),
    (
        "兄が来た。姉が（兄が）昨日買った本を読んだ。",
        {"買った": "ga=兄 o=本:overt", "読んだ": "ga=姉:overt o=本:overt"},
    ),
    ("（あなたが）「（私が）明日行く」と言った。", {"行く": "ga=author", "言った": "ga=reader"}),
    ("（私が）環境について調べた。", {"調べた": "ga=author"}),
    ("姉と兄が来た。（姉と兄が）座った。", {"座った": "ga=兄 ga=姉"}),
    ("財布がない。（財布が）盗まれた。", {"盗まれた": "ga=財布 ni=someone"}),
    ("庭がある。😀（庭が）とても静かだ。", {"静かだ": "ga=庭"}),
    ("姉が来た。（姉が）3,000円を払った。", {"払った": "ga=姉 o=円:overt"}),
    ("姉が来た。（姉が）りんご、みかんおよび桃を買った。", {"買った": "ga=姉 o=桃:overt"}),
    ("1. （あなたが）資料を読む。", {"読む": "ga=reader o=資料:overt"}),
    ("新しくて大きい家を見た。", {"新しくて": "ga=家:intra"}),
    ("姉は駅に着いて、切符を買った。", {"買った": "ga=姉:intra"}),
    ("図書館がある。開館は九時だ。学生です。", {"開館": "ga=図書館", "学生です": "ga=author"}),
]


def without_insertions(restored):
    return "".join(piece.rpartition("）")[2] for piece in restored.split("（"))


def test_arguments_go_where_a_writer_would_put_them(run, jsonl):
    rows = run("restore", jsonl(result(without_insertions(text), links) for text, links in CASES)).rows
    assert [row["restored"] for row in rows] == [text for text, _ in CASES]


def test_a_topic_that_names_the_author_supplies_them(run, jsonl):
    cluster = {"mentions": [{"text": "私"}], "referent": "author"}
    (row,) = run(
        "restore", jsonl([result("私は駅に着いて、待った。", {"待った": "ga=author"}, clusters=[cluster])])
    ).rows
    assert row["insertions"] == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--brackets", "none", "--author", "僕"], "僕が本を読まれた。"),
        (["--brackets", "[]", "--cases", "o"], "[本を]読まれた。"),
        (["--author", ""], "（本を）読まれた。"),
        (["--threshold", 0.95], "読まれた。"),
        (["--base-cases"], "（本が）（私に）読まれた。"),
    ],
)
def test_options(run, jsonl, options, expected):
    (row,) = run("restore", jsonl([result("本だ。読まれた。", {"読まれた": "ga=author o=本"})]), *options).rows
    assert row["restored"] == "本だ。" + expected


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
            text = text[: insertion["start"]] + text[insertion["end"] :]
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
    assert (saved["restored"], raw["restored"][:4]) == ("本だ。（本を）読んだ。", "（私が）")
    assert "Not a result" in bad["error"]
    assert "two characters" in run("restore", "--text", "雨", "--brackets", "x").err

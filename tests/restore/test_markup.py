import random
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from zarengine.restore.writing import restore_rows
from zarengine.schema.checking import located
from zarengine.schema.restore_options import RestoreOptions
from zarengine.text.markup import read_prose
from zarengine.text.markup.prose import visible

MARKDOWN = """\
---
title: "使い方"
description: 関数を読みます。
---
## 設定を読みます

- **本**を読みます。
- [こちら](https://example.com/読みます)を読みます。

| 手順を読みます | 内容 |
| --- | --- |
| 1 | `a.b`を読みます |

```python
# 設定を読みます
```
![読みます](a.png) <span title="読みます">A&amp;Bも読みます</span>
"""
HTML = """\
<!DOCTYPE html><title>題 &amp; 読みます</title><![odd]><script>alert("読みます。");</script>
<h2>本を読みます</h2><p>本を<b>読み</b>ます。</p><img alt="読みます" src="a.png"><!-- 読みます -->
<p><ruby>本<rp>(<rt>ほん<rp>)</ruby>を読みます。<br><code>読みます</code></p><pre>読みます</pre><a href="読みます"""
AOZORA = "健《けん》は漁師である。［＃「読みます」に傍点］｜新聞紙《しんぶんし》を読《よ》みます。\n底本：読みます"


def restored(text, markup=None, **options):
    """Restore a text in which every 読みます lacks "I", and every 彼 is a name that markup must escape."""
    prose = read_prose(text, markup).text
    argument = {"case": "ga", "referent": "author", "score": 1.0}
    verbs = re.finditer("読\u200b*み\u200b*ます", prose)
    predicates = [{"start": verb.start(), "end": verb.end(), "arguments": [argument]} for verb in verbs]
    mentions = [{"start": word.start(), "end": word.end()} for word in re.finditer("森川|彼", prose)]
    row = {"text": text, "language": "ja", "markup": markup, "predicates": predicates}
    row["clusters"] = [{"mentions": mentions, "name": "<i>*A&B*森川"}]
    return restore_rows([row | located(row)], RestoreOptions(**options))[0]


@pytest.mark.parametrize(
    ("text", "title", "prose", "places"),
    [
        (
            MARKDOWN,
            "使い方",
            "設定を読みます 本を読みます。 こちらを読みます。 手順を読みます 内容 1 a.bを読みます A&Bも読みます",
            ["**本**", "[こちら]", "`a.b`", "A&amp;"],
        ),
        (HTML, "題 & 読みます", "題 & 読みます 本を読みます 本を読みます。 本を読みます。", ["本を<b>", "<ruby>"]),
        (AOZORA, None, "健は漁師である。新聞紙を読みます。", ["｜新聞紙"]),
    ],
    ids=["markdown", "html", "aozora"],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_only_prose_is_read_and_written_into(text, title, prose, places, saved):
    found = read_prose(saved(text))
    assert (len(found.text), found.title, visible(found.text).strip("\ufeff ")) == (len(saved(text)), title, prose)
    offsets = [insertion["offset"] for insertion in restored(saved(text)).insertions]
    assert offsets == [saved(text).index(place) for place in places]


@pytest.mark.parametrize(
    "text", ["映画《タイタニック》を見た。", "a < b かつ c > d。#1 は 2*3*4。", "- 読みます\n- 書きます"]
)
def test_plain_text_is_all_prose(text):
    assert read_prose(text).text == text


def test_a_record_says_what_its_markup_is():
    assert visible(read_prose("*本*", "markdown").text) == "本"
    assert read_prose("<p>本</p>", "plain").text == "<p>本</p>"


def test_nothing_is_written_into_a_url():
    text = "森川が来た。https://example.com/彼/a を見る。"
    assert restored(text).text == text


def markdown_tree(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    tokens = [token for block in blocks for token in [block, *(block.children or ())] if token.type != "text"]
    return [(token.type, token.attrs, token.content * (token.type not in ("inline", "html_block"))) for token in tokens]


def html_tree(text):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, attributes))
    parser.handle_endtag = parser.handle_comment = found.append
    parser.handle_data = lambda data: found.append(data) if parser.cdata_elem else None
    parser.feed(text)
    return found


WORDS = ["森川が来た。", "彼は", "彼", "本を読みます。", "読みます", "「", "」", "、", " ", "\n", "\n\n", "&amp;", "&"]
MARKS = {
    "markdown": ["*", "**", "_", "`", "[", "](a)", "]", "\n# ", "\n- ", "\n> ", "\n```\n", "\\", "<b>", "</b>", "!"],
    "html": ["<p>", "</p>", "<b>", "</b>", '<a title="', '">', "<script>", "</script>", "<!--", "-->", "<code>", "<"],
}


@pytest.mark.parametrize(("markup", "tree"), [("markdown", markdown_tree), ("html", html_tree)])
def test_restoring_can_be_undone_and_keeps_the_tree(markup, tree):
    chance = random.Random(0)
    count = 0
    for _ in range(300):
        text = "森川だ。" + "".join(chance.choices(WORDS * 2 + MARKS[markup], k=chance.randint(1, 20)))
        found = restored(text, markup, brackets=chance.choice(["（）", "[]", "<>", ""]), replace=chance.random() < 0.3)
        assert tree(found.text) == tree(text), text
        undone = found.text
        for insertion in reversed(found.insertions):
            undone = undone[: insertion["start"]] + (insertion["replaced"] or "") + undone[insertion["end"] :]
        assert undone == text
        count += len(found.insertions)
    assert count > 200


def test_files_are_resolved_as_their_prose_with_offsets_into_the_source(run, tmp_path):
    texts = {"a.txt": "姉は駅で切符を買った。改札で落とした。"}
    texts["b.md"] = "姉は駅で*切符*を買った。改札で[落とした](a)。\n\n    本を読んだ。\n"
    texts["c.html"] = "<div>姉は駅で<i>切符</i>を買った。改札で落とした。<style>本を読んだ。"
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    plain, *marked = run("resolve", *(tmp_path / name for name in texts)).rows
    for row, text in zip(marked, list(texts.values())[1:], strict=True):
        assert (row["text"], len(row["sentences"])) == (text, 2)
        for own, expected in zip(row["predicates"], plain["predicates"], strict=True):
            assert text[own["start"] : own["end"]] == expected["text"]
            assert [a["text"] for a in own["arguments"]] == [a["text"] for a in expected["arguments"]]
    assert [row["markup"] for row in marked] == ["markdown", "html"]

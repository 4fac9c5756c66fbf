import pytest

from zarengine.corpus.chain_files import read_chains
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.schema.errors import ZarError
from zarengine.schema.speech import NO, UNKNOWN, YES

CONLLU = """# newdoc id = d
# speaker = A
1-2 Ann's _ _ _ _ _ _ _ _
1 Ann _ X _ _ 3 nmod _ Entity=(e2-thing(e1-person|Accent=Yes
2 's _ X _ _ 1 case _ Entity=e1)
3 dog _ X _ _ 0 root _ Entity=e2)|SpaceAfter=No
3.1 _ _ _ _ _ _ _ _ Entity=(e1-person)
4 . _ X _ _ 3 punct _ _

1 It _ X _ _ 0 root _ Entity=(e2-thing)
"""
CONLL2012 = """#begin document (d); part 000
d 0 0 Ann X * - - - A H* (2|(1
d 0 1 's X * - - - A - 1)
d 0 2 dog X * - - - A - 2)
d 0 3 . X * - - - A - -

d 0 0 It X * - - - - - (2)
#end document
"""


def tabbed(text):
    return "\n".join(line if line.startswith("#") else line.replace(" ", "\t") for line in text.split("\n"))


@pytest.mark.parametrize(
    ("name", "content", "column"), [("a.conllu", tabbed(CONLLU), "Accent"), ("a.conll", CONLL2012, "11")]
)
def test_both_formats_give_one_document(tmp_path, name, content, column):
    (tmp_path / name).write_text(content)
    (document,) = read_chains([str(tmp_path)], ProsodyColumns(column))
    assert [word["accent"] for word in document.record()["words"]] == [True, False, False, False, False]
    assert document.with_tokens(accent=UNKNOWN).record()["turns"] == [
        {"speaker": "A", "text": "Ann's dog."},
        {"speaker": None, "text": "It"},
    ]
    assert document.chains(document.speech()) == [{(0, 9), (11, 13)}, {(0, 5)}]
    assert [token.accent for token in document.tokens] == [YES, NO, NO, NO, NO]
    assert (bare := document.stripped()).speech().text == "ann's dog\nit"
    assert bare.chains(bare.speech())[0] == {(0, 9), (10, 12)}


def test_an_unclosed_mention_is_named(tmp_path):
    (tmp_path / "a.conllu").write_text(tabbed(CONLLU.replace("e1)", "")))
    with pytest.raises(ZarError, match="mention e1 is never closed"):
        read_chains([str(tmp_path)])


def test_exported_chains_read_back(run, jsonl, tmp_path):
    turns = [
        {"speaker": "A", "text": "I saw Ann's brother and his dog. They didn't see me."},
        {"speaker": "B", "text": "Did he tell her?"},
    ]
    source = jsonl([{"id": "a b", "turns": turns}, {"id": "c", "text": "Tom ran.\tHe  fell."}])
    rows = run("resolve", source).rows
    assert run("resolve", source, "-o", tmp_path / "out.conllu").status == 0
    for row, document in zip(rows, read_chains([str(tmp_path / "out.conllu")]), strict=True):
        speech = document.speech()
        found = sorted(sorted(speech.text[start:end] for start, end in chain) for chain in document.chains(speech))
        assert found == sorted(sorted(m["text"] for m in c["mentions"]) for c in row["clusters"]) != []
        assert (document.id, speech.speakers[-1]) == (row["id"], row["sentences"][-1]["speaker"])

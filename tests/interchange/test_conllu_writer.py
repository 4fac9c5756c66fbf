import pytest
from udapi import Document

from zarengine.coreference.head_rules import guess_head
from zarengine.corpus.chain_files import read_chains

GIVEN = """# newdoc id = d
# global.Entity = GRP-etype
# sent_id = s1
# note = kept
1-2 Mary's _ _ _ _ _ _ _ _
1 Mary Mary PROPN NNP Number=Sing 3 nmod 3:nmod Entity=(1-thing(2-person)
2 's 's PART POS _ 1 case 1:case _
3 brother brother NOUN NN _ 4 nsubj 4:nsubj Entity=1)|Note=x
4 left leave VERB VBD _ 0 root 0:root SpaceAfter=No
4.1 gone go VERB VBN _ _ _ 4:conj Entity=(3-event)
5 . . PUNCT . _ 4 punct 4:punct _

# sent_id = s2
1 He he PRON PRP _ 2 nsubj 2:nsubj Entity=(1-thing)
2 missed miss VERB VBD _ 0 root 0:root Bridge=1<2
3 the the DET DT _ 4 det 4:det _
4 well-known well-known NOUN NN _ 2 obj 2:obj _

"""


def tabbed(text):
    return "\n".join(line if line.startswith("#") else line.replace(" ", "\t") for line in text.split("\n"))


def read(path):
    return Document(str(path), empty_parent="ignore")


def entities(document):
    """Return each entity's mentions, with a star after each head."""
    return [
        [" ".join(word.form + "*" * (word is mention.head) for word in mention.words) for mention in entity.mentions]
        for entity in document.coref_entities
    ]


def test_japanese_has_words_heads_empty_nodes_and_bridges(write, result, caplog):
    document = read(write([result], "conllu"))
    first, second, _ = document.trees
    assert [word.form for word in first.descendants][-5:] == ["本", "を", "借り", "た", "。"]
    assert (first.newdoc, first.sent_id, second.text) == ("話/1", "話_1-1", "すぐ読み、彼に 返した。")
    assert (second.descendants[1].lemma, second.descendants[1].upos) == ("読む", "VERB")
    zeros = [
        (dep["parent"].form, dep["deprel"], node.misc["Referent"]) for node in second.empty_nodes for dep in node.deps
    ]
    assert zeros == [("読み", "nsubj", "author"), ("読み", "obj", ""), ("返し", "nsubj", "author")]
    assert entities(document) == [["田中 さん*", "彼*"], ["本*", "_*"], ["_*", "_*"], ["表紙*"]]
    book, cover = document.coref_entities[1], document.coref_entities[3]
    assert cover.mentions[0].bridging.targets == [book]
    assert caplog.records == []


def test_english_has_heads_and_split_antecedents(write):
    clusters = [
        {"mentions": [{"text": "Ann Lee"}, {"text": "her"}]},
        {"mentions": [{"text": "her old friend from Rome"}, {"text": "He"}]},
        {"mentions": [{"text": "they"}], "parts": [{"text": "Ann Lee"}, {"text": "He"}]},
    ]
    text = "Ann Lee met her old friend from Rome. He didn't stay, so they parted."
    document = read(write([{"text": text, "language": "en", "clusters": clusters}], "conllu"))
    assert entities(document) == [["Ann* Lee", "her*"], ["her old friend* from Rome", "He*"], ["they*"]]
    assert document.coref_entities[2].split_ante == document.coref_entities[:2]


@pytest.mark.parametrize(
    ("mention", "head"),
    [("Mr. Tom Hart", "Tom"), ("New York", "York"), ("the man who left", "man"), ("a well - to - do aunt 's", "aunt")],
)
def test_heads_by_rule(mention, head):
    assert mention.split()[guess_head(mention.split())] == head


def test_given_conllu_keeps_all_but_its_coreference(run, jsonl, tmp_path):
    (tmp_path / "in.conllu").write_text(tabbed(GIVEN) + "# newdoc id = broken\n1\tx\n\n" + tabbed(GIVEN))
    other = jsonl([{"text": "Tom ran."}], "a.jsonl")
    assert run("resolve", other, tmp_path / "in.conllu", "-o", tmp_path / "out.conllu", "--threshold", 0.01).status == 1
    (tmp_path / "whole.conllu").write_text(tabbed(GIVEN) * 2)

    def without_coreference(trees):
        nodes = [node for tree in trees for node in tree.descendants_and_empty]
        columns = [
            node.get_attrs(["ord", "form", "lemma", "upos", "xpos", "feats", "deprel", "raw_deps"]) for node in nodes
        ]
        notes = [{key: value for key, value in node.misc.items() if key not in ("Entity", "Bridge")} for node in nodes]
        return [(tree.newdoc, tree.sent_id, tree.comment, tree.compute_text()) for tree in trees], columns, notes

    written = read(tmp_path / "out.conllu")
    assert without_coreference(list(written.trees)[1:]) == without_coreference(
        list(read(tmp_path / "whole.conllu").trees)
    )
    assert any("He*" in mentions for mentions in entities(written))
    assert "event" not in (tmp_path / "out.conllu").read_text()


def test_any_text_gives_a_file_that_udapi_reads(run, hard_texts, tmp_path, caplog):
    rows = [row for row in run("resolve", hard_texts).rows if row["sentences"]]
    run("resolve", hard_texts, "-o", tmp_path / "out.conllu")
    document = read(tmp_path / "out.conllu")
    omitted = [a for row in rows for p in row["predicates"] for a in p["arguments"] if a["kind"] != "overt"]
    assert sum(len(node.coref_mentions) > 0 for tree in document.trees for node in tree.empty_nodes) == len(omitted)
    assert sum(bool(tree.newdoc) for tree in document.trees) == len(rows)
    assert len({tree.sent_id for tree in document.trees}) == len(document.bundles)
    assert all(tree.text == tree.compute_text() for tree in document.trees)
    assert len(read_chains([str(tmp_path / "out.conllu")])) == len(rows)
    assert caplog.records == []

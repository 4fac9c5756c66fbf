from rhoknp import Document
from rhoknp.utils.reader import chunk_by_document


def read(path):
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from map(Document.from_knp, chunk_by_document(file))


def test_rhoknp_reads_phrases_arguments_and_entities(write, result, caplog):
    document, again = read(write([result, result], "knp"))
    assert (document.text, document.doc_id, again.doc_id) == (result["text"], "__1", "__1_2")
    first, second, third = again.sentences
    assert [phrase.text for phrase in first.phrases] == ["田中さんは", "市立図書館で", "本を", "借りた。"]
    assert [phrase.parent_index for phrase in first.phrases] == [3, 2, 3, -1]
    verb = first.base_phrases[-1].head
    assert (verb.text, verb.reading, verb.lemma, verb.pos) == ("借り", "かり", "借りる", "動詞")
    found = [
        (pas.predicate.text, case, str(argument), argument.type.value)
        for pas in again.pas_list
        for case, arguments in pas.get_all_arguments(relax=False).items()
        for argument in arguments
    ]
    assert found == [
        ("借りた。", "ガ", "田中さんは", "N"),
        ("借りた。", "ヲ", "本を", "C"),
        ("読み、", "ガ", "著者", "E"),
        ("読み、", "ヲ", "本を", "O"),
        (" 返した。", "ガ", "著者", "E"),
        (" 返した。", "ニ", "彼に", "C"),
        ("表紙は", "ノ", "本を", "O"),
    ]
    assert second.base_phrases[2].get_coreferents() == [first.base_phrases[0]]
    assert "ID:話/1" in third.comment
    assert caplog.records == []


def test_the_command_writes_any_text_and_its_file_scores_as_its_own_results(run, hard_texts, stories, jsonl, tmp_path):
    rows = [row for row in run("resolve", hard_texts).rows if row["sentences"]]
    run("resolve", hard_texts, "-o", tmp_path / "hard.knp")
    for row, document in zip(rows, read(tmp_path / "hard.knp"), strict=True):
        assert list(filter(str.isalnum, document.text)) == list(filter(str.isalnum, row["text"]))
    lines = jsonl({"text": story.replace("\n", "").replace("。", "。\n").strip()} for story in stories)
    assert run("resolve", lines, "-o", tmp_path / "stories.knp").status == 0
    report = run("evaluate", tmp_path / "stories.knp", "--json").rows[0]
    assert report["all_arguments"]["f1"] == 100

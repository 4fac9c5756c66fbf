import pytest

from zarengine.japanese.corpora import read_labelled
from zarengine.schema.errors import ZarError
from zarengine.schema.relations import referent_target


def test_text_phrases_and_answers(gold_file):
    document = read_labelled([str(gold_file)])[0]
    assert (document.id, document.text) == ("d0", "姉が本を買った。\n駅で落とした。\n本の色を見た。")
    heads = [document.text[phrase.start : phrase.head_end] for phrase in document.phrases]
    assert heads == ["姉", "本", "買った", "駅", "落とした", "本", "色", "見た"]
    assert document.phrases[4].answers == {"ga": ([0], [0]), "o": ([1], [1])}
    assert document.phrases[6].answers["bridging"] == ([5], [5, 1])
    assert document.phrases[7].answers["ga"].labelled == [referent_target("author")]


def test_a_folder_of_files_as_windows_saves_them_and_the_cache_give_the_same(gold_file, tmp_path):
    for number, block in enumerate(gold_file.read_text("utf-8").split("\n\n")):
        (tmp_path / f"{number:02}.knp").write_text(block.replace("\n", " \n") + "\n", "utf-8-sig", newline="\r\n")
    expected = read_labelled([str(gold_file)])
    assert read_labelled([str(tmp_path)]) == expected
    assert [read_labelled([str(gold_file)], cached=True) for _ in range(2)] == [expected, expected]


@pytest.mark.parametrize("content", ['{"text": "本"}\n', "", "本を買った。\n"])
def test_another_format_is_refused(tmp_path, content):
    (tmp_path / "a.knp").write_text(content, "utf-8")
    with pytest.raises(ZarError, match="Give a KNP or NAIST file"):
        read_labelled([str(tmp_path / "a.knp")])

import pytest
from transformers import AutoTokenizer

from zarengine.models.tokenizer import load_splitter, suits_japanese, trim
from zarengine.text.analysis import analyse


def pieces_by_word(splitter, text):
    found = splitter(analyse([text]))
    pieces = [splitter.tokenizer.id_to_token(index) for index in found.ids]
    return ["".join(pieces[first : last + 1]) for first, last in zip(found.first, found.last, strict=True)]


def test_a_subword_may_cover_several_words(encoders):
    splitter = load_splitter(str(encoders("xlm-roberta")))
    assert pieces_by_word(splitter, "姉が切符を買った。") == [
        "▁姉",
        "が",
        "切符",
        "を買った",
        "を買った",
        "を買った",
        "。",
    ]


def test_a_word_by_word_vocabulary_gives_the_ids_of_its_own_tokenizer(encoders, stories):
    folder = str(encoders("bert"))
    splitter, original = load_splitter(folder), AutoTokenizer.from_pretrained(folder)
    assert type(original).__name__ == "BertJapaneseTokenizer"
    for text in stories:
        assert splitter(analyse([text])).ids.tolist() == original.encode(text, add_special_tokens=False)
    assert pieces_by_word(splitter, "荷物を買った") == ["荷##物", "を", "買っ", "た"]


@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_trimming_drops_foreign_pieces_and_keeps_the_split(encoders, family):
    whole = load_splitter(str(encoders(family)))
    trimmed, kept = trim(whole, [], suits_japanese)
    analysis = analyse(["姉が切符を買った。"])
    assert trimmed.tokenizer.token_to_id("english") is None
    assert kept[trimmed(analysis).ids].tolist() == whole(analysis).ids.tolist()


def test_special_tokens_in_text_are_text(resolver, awkward):
    splitter = resolver._stage.folder.splitter
    ids, vocabulary = splitter(analyse([awkward["special-token-text"]])).ids, splitter.vocabulary
    assert not {vocabulary.mask, vocabulary.separator, vocabulary.start} & set(ids.tolist())

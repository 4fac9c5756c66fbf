"""Training and scoring on labels that are partial, corrected, swapped or a teacher's."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import zarengine
from zarengine.coreference.chain_corpora import read_corpora
from zarengine.coreference.chain_task import CoreferenceTask
from zarengine.coreference.lexicon import open_lexicon
from zarengine.coreference.swapping import with_other_people
from zarengine.corpus.formats.conll import ProsodyColumns
from zarengine.schema.chains import Coverage
from zarengine.schema.errors import ZarError
from zarengine.train.loading import load_recipe

TEXT = "Anna met Maria in the park. She smiled."
GAP = "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref\tURL\n"
GAP += f"one\t{TEXT}\tShe\t28\tAnna\t0\tFALSE\tMaria\t9\tTRUE\t-\n"


def corrected(text, *chains, **fields):
    clusters = [{"mentions": [{"text": mention} for mention in chain]} for chain in chains]
    return {"id": text, "language": "en", "text": text, "clusters": clusters, **fields}


def checked(*texts):
    return [{"text": text, "relation": "coreference"} for text in texts]


def read(path, **options):
    return read_corpora([str(path)], ProsodyColumns(), **options)


def words(document):
    return " ".join(token.text for token in document.tokens)


@pytest.fixture
def conll(tmp_path):
    """Two people and their pronouns. The park is not marked."""
    marks = ["(e1)", "", "(e2)", "", "", "", "", "(e2)", "", ""]
    rows = zip(TEXT.replace(".", " .").split(), marks, strict=True)
    lines = [f"{at}\t{word}" + "\t_" * 7 + f"\tEntity={mark}" for at, (word, mark) in enumerate(rows, 1)]
    (tmp_path / "people.conllu").write_text("\n".join(lines) + "\n")
    return tmp_path / "people.conllu"


def test_what_a_partial_corpus_leaves_unmarked_costs_nothing(conll, tmp_path):
    (tmp_path / "gap.tsv").write_text(GAP)
    changes = [f"data.train={conll}", f"data.dev={conll}", "encoder.layers=1", "coreference.stripped=0"]
    task = CoreferenceTask(load_recipe("en-finetune", changes))
    task.module.eval()

    def pull_on_heads(document):
        """Return for each word the loss's gradient by its log odds of being a head."""
        task.documents, seen = [document], []
        hook = task.model.is_head.register_forward_hook(lambda _, __, odds: seen.append(odds))
        batch = task.batch(0, np.array([0]), np.random.default_rng(0))
        loss = task.module(**{name: torch.as_tensor(array) for name, array in batch.items()})
        hook.remove()
        return torch.autograd.grad(loss, seen)[0].ravel().numpy()

    (whole,), (partial,), (gap,) = read(conll), read(conll, is_partial=True), read(tmp_path / "gap.tsv")
    assert (gap.coverage, gap.asked) == (Coverage.SOME_MENTIONS, {(7, 7)})
    assert (pull_on_heads(whole)[[1, 3, 4, 5]] > 0).all()
    for document in (partial, gap, replace(partial, coverage=Coverage.ALL_LINKS)):
        assert np.flatnonzero(pull_on_heads(document)).tolist() == [0, 2, 7]


def test_a_partial_corpus_survives_a_faulty_document(conll, capsys):
    conll.write_text(conll.read_text() + "\n# newdoc id = faulty\n" + conll.read_text().replace("(e1)", "e1)"))
    assert len(read(conll, is_partial=True)) == 1
    assert "e1 closes but was not opened" in capsys.readouterr().err
    with pytest.raises(ZarError, match="closes but was not opened"):
        read(conll)


def test_a_checked_correction_is_learnt_and_scored(run, jsonl, tmp_path):
    assert [m.text for m in zarengine.load("en")(TEXT).clusters[0].mentions] == ["Anna", "She"]
    gold = jsonl([corrected(TEXT, ["Maria", "She"], checked=checked("She"))])
    changes = [f"data.train={gold}", f"data.dev={gold}", f"output={tmp_path / 'own'}", "validate_every=99"]
    changes += ["encoder.layers=1", "optimiser.epochs=12", "optimiser.head_rate=1e-3", "optimiser.precision=fp32"]
    result = run("train", "en-finetune", *changes)
    assert (result.status, "CoNLL score: 0.0 before, 100.0 after" in result.err) == (0, True)
    (report,) = run("evaluate", gold, "--model", tmp_path / "own", "--against", "en", "--json").rows
    assert (report["conll"]["f1"], report["conll"]["against"]) == (100, 0)
    assert "checked links only" in report["protocol"]


def test_corrected_results_are_scored_on_their_own_text(run, jsonl):
    text = "I met Tom. He smiled. I left."
    (row,) = run("resolve", "--text", text).rows
    wrong = corrected("Anna came. It rained.", ["Anna", "It"], checked=[])
    (report,) = run("evaluate", jsonl([row, wrong]), "--json").rows
    assert (report["documents"], report["conll"]["f1"]) == (1, 100)
    assert "row 1 of" in run("evaluate", jsonl([corrected(text, ["Tom", "She"])], "bad.jsonl")).err


def test_a_swap_changes_names_nouns_and_pronouns_together(jsonl):
    text = "Thaddeus Lee gave Mrs. Patel his book. He thanked her, and her son saw him."
    (document,) = read(jsonl([corrected(text, ["Thaddeus Lee", "He"], ["Mrs. Patel"])]))
    lexicon = open_lexicon("en")
    swapped, renamed = (with_other_people(document, lexicon, swaps, np.random.default_rng(0)) for swaps in (1, 0))
    name, rest = words(swapped).split(" ", 1)
    assert rest == "Lee gave Mr . Patel her book . She thanked him , and his daughter saw her ."
    assert lexicon.names[name.lower()] == lexicon.pronouns["she"]
    name, rest = words(renamed).split(" ", 1)
    assert (lexicon.names[name.lower()], rest) == (lexicon.pronouns["he"], words(document).split(" ", 1)[1])
    assert swapped.mentions == document.mentions
    (document,) = read(jsonl([corrected("Kathleen left. Will she call?", ["she"])]))
    name, rest = words(with_other_people(document, lexicon, True, np.random.default_rng(0))).split(" ", 1)
    assert (lexicon.names[name.lower()], rest) == (lexicon.pronouns["he"], "left . Will he call ?")


def test_the_recipe_en_learns_from_a_teachers_chains_for_text_that_dev_does_not_have(
    run, jsonl, conll, encoders, tmp_path
):
    seen = "The long sentence that the dev corpus has is one that the raw text has too."
    talk = {"turns": [{"speaker": "A", "text": "Tom lost his keys."}, {"speaker": "B", "text": "I found them."}]}
    raw = jsonl([talk, {"text": f"Hello . {seen.upper()}"}], "raw/talks.jsonl")
    dev = jsonl([corrected(f"Tom came. He sat. {seen}", ["Tom", "He"])], "dev.jsonl")
    (tmp_path / "gap.tsv").write_text(GAP)
    changes = [f"data.root={tmp_path}", 'data.train=["people.conllu", "gap.tsv"]', f"data.dev={dev}"]
    changes += ["coreference.partial=people.conllu", "distil.teacher=en", "distil.held_out=[]", "optimiser.epochs=2"]
    changes += [f"encoder.name={encoders('bert')}", "encoder.layers=1", "head.width=32", f"output={tmp_path / 'out'}"]
    result = run("train", "en", *changes)
    assert result.status == 0, result.err
    (taught,) = (tmp_path / "out.training").glob("taught-*/*.jsonl")
    (row,) = map(json.loads, taught.read_text().splitlines())
    chains = [[row["text"][m["start"] : m["end"]] for m in cluster["mentions"]] for cluster in row["clusters"]]
    assert chains == [["Tom", "his"], ["his keys", "them"], ["I"]]
    assert [sentence["speaker"] for sentence in row["sentences"]] == ["A", "B"]
    assert raw.parent.name in (tmp_path / "out" / "README.md").read_text()

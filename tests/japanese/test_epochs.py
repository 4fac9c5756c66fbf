import numpy as np

from zarengine.japanese.features import featuriser_of
from zarengine.japanese.training.joining import choose_runs, with_depths
from zarengine.models.folder import open_model
from zarengine.schema.gold import GoldDocument
from zarengine.train.recipe import Optimiser
from zarengine.train.schedule import plan_epoch


def test_runs_hold_each_document_once_and_never_mix_labelled_with_raw():
    documents = [GoldDocument(str(at), "雨。", [], relations=["ga"] * (at % 2)) for at in range(1000)]
    runs = choose_runs(documents, 0.4, [0, 0])
    assert sorted(int(document.id) for run in runs for document in run) == list(range(1000))
    assert all(len({len(document.relations) for document in run}) == 1 for run in runs)
    assert 350 < sum(len(run) for run in runs if len(run) > 1) < 450
    assert runs != choose_runs(documents, 0.4, [0, 1])


def test_depths_start_again_with_each_joined_document():
    parts = [GoldDocument("", text, []) for text in ("ｶﾞｽ\n雨\n雪\n風\n空", "本\n紙", "海")]
    features = featuriser_of(open_model("ja"))([(parts[0] + parts[1]).text, parts[2].text])
    assert with_depths(features, parts).word_rows[:, -1].tolist() == [1, 2, 3, 4, 4, 1, 2, 1]


def test_updates_are_cut_by_instances_or_by_tokens():
    lengths = np.random.default_rng(0).integers(5, 250, 3000)
    by_count, by_tokens = (plan_epoch(lengths, Optimiser(batch=12, batch_tokens=n), 0, 0) for n in (None, 1000))
    for plan in (by_count, by_tokens):
        assert sorted(np.concatenate(plan)) == list(range(3000))
    assert set(map(len, by_count)) == {12}
    sizes = [lengths[update].sum() for update in by_tokens]
    assert 900 < np.mean(sizes) < max(sizes) < 1250

import numpy as np
import pytest

from zarengine.japanese.corpora import read_labelled
from zarengine.kernels.resampling import interval, paired_test


def system(chance, seed):
    return np.stack([np.random.default_rng(seed).binomial(10, chance, 200), *np.full((2, 200), 10)], 1)


def test_the_interval_is_the_binomial_one():
    low, high = interval(system(0.5, 0))
    assert high - low == pytest.approx(2 * 196 * (0.25 / 2000) ** 0.5, rel=0.15)


def test_a_real_difference_is_significant_and_chance_is_not():
    assert paired_test(system(0.6, 0), system(0.5, 1))[1] < 0.001
    assert paired_test(system(0.5, 0), system(0.5, 1))[1] > 0.05
    assert paired_test(system(0.5, 0), system(0.5, 0)) == (0, 1)


def test_the_command_averages_seeds_and_compares_systems(run, gold_file, jsonl, tmp_path):
    source = jsonl({"id": document.id, "text": document.text} for document in read_labelled([str(gold_file)]))
    run("resolve", source, "-o", usual := tmp_path / "usual.jsonl")
    run("resolve", source, "-o", silent := tmp_path / "silent.jsonl", "--threshold", 1)
    f1 = run("evaluate", gold_file, "--json").rows[0]["zero"]["f1"]
    zero = run("evaluate", gold_file, "--predicted", usual, "--predicted", silent, "--json").rows[0]["zero"]
    assert (zero["f1"], zero["sd"]) == pytest.approx((f1 / 2, f1 / 2**0.5), abs=0.01)
    zero = run("evaluate", gold_file, "--against", silent, "--json").rows[0]["zero"]
    assert (zero["difference"], zero["p"] < 0.001) == (f1, True)

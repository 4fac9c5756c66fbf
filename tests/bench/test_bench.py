def test_every_figure_has_its_baseline_and_ratio(run, jsonl, stories):
    corpus = jsonl({"text": text} for text in stories)
    (report,) = run("bench", "resolve", "scorer", "device", "--corpus", corpus, "--seconds", 0, "--json").rows
    compared = [figure for figure in report["figures"] if figure["baseline"]]
    assert (report["documents"], len(compared)) == (len(stories), 6)
    assert all(figure["ratio"] == figure["ours"] / figure["theirs"] > 0 for figure in compared)
    assert report["dev_f1"]["zero"] > 0


def test_the_table_and_an_unknown_suite(run, gold_file):
    assert "resolve_table" in run("bench", "interfaces", "--corpus", gold_file).out
    assert "no suite fast" in run("bench", "fast").err

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import datasets
import duckdb
import pyarrow.parquet as pq
import pytest

import zarengine
from zarengine.resolve import resolving as stage


def snapshot(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("part-*")}


def test_a_folder_reads_as_the_table_that_one_file_would_be(run, corpus, tmp_path):
    out = tmp_path / "out"
    assert run("resolve", corpus, "-o", out).status == 0
    run("resolve", corpus, "-o", tmp_path / "one.parquet")
    assert len(snapshot(out)) > 2
    assert pq.read_table(out) == pq.read_table(tmp_path / "one.parquet")
    assert all(path.name.startswith(("part-", "_")) for path in out.iterdir())
    manifest = json.loads((out / "_manifest.json").read_text())
    assert (manifest["complete"], manifest["records"], len(manifest["inputs"])) == (True, 10, 5)


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_a_rerun_does_only_what_is_missing_or_added(run, corpus, jsonl, tmp_path, format):
    command = ("resolve", corpus, "-o", out := tmp_path / "out", "--format", format)
    run(*command)
    before, lost = snapshot(out), out / f"part-000001.{format}"
    lost.unlink()
    jsonl([{"text": "本を読んだ。"}], "in/00-added.jsonl")
    assert run(*command, "--workers", 1).status == 0
    after = snapshot(out)
    assert {name for name in after if after[name] != before.get(name)} == {lost.name, f"part-{len(before):06}.{format}"}
    assert "0 documents" in (again := run(*command).err)
    assert "11 were done before" in again


def test_ids_do_not_change_with_how_a_rerun_names_the_input(run, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("resolve", "in", "-o", out := tmp_path / "out [1]")
    before = pq.read_table(out)
    (out / "part-000001.parquet").unlink()
    assert run("resolve", corpus, "-o", out).status == 0
    assert pq.read_table(out) == before


def test_a_change_behind_a_link_is_noticed(run, jsonl, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.jsonl").symlink_to(target := jsonl([{"text": "本"}]))
    run("resolve", tmp_path / "links", "-o", tmp_path / "out")
    target.write_text('{"text": "皿"}\n', "utf-8")
    assert "has changed" in run("resolve", tmp_path / "links", "-o", tmp_path / "out").err


def test_a_change_is_refused_and_nothing_is_deleted(run, corpus, tmp_path):
    run("resolve", corpus, "-o", out := tmp_path / "out")
    before = snapshot(out)
    refused = {"threshold": run("resolve", corpus, "-o", out, "--threshold", 0.9)}
    refused["no input now"] = run("resolve", corpus / "0.jsonl", "-o", out)
    (corpus / "1.jsonl").write_text('{"text": "本"}', "utf-8")
    refused["1.jsonl has changed"] = run("resolve", corpus, "-o", out)
    assert all(result.status == 2 and reason in result.err for reason, result in refused.items())
    assert snapshot(out) == before


def test_a_folder_that_is_not_ours_is_left_alone(run, corpus, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "thesis.txt").write_text("mine")
    assert "did not write it" in run("resolve", corpus, "-o", out).err
    assert [path.name for path in out.iterdir()] == ["thesis.txt"]


def test_a_wrong_field_name_does_not_spoil_the_folder(run, corpus, tmp_path):
    assert run("resolve", corpus, "-o", tmp_path / "out", "--text-field", "body").status == 2
    assert run("resolve", corpus, "-o", tmp_path / "out").status == 0


def test_duckdb_and_datasets_read_the_folder_as_it_is(run, corpus, tmp_path):
    run("resolve", corpus, "-o", out := tmp_path / "out")
    assert duckdb.sql(f"select count(*), sum(late) from '{out}/**/*.parquet'").fetchall() == [(10, 14)]
    loaded = datasets.Dataset.from_parquet(f"{out}/*.parquet", cache_dir=tmp_path / "cache")
    assert loaded.to_list() == pq.read_table(out).to_pylist()


def test_a_shard_that_was_cut_short_is_done_again(run, corpus, tmp_path):
    run("resolve", corpus, "-o", out := tmp_path / "out")
    whole = pq.read_table(out)
    (out / "part-000001.parquet").write_bytes(b"PAR1")
    assert run("resolve", corpus, "-o", out).status == 0
    assert pq.read_table(out) == whole


def test_two_runs_on_one_folder_leave_it_whole(run, jsonl, stories, tmp_path):
    source = jsonl(
        {"text": text, "filler": "x" * 12_000, **({"late": 1} if at > 75 else {})}
        for at, text in enumerate(stories * 20)
    )
    command = [sys.executable, "-m", "zarengine", "resolve", source, "-o", tmp_path / "out"]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    run("resolve", source, "-o", tmp_path / "one.parquet")
    assert len(snapshot(tmp_path / "out")) > 2
    assert pq.read_table(tmp_path / "out") == pq.read_table(tmp_path / "one.parquet")


def test_a_fault_that_one_record_provokes_costs_one_row_and_can_be_retried(run, corpus, tmp_path, monkeypatch):
    original = stage.make_rows

    def faulty(records, *arguments, **options):
        if any(row["id"].endswith("2.jsonl:2") and not row["error"] for row in records.to_pylist()):
            raise IndexError("a fault of ours")
        return original(records, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(stage, "make_rows", faulty)
        assert "1 Internal error" in run("resolve", corpus, "-o", tmp_path / "out").err
    (error,) = pq.read_table(tmp_path / "out")["error"].drop_null().to_pylist()
    assert (
        'in faulty\n    raise IndexError("a fault of ours")' in Path(re.search("is in (.*log)", error)[1]).read_text()
    )
    before = snapshot(tmp_path / "out")
    assert run("resolve", corpus, "-o", tmp_path / "out", "--retry-errors").status == 0
    assert sum(before[name] != time for name, time in snapshot(tmp_path / "out").items()) == 1


def test_rejections_count_again_on_a_rerun(run, jsonl, tmp_path):
    source = jsonl([{"text": "本"}, {"text": 1}])
    assert [run("resolve", source, "-o", tmp_path / "out").status for _ in range(2)] == [1, 1]


@pytest.fixture
def finished(run, corpus, tmp_path):
    assert run("resolve", corpus, "-o", tmp_path / "out").status == 0
    return tmp_path / "out"


def test_readers_refuse_a_folder_that_is_unfinished_or_has_lost_a_shard(run, finished, gold_file):
    def refusals():
        commands = [(name, finished) for name in ("flatten", "view", "restore")]
        commands += [("flatten", f"{finished}/*.parquet"), ("evaluate", gold_file, "--predicted", finished)]
        return {(result.status, result.err) for result in (run(*command) for command in commands)}

    (finished / "part-000001.parquet").unlink()
    ((status, message),) = refusals()
    assert (status, "has lost its shard part-000001" in message) == (2, True)
    manifest = finished / "_manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete": true', '"complete": false'))
    ((status, message),) = refusals()
    assert (status, "did not finish" in message) == (2, True)
    assert run("flatten", finished / "part-000000.parquet").status == 0


def test_a_damaged_plan_or_tally_gets_one_line(run, corpus, finished):
    for name in ("_plans/0.json", "_tallies/1.json"):
        whole = (finished / name).read_bytes()
        altered = re.sub(rb'("first"|"records"): ', rb"\1: 1", whole, count=1)
        for damaged in (b"", whole[:50], bytes(len(whole)), b"[]", b"{}", altered):
            (finished / name).write_bytes(damaged)
            result = run("resolve", corpus, "-o", finished)
            assert (result.status, result.err.count("\n"), f"{name} is damaged" in result.err) == (2, 1, True)
        (finished / name).write_bytes(whole)
    (finished / "_plans/0.json").unlink()
    assert "0.json is missing" in run("resolve", corpus, "-o", finished).err


def test_a_folder_can_be_finished_on_another_back_end(run, corpus, finished):
    (finished / "part-000001.parquet").unlink()
    assert run("resolve", corpus, "-o", finished, "--backend", "torch").status == 0
    assert len(pq.read_table(finished)) == 10


def test_only_old_partial_files_are_removed(run, corpus, finished):
    for name in ("old", "fresh"):
        (finished / "_partial" / name).touch()
    os.utime(finished / "_partial/old", (0, 0))
    run("resolve", corpus, "-o", finished)
    assert os.listdir(finished / "_partial") == ["fresh"]


def test_python_takes_the_options_of_the_commands(jsonl, gold_file, tmp_path):
    source = jsonl([{"text": "本を買った。本を読んだ。"}, {"text": 1}])
    assert len(zarengine.mine_corpus(source, tmp_path / "all.v1", input_format="jsonl", retry_errors=True)) == 1
    for at, exclude in enumerate((["本"], "皿、本")):
        assert len(zarengine.mine_corpus(source, tmp_path / str(at), exclude=exclude)) == 0
    with pytest.raises(zarengine.ZarError, match="not a string"):
        zarengine.mine_corpus(source, tmp_path / "strict", max_errors=0)
    assert len(list(zarengine.augment_corpus(gold_file, tmp_path / "copies", workers=1, address="none"))) == 24


def test_a_folder_of_the_first_release_is_finished_by_the_bundled_model_but_by_no_other(run, corpus, tmp_path):
    command = ("resolve", corpus, "-o", out := tmp_path / "out")
    run(*command, "--model", "ja")
    (out / "part-000001.parquet").unlink()
    plan = json.loads((out / "_plans/0.json").read_text())
    del plan["digest"]
    plan["settings"]["model"]["ja"] = "2b5422a34c0837066189696f486a190ca31b115dd913c9ae24cd9da385f52438"
    (out / "_plans/0.json").write_text(json.dumps(plan))
    other = Path(__file__).parent.parent / "released/stored/fused"
    assert "another model.ja" in run(*command, "--model", other).err
    assert run(*command, "--model", "ja").status == 0
    assert len(pq.read_table(out)) == 10

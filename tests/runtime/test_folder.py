import json

import pyarrow.parquet as pq
import pytest

from zarengine.runtime import shards


@pytest.fixture
def corpus(jsonl, stories, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_SMALLEST", 200)
    for number, text in enumerate(stories):
        jsonl([{"text": text, **({"late": number} if number > 2 else {})}] * 2, f"in/{number}.jsonl")
    return tmp_path / "in"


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


def test_rejections_count_again_on_a_rerun(run, jsonl, tmp_path):
    source = jsonl([{"text": "本"}, {"text": 1}])
    assert [run("resolve", source, "-o", tmp_path / "out").status for _ in range(2)] == [1, 1]

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from zarengine.corpus import lines
from zarengine.corpus.formats import json_records
from zarengine.corpus.writers import write_batches
from zarengine.models.folder import CONFIG, WEIGHTS, find_model

COMMAND = [sys.executable, "-m", "zarengine", "resolve"]


def test_every_output_has_the_rows_of_the_python_api(run, jsonl, resolver, awkward, tmp_path):
    records = [{"id": name, "text": text, "n": len(text)} for name, text in awkward.items()]
    source, expected = jsonl(records), [document.to_dict() for document in resolver.pipe(records)]
    assert run("resolve", source).rows == expected
    assert run("resolve", "-", stdin=source.read_bytes()).rows == expected
    for name in ("out.jsonl", "new/out.parquet"):
        assert run("resolve", source, "-o", tmp_path / name).status == 0
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == expected
    assert pq.read_table(tmp_path / "new/out.parquet").to_pylist() == expected


def test_one_text_or_piped_text(run, stories):
    given, piped = run("resolve", "--text", stories[0]), run("resolve", "-", stdin=stories[0].encode())
    assert given.rows[0]["predicates"] == piped.rows[0]["predicates"] != []
    assert run("resolve", "--text", "").rows[0]["predicates"] == []


def test_piped_json_lines_are_known_even_after_a_bad_first_line(run):
    rows = run("resolve", "-", stdin='\noops\n{"text": "本"}\n'.encode()).rows
    assert [(row["id"], row["text"]) for row in rows] == [("<stdin>:2", None), ("<stdin>:3", "本")]


def test_an_empty_input_gives_an_empty_output(run, jsonl, tmp_path):
    assert run("resolve", jsonl([]), "-o", tmp_path / "out.parquet").status == 0
    assert pq.read_table(tmp_path / "out.parquet").select(["id", "predicates"]).num_rows == 0


def test_rejected_records_are_counted_and_decide_the_status(run, jsonl):
    source = jsonl([{"text": 1}, {"text": "本を買った。"}, {"text": "Просто текст."}])
    result = run("resolve", source)
    assert (result.status, [bool(row["error"]) for row in result.rows]) == (1, [True, False, True])
    assert "1 No model for this language" in result.err
    assert run("resolve", source, "--max-errors", 2).status == 0


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("", "--text"),
        ("missing.jsonl", "does not exist"),
        ("*.csv", "does not exist"),
        ("nowhere://a.jsonl", "Check the URL"),
        ("in.jsonl --text-field body", "--text-field"),
        ("in.jsonl --model jp", "no model jp"),
        ("in.jsonl --model .", "not a model folder"),
        ("in.jsonl --encoding klingon", "no encoding"),
        ("in.jsonl --threshold 50", "from 0 to 1"),
        ("in.jsonl --workers 0", "1 or more"),
        ("in.jsonl --device abacus", "--device cpu"),
        ("in.jsonl -o in.jsonl", "overlaps"),
        ("in.jsonl -o link.jsonl", "overlaps"),
        (". -o out.jsonl", "overlaps"),
        ("in.jsonl -o .", "overlaps"),
        ("in.jsonl -o out.txt", "Cannot write"),
        ("in.jsonl -o out.xlsx.gz", "Cannot write"),
        ("in.jsonl -o out.csv --format parquet", "Give a folder"),
        ("in.jsonl -o out --rows words", "table.csv"),
        ("in.jsonl -o /dev/null/out.jsonl", "Check the path"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, jsonl, tmp_path, monkeypatch, arguments, advice):
    monkeypatch.chdir(tmp_path)
    source = jsonl([{"text": "本"}])
    (tmp_path / "link.jsonl").symlink_to(source)
    result = run("resolve", *arguments.split())
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert advice in result.err
    assert (sorted(os.listdir()), source.read_text("utf-8")) == (["in.jsonl", "link.jsonl"], '{"text": "本"}\n')


def test_a_damaged_or_newer_model_is_named(run, tmp_path):
    folder = shutil.copytree(find_model("ja"), tmp_path / "model")
    (folder / WEIGHTS).write_bytes(b"cut")
    assert "is damaged" in run("resolve", "--text", "本", "--model", folder).err
    (folder / CONFIG).write_text('{"format_version": 99}')
    assert "Upgrade zarengine" in run("resolve", "--text", "本", "--model", folder).err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_that_looks_finished(jsonl, stories, tmp_path, stop):
    (out := tmp_path / "out").mkdir()
    source = jsonl([{"text": text} for text in stories * 20_000])
    options = {
        "stderr": subprocess.PIPE,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    }
    with subprocess.Popen([*COMMAND, source, "-o", out / "a.jsonl"], **options) as process:
        while process.poll() is None and not any(path.stat().st_size for path in out.iterdir()):
            time.sleep(0.02)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode not in (0, 1)
    assert [path.suffix for path in out.iterdir()] == [".partial"] * (stop == signal.SIGKILL)


def test_redirecting_into_an_input_folder_is_refused(jsonl, tmp_path):
    jsonl([{"text": "本"}])
    with (tmp_path / "results.jsonl").open("w") as results:
        assert b"overlaps" in subprocess.run([*COMMAND, tmp_path], stdout=results, stderr=subprocess.PIPE).stderr


def test_a_closed_pipe_ends_the_run_quietly(jsonl, stories):
    source = jsonl([{"text": text} for text in stories * 2000])
    with subprocess.Popen([*COMMAND, source], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["text"] == stories[0]
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_standard_input_is_answered_while_it_pauses_and_may_be_left_open():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-"], bufsize=0, **pipes) as process:
        for count in (1, 50):
            process.stdin.write('{"text": "本を買った。"}\n'.encode() * count)
            assert select.select([process.stdout], [], [], 60)[0]
            assert [json.loads(process.stdout.readline())["error"] for _ in range(count)] == [None] * count
        process.stdout.close()
        process.stdin.write('{"text": "本"}\n'.encode())
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_no_control_character_reaches_a_terminal_in_json_or_in_a_message(run):
    leader, follower = pty.openpty()
    with open(follower, "wb") as terminal:
        write_batches([pa.record_batch({"text": ["\x1b\x9b2J\x7f\u202e本"]})], terminal, "jsonl")
        assert os.read(leader, 1000).decode().strip() == '{"text":"\\u001b\\u009b2J\\u007f\\u202e本"}'
    os.close(leader)
    assert run("resolve", "a\x1b[2J\x9b.txt").err.startswith("zarengine: a[2J.txt ")


@pytest.mark.parametrize("name", ["out.json", "out.ndjson", "out.JSONL.gz", "out.json.xz", "out.jsonl.zst", "-"])
def test_an_output_is_what_its_name_says(run, jsonl, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    source = jsonl([{"text": "本を買った。"}, {"text": "皿"}])
    text = run("resolve", source, "-o", name).out
    if name != "-":
        with fsspec.open(name, "rt", compression="infer", encoding="utf-8") as stream:
            text = stream.read()
        assert run("flatten", name).status == 0
    rows = json.loads(text) if ".json" in Path(name).suffixes else list(map(json.loads, text.splitlines()))
    assert [row["text"] for row in rows] == ["本を買った。", "皿"]


@pytest.mark.parametrize("name", ["out", "out.csv/", "run-0.5", "tmp.Xy12ab"])
def test_a_folder_has_no_ending_or_a_slash_or_exists(run, jsonl, tmp_path, name):
    (tmp_path / "tmp.Xy12ab").mkdir()
    assert run("resolve", jsonl([{"text": "本"}]), "-o", f"{tmp_path}/{name}").status == 0
    assert (tmp_path / name / "part-000000.parquet").exists()


@pytest.mark.parametrize("name", ["table.csv", "table.tsv", "table.xlsx", "table.csv.gz"])
def test_a_spreadsheet_gets_the_table_of_flatten(run, jsonl, stories, tmp_path, name):
    source = jsonl({"id": f"d{at}", "text": text} for at, text in enumerate(stories))
    run("resolve", source, "-o", results := tmp_path / "results.jsonl")
    expected = pd.DataFrame(run("flatten", results).rows)
    read = {"table.xlsx": partial(pd.read_excel, engine="openpyxl"), "table.tsv": pd.read_table}.get(name, pd.read_csv)
    for command in (("resolve", source), ("flatten", results)):
        assert run(*command, "-o", tmp_path / name).status == 0
        found = read(tmp_path / name)
        assert list(found) == list(expected)
        compared = ["id", "predicate_text", "case", "score"]
        assert found[compared].to_numpy().tolist() == expected[compared].to_numpy().tolist()


def test_a_spreadsheet_suits_the_results_and_shows_what_was_rejected(run, jsonl, tmp_path):
    def table(*command):
        run(*command, "-o", tmp_path / "table.csv")
        return pd.read_csv(tmp_path / "table.csv", keep_default_na=False)

    english = table("resolve", jsonl([{"id": "a", "text": "Mary left. She was tired."}, {"id": "b", "text": 1}]))
    assert (list(english["id"]), list(english["text"])) == (["a", "a", "b"], ["Mary", "She", ""])
    assert "not a string" in english["error"][2]
    source = jsonl([{"text": "本。", "stars": 5}])
    assert table("restore", source)[["text", "restored", "stars"]].to_numpy().tolist() == [["本。", "本。", 5]]
    assert list(table("resolve", source, "--rows", "sentences")["end"]) == [2]
    assert "1 documents have no arguments" in run("resolve", source, "-o", tmp_path / "table.csv").err


def test_a_terminal_gets_a_rendering_in_which_text_stays_text():
    leader, follower = pty.openpty()
    text = "姉は駅で切符を買った。改札で落とした。[red]赤\x1b[2J"
    subprocess.run([*COMMAND, "--text", text], stdout=follower, stderr=follower, check=True)
    shown = os.read(leader, 1 << 16).decode()
    os.close(leader)
    os.close(follower)
    assert "[姉が]" in shown
    assert "[red]赤[2J" in shown


@pytest.mark.parametrize("name", ["results.jsonl", "results.json"])
def test_a_result_may_be_longer_than_any_other_record(run, jsonl, stories, tmp_path, monkeypatch, name):
    text = "".join(stories)
    run("resolve", "--text", text, "-o", results := tmp_path / name)
    longest = len(results.read_text("utf-8")) // 3
    for module in (lines, json_records):
        monkeypatch.setattr(module, "LONGEST", longest)
    monkeypatch.setattr(json_records, "_BLOCK", 100)
    assert [(row["text"], row["error"]) for row in run("restore", results).rows] == [(text, None)]
    too_long = jsonl(
        [{"text": "本", "notes": "x" * longest}, {"text": "", "sentences": "x" * 17 * longest}, {"text": ""}]
    )
    assert ["too long" in (row["error"] or "") for row in run("restore", too_long).rows] == [True, True, False]

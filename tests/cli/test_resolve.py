import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest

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


def test_a_terminal_gets_a_rendering_in_which_text_stays_text():
    leader, follower = pty.openpty()
    text = "姉は駅で切符を買った。改札で落とした。[red]赤\x1b[2J"
    subprocess.run([*COMMAND, "--text", text], stdout=follower, stderr=follower, check=True)
    shown = os.read(leader, 1 << 16).decode()
    os.close(leader)
    os.close(follower)
    assert "[姉が]" in shown
    assert "[red]赤[2J" in shown

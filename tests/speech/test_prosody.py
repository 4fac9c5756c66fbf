import numpy as np
import pytest
import soundfile
import soxr

from zarengine.models.folder import find_model
from zarengine.schema.speech import read_speech


@pytest.fixture(scope="module")
def said(run, recordings):
    """By name: the samples, the timed words and the labels of the examples."""
    rows = run("prosody", recordings).rows
    timed = {row["id"]: [{key: word[key] for key in ("text", "start", "end")} for word in row["words"]] for row in rows}
    return {
        row["id"]: (soundfile.read(recordings / f"{row['id']}.ogg")[0], timed[row["id"]], row["words"]) for row in rows
    }


def having(words, label):
    return [word["text"] for word in words if word[label]]


def test_the_papers_example(said):
    new, given = said["new"][2], said["given"][2]
    assert (having(new, "nuclear"), having(given, "nuclear")) == (["cottage.", "shed."], ["cottage.", "reconstructed"])
    assert having(new, "boundary") == having(given, "boundary") == ["cottage.", "shed."]
    assert sum(path.stat().st_size for path in find_model("prosody", "detector.json").iterdir()) <= 1_000_000


def test_an_accent_on_the_shed_makes_its_link_less_likely(run, recordings):
    rows = run("resolve", recordings, "--threshold", 0).rows
    score = {
        row["id"]: m["score"] for row in rows for c in row["clusters"] for m in c["mentions"] if m["text"] == "the shed"
    }
    assert score["given"] > score["new"]


@pytest.mark.parametrize(
    ("name", "rate", "change"),
    [
        ("a.wav", 44100, lambda x: np.stack([x, x], 1)),
        ("a.flac", 22050, lambda x: np.stack([0 * x, x / 20], 1)),
        ("a.mp3", 48000, lambda x: x),
        ("a.wav", 8000, lambda x: (3 * x).clip(-1, 1)),
    ],
    ids=["stereo", "quiet, on the right", "mp3", "clipped"],
)
def test_other_forms_of_the_audio_give_the_same_accents(run, said, jsonl, tmp_path, name, rate, change):
    samples, words, labels = said["new"]
    soundfile.write(tmp_path / name, change(soxr.resample(samples, 16000, rate)), rate)
    (row,) = run("prosody", jsonl([{"audio": name, "words": words}])).rows
    assert having(row["words"], "nuclear") == having(labels, "nuclear")


def test_each_speaker_is_heard_on_their_own_channel(run, said, jsonl, tmp_path):
    (left, first, _), (right, second, _) = said["new"], said["given"]
    size = max(len(left), len(right))
    stereo = np.stack([np.pad(side, (0, size - len(side))) for side in (left, right)], 1)
    soundfile.write(tmp_path / "a.wav", np.concatenate([stereo * [1, 0], stereo * [0, 1]]), 16000)
    later = [word | {"start": word["start"] + size / 16000, "end": word["end"] + size / 16000} for word in second]
    words = [word | {"speaker": name} for name, own in (("A", first), ("B", later)) for word in own]
    (row,) = run("prosody", jsonl([{"audio": "a.wav", "words": words}])).rows
    assert having(row["words"], "nuclear") == ["cottage.", "shed.", "cottage.", "reconstructed"]


def test_given_labels_win_and_silence_has_none(run, said, jsonl, tmp_path, recordings):
    words = said["new"][1]
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000 * 6), 16000)
    given = [words[0] | {"accent": False}, {"text": "uh"}, words[1] | {"accent": True, "start": 0.3}, *words[2:]]
    records = [{"audio": str(recordings / "new.ogg"), "words": given}, {"audio": "silent.wav", "words": words}]
    overlapping, silent = run("prosody", jsonl(records), "--audio-root", recordings).rows
    assert [word["accent"] for word in overlapping["words"][:3]] == [False, None, True]
    assert silent["error"] is None
    assert {word[label] for word in silent["words"] for label in ("accent", "boundary", "nuclear")} == {None}


@pytest.mark.parametrize("command", ["prosody", "resolve"])
def test_faults_get_a_row_that_names_the_cause(run, said, jsonl, tmp_path, recordings, command):
    words, audio = said["new"][1], str(recordings / "new.ogg")
    (tmp_path / "broken.wav").write_bytes(b"RIFF not audio")
    cases = [
        ("Missing audio", "absent.wav", words),
        ("Unreadable audio", "broken.wav", words),
        ("Audio outside", "http://127.0.0.1:9/a.wav", words),
        (None, audio, [words[0] | {"end": 0.01}, *words[1:]]),
        (
            "Times pass the end",
            audio,
            [word | {"start": 1000 * word["start"], "end": 1000 * word["end"]} for word in words],
        ),
        (None, audio, [words[0] | {"start": "soon"}, *words[1:]]),
        ("Invalid label", audio, [words[0] | {"accent": "H*"}]),
        ("Malformed words", audio, ["John"]),
        (None, audio, words),
    ]
    result = run(command, jsonl({"audio": path, "words": own} for _, path, own in cases), "--audio-root", recordings)
    assert result.status == 1
    assert [
        row["error"] and row["error"].split(": ")[1][: len(cause or "")]
        for row, (cause, *_) in zip(result.rows, cases, strict=True)
    ] == [cause for cause, *_ in cases]


def test_the_nuclear_accent_is_the_last_of_its_phrase():
    marks = ["A*", "A*", "A|", "A*|", "A*", "B", "B*", "B?", "B|"]
    words = [
        {"text": "x", "speaker": m[0], "accent": "*" in m, "boundary": None if "?" in m else "|" in m} for m in marks
    ]
    assert read_speech(words, True, None, " ").nuclear.tolist() == [1, 2, 1, 2, 2, 1, 0, 1, 1]


def test_a_detector_learns_from_a_users_audio_and_parts_of_speech(run, said, jsonl, recordings, tmp_path):
    """Here nouns are accented, which only the tags can tell: the same audio has both labellings."""
    words, records = said["new"][1], []
    for number in range(20):
        noun = np.random.default_rng(number).random(len(words)) < 0.5
        labelled = [
            w | {"pos": "NV"[not n], "accent": bool(n), "boundary": w["text"].endswith(".")}
            for w, n in zip(words, noun, strict=True)
        ]
        records.append({"audio": str(recordings / "new.ogg"), "words": labelled})
    settings = "prosody.pos=true", "optimiser.epochs=6", "optimiser.batch=16", "optimiser.head_rate=1e-2"
    assert run("train", "prosody", f"data.train={jsonl(records)}", f"output={tmp_path / 'own'}", *settings).status == 0
    asked = records[0] | {"words": [{k: w[k] for k in ("text", "start", "end", "pos")} for w in records[0]["words"]]}
    (row,) = run("prosody", jsonl([asked], "ask.jsonl"), "--model", tmp_path / "own").rows
    assert [(w["accent"], w["boundary"]) for w in row["words"]] == [
        (w["accent"], w["boundary"]) for w in records[0]["words"]
    ]
    assert row["input_words"] == asked["words"]

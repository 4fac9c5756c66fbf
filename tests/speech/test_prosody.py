import av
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


def test_the_shed_is_the_cottage_only_without_its_accent(run, recordings):
    rows = run("resolve", recordings).rows
    chains = {row["id"]: [[m["text"] for m in cluster["mentions"]] for cluster in row["clusters"]] for row in rows}
    assert chains == {"given": [["John", "he"], ["an old cottage", "the shed"]], "new": [["John", "he"]]}


@pytest.mark.parametrize("accented", [set(), {"John", "cottage.", "sold"}, {"he", "it.", "the", "cottage", "a"}])
def test_accents_change_no_link_of_a_pronoun_or_a_repeated_noun(english, accented):
    text = "John has an old cottage. Last year he painted it. Then he sold the cottage and bought a boat."
    heard = english({"words": [{"text": word, "accent": word in accented} for word in text.split()]})
    unheard = english({"words": [{"text": word} for word in text.split()]})
    assert heard["clusters"] == unheard["clusters"]
    assert len(heard.clusters) == 2


def write_container(path, codec, samples, rate=48000):
    """Write stereo sound with PyAV, as a phone or a browser would."""
    sound = np.tile(soxr.resample(samples, 16000, rate).astype(np.float32), (2, 1))
    frame = av.AudioFrame.from_ndarray(sound, format="fltp", layout="stereo")
    frame.sample_rate = rate
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout="stereo")
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.MP4", "aac"), ("a.aac", "aac"), ("a.webm", "libopus")]
)
def test_containers_give_the_same_accents(run, said, jsonl, tmp_path, name, codec):
    samples, words, labels = said["new"]
    write_container(tmp_path / name, codec, samples)
    (row,) = run("prosody", jsonl([{"audio": name, "words": words}])).rows
    assert having(row["words"], "nuclear") == having(labels, "nuclear")


def test_a_container_that_is_cut_short_silent_or_a_playlist_is_unreadable(run, said, jsonl, tmp_path):
    samples, words, _ = said["new"]
    write_container(tmp_path / "whole.m4a", "aac", samples)
    (tmp_path / "cut.m4a").write_bytes((tmp_path / "whole.m4a").read_bytes()[:5000])
    (tmp_path / "empty.webm").touch()
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.m4a\n")
    with av.open(str(tmp_path / "video.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=1)
        container.mux([*stream.encode(av.VideoFrame(640, 480, "yuv420p")), *stream.encode(None)])
    names = ["cut.m4a", "empty.webm", "list.mp4", "video.mp4"]
    rows = run("prosody", jsonl({"audio": name, "words": words} for name in names)).rows
    assert ["Unreadable audio" in row["error"] for row in rows] == [True] * 4
    assert "no sound track" in rows[-1]["error"]


def test_a_phrase_ends_where_its_own_speaker_pauses_for_longer_than_the_aligner_does(run, said, jsonl, tmp_path):
    samples, words, _ = said["new"]
    soundfile.write(tmp_path / "a.wav", samples, 16000)
    times = [("A", 0.2, 0.6), ("A", 0.61, 0.9), ("B", 0.7, 1.0), ("A", 0.9, 1.2), ("A", 1.25, 1.6)]
    overlapping = [{"text": "so", "speaker": speaker, "start": start, "end": end} for speaker, start, end in times]
    gapped = [word | {"end": word["end"] - 0.04} for word in words]
    first, second = run("prosody", jsonl({"audio": "a.wav", "words": own} for own in (overlapping, gapped))).rows
    assert [word["boundary"] for word in first["words"]] == [False, False, True, True, True]
    assert having(second["words"], "boundary") == ["cottage.", "shed."]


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
    (row,) = run("prosody", jsonl([asked], "ask.jsonl"), "--model", tmp_path / "own", "--audio-root", recordings).rows
    assert [(w["accent"], w["boundary"]) for w in row["words"]] == [
        (w["accent"], w["boundary"]) for w in records[0]["words"]
    ]
    assert row["input_words"] == asked["words"]

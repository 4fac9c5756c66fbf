import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from zarengine.schema.errors import ZarError
from zarengine.speech import whisper
from zarengine.speech.whisper import japanese_words

FETCH = """
import sys, huggingface_hub
wanted = ["*.json", "*.txt", "*.safetensors"]
huggingface_hub.snapshot_download("openai/whisper-tiny", local_dir=sys.argv[1], allow_patterns=wanted)
"""


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper-tiny")
    online = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    if subprocess.run([sys.executable, "-c", FETCH, folder], env=online, capture_output=True).returncode:
        pytest.skip("openai/whisper-tiny cannot be downloaded")
    return folder


def test_a_recording_goes_in_and_chains_with_times_come_out(run, tiny, recordings, tmp_path):
    samples, _ = soundfile.read(recordings / "new.ogg")
    soundfile.write(tmp_path / "talk.mp3", np.pad(samples, (16000 * 3, 0)), 16000)
    (tmp_path / "talk.rttm").write_text("SPEAKER talk 1 3 5 <NA> <NA> dana <NA> <NA>\n")
    (row,) = run("resolve", tmp_path / "talk.mp3", "--asr-model", tiny).rows
    assert {word["speaker"] for word in row["words"]} == {"dana"}
    assert (row["language"], row["text"][:23]) == ("en", "John has an old cottage")
    john, he = row["clusters"][0]["mentions"]
    assert (john["text"], he["text"]) == ("John", "he")
    assert (john["end_time"], he["start_time"]) == pytest.approx((3.6, 6.1), abs=0.3)
    assert any(word["accent"] for word in row["words"])


def test_channels_are_speakers_and_silence_and_music_have_no_words(run, tiny, recordings, tmp_path):
    samples, _ = soundfile.read(recordings / "new.ogg")
    first, second = np.pad(samples, (0, len(samples))), np.pad(samples, (len(samples), 0))
    time = np.arange(16000 * 8) / 16000
    music = sum(np.sin(2 * np.pi * note * 1.26 ** (time // 0.5 % 3) * time) for note in (262, 330, 392)) * np.exp(
        -3 * (time % 0.5)
    )
    sounds = {"call": np.stack([first + second / 30, second + first / 30], 1), "empty": np.zeros(0), "music": music / 5}
    sounds |= {"same": np.stack([samples, samples / 2], 1), "silence": np.zeros(16000 * 5)}
    for name, sound in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", sound, 16000)
    (tmp_path / "call.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nNot this.\n")
    result = run("transcribe", tmp_path, "--asr-model", tiny, "--language", "en")
    call, empty, music, same, silence = result.rows
    assert result.status == 0
    assert [word["speaker"] for word in call["words"] if word["text"] == "John"] == ["channel 1", "channel 2"]
    assert {word["speaker"] for word in same["words"]} == {None}
    assert empty["words"] == music["words"] == silence["words"] == []
    assert "no speech recogniser" in run("transcribe", tmp_path, "--asr-model", "absent").err


def test_a_gpu_that_fails_is_left_for_the_cpu_unless_it_was_asked_for(tiny, recordings, monkeypatch, capsys):
    """No GPU is visible to the tests, so one that CTranslate2 is said to have fails for real."""
    monkeypatch.setattr(whisper, "may_use_gpu", lambda: True)
    monkeypatch.setattr(whisper.ctranslate2, "get_cuda_device_count", lambda: 1)
    _, words = whisper.Whisper(str(tiny), None, 1)(str(recordings / "new.ogg"), "en")
    assert words[0]["text"] == "John"
    assert "Transcribing on the CPU instead" in capsys.readouterr().err
    with pytest.raises(ZarError, match="--device cpu"):
        whisper.Whisper(str(tiny), "cuda", 1)


def test_the_check_of_a_device_allows_another_precision(tiny):
    folder = str(whisper._model_folder(str(tiny)))
    exact, rounded = (whisper.WhisperModel(folder, "cpu", compute_type=kind) for kind in ("float32", "int8"))
    assert whisper.agreement(exact, rounded) > 0.97


def test_japanese_times_are_moved_to_mecabs_words():
    pieces = [
        {"text": " App", "start": 0.0, "end": 0.3},
        {"text": "le", "start": 0.3, "end": 0.5},
        {"text": " Watch", "start": 0.5, "end": 1.0},
        {"text": "切", "start": 1.0, "end": 1.2},
        {"text": "符を", "start": 1.2, "end": 1.6},
        {"text": "買った", "start": 2.0, "end": 2.6},
    ]
    assert [tuple(word.values()) for word in japanese_words(pieces)] == [
        ("Apple", 0.0, 0.5),
        ("Watch", 0.5, 1.0),
        ("切符", 1.0, 1.4),
        ("を", 1.4, 1.6),
        ("買っ", 2.0, 2.4),
        ("た", 2.4, 2.6),
    ]

import json
import shutil

import pyarrow.parquet as pq
import pytest

from zarengine.corpus.reader import ReadOptions
from zarengine.runtime.inputs import find_inputs

WORDS = [("Ann", 0.1, 0.4), ("left.", 0.4, 0.9), ("She", 1.5, 1.7), ("ran.", 1.7, 2.0)]
WHISPER = {
    "text": " Ann left. She ran.",
    "language": "en",
    "segments": [{"start": 0.1, "end": 2.0, "text": " Ann left. She ran."}],
}


def whisper(space):
    words = [{"word": space + text, "start": start, "end": end, "probability": 0.9} for text, start, end in WORDS]
    return json.dumps(WHISPER | {"segments": [WHISPER["segments"][0] | {"words": words}]}, indent=len(space) or None)


def textgrid(**tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", "xmax = 3", "tiers? <exists>"]
    lines += [f"size = {len(tiers)}", "item []:"]
    for number, (name, entries) in enumerate(tiers.items(), 1):
        kind, unit = ("IntervalTier", "intervals") if len(entries[0]) == 3 else ("TextTier", "points")
        lines += [
            f"item [{number}]:",
            f'class = "{kind}"',
            f'name = "{name}"',
            "xmin = 0",
            "xmax = 3",
            f"{unit}: size = {len(entries)}",
        ]
        for at, (text, *times) in enumerate(entries, 1):
            keys = ("xmin", "xmax", "text") if times[1:] else ("number", "mark")
            lines += [
                f"{unit} [{at}]:",
                *(f"{key} = {value} " for key, value in zip(keys, [*times, f'"{text}"'], strict=True)),
            ]
    return "\n".join(lines) + "\n"


TIMED = {
    "whisper.json": whisper(" "),
    "whisperx.json": whisper(""),
    "a.ctm": ";; a comment\n" + "".join(f"a 1 {start} {end - start:.2f} {text} 0.9\n" for text, start, end in WORDS),
    "a.TextGrid": textgrid(phones=[("AE", 0.1, 0.2)], words=[("", 0, 0.1), *WORDS[:2], ("sp", 0.9, 1.5), *WORDS[2:]]),
}
CUES = {
    "a.srt": "1\n00:00:00,100 --> 00:00:00,900\nA: <i>Ann</i> left.\n\n"
    "2\n00:00:01,500 --> 00:00:02,000\n[B]: She ran.\n",
    "a.vtt": "WEBVTT\n\nNOTE x\n\n00:00.100 --> 00:00.900 line:0\n<v A>Ann left.\n\n"
    "b\n00:01.500 --> 00:02.000\n<v B>She&#32;ran.</v>",
    "a.TextGrid": textgrid(A=[("Ann left.", 0.1, 0.9)], B=[("She ran.", 1.5, 2.0)]),
}


def resolved(run, path, content, windows):
    path.write_bytes(("\ufeff" + content.replace("\n", "\r\n") if windows else content).encode())
    (row,) = run("resolve", path).rows
    (cluster,) = row["clusters"]
    return row, [(m["text"], m["speaker"], m["start_time"], m["end_time"]) for m in cluster["mentions"]]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", TIMED)
def test_transcripts_with_word_times(run, tmp_path, name, windows):
    row, mentions = resolved(run, tmp_path / name, TIMED[name], windows)
    assert (row["text"], [(w["text"], w["start"], w["end"]) for w in row["words"]]) == ("Ann left. She ran.", WORDS)
    assert mentions == [("Ann", None, 0.1, 0.4), ("She", None, 1.5, 1.7)]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", CUES)
def test_transcripts_with_turns(run, tmp_path, name, windows):
    row, mentions = resolved(run, tmp_path / name, CUES[name], windows)
    assert (row["text"], mentions) == ("Ann left.\nShe ran.", [("Ann", "A", 0.1, 0.9), ("She", "B", 1.5, 2.0)])


def test_tobi_tones_are_labels_and_overlapping_speakers_keep_their_phrases(run, tmp_path):
    (tmp_path / "a.TextGrid").write_text(
        textgrid(words=WORDS, tones=[("H*", 0.2), ("L-L%", 0.9), ("L+H*", 1.8), ("L-L%", 2.0)])
    )
    (tmp_path / "b.ctm").write_text("x A 0 1 so\nx B 0.5 1 yes\nx A 1 1 then\ny A 0 1 no\n")
    tones, x, y = run("resolve", tmp_path).rows
    assert [(w["accent"], w["boundary"]) for w in tones["words"]] == [
        (True, False),
        (False, True),
        (False, False),
        (True, True),
    ]
    assert [(row["id"], row["text"]) for row in (x, y)] == [("x", "so then yes"), ("y", "no")]


@pytest.mark.parametrize(
    ("name", "content"), [("a.ctm", "a 1 x"), ("a.srt", "1\n0:0 --> 1\nx"), ("a.vtt", "x"), ("a.TextGrid", "x")]
)
def test_a_malformed_transcript_gets_a_row(run, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert "Malformed transcript" in run("resolve", tmp_path / name).rows[0]["error"]


def test_audio_and_transcripts_pair_up_by_stem(run, recordings, tmp_path):
    for name in ("audio/a.b.ogg", "text/a.b.ctm", "both/c.ogg", "both/c.ctm"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(recordings / f"new.{name[-3:]}", tmp_path / name)
    (tmp_path / "both/c.srt").write_text(CUES["a.srt"])
    for inputs in (["audio", "text"], ["both"], ["both/c.ogg"], ["both/c.ctm"], ["both/*.ogg"]):
        (row,) = run("prosody", *(tmp_path / name for name in inputs)).rows
        assert row["words"][-1]["nuclear"]
    assert run("prosody", tmp_path / "both", "-o", tmp_path / "out").status == 0
    assert pq.read_table(tmp_path / "out")["words"].to_pylist() == [row["words"]]
    shutil.copy(recordings / "given.ogg", tmp_path / "both/c.ogg")
    assert "has changed" in run("prosody", tmp_path / "both", "-o", tmp_path / "out").err


def speakers_and_texts(run, path, content):
    path.write_text(content, "utf-8")
    (row,) = run("resolve", path).rows
    return [(sentence["speaker"], row["text"][sentence["start"] : sentence["end"]]) for sentence in row["sentences"]]


def cues(*texts):
    return "WEBVTT\n\n" + "".join(
        f"{at}\n00:{at:02}.000 --> 00:{at:02}.900\n{text}\n\n" for at, text in enumerate(texts)
    )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("zoom.vtt", cues("Lee, Ann: Hi.", "Bob (he/him): Yes."), [("Lee, Ann", "Hi."), ("Bob (he/him)", "Yes.")]),
        ("two.vtt", cues("\n<v A>Hi.</v> <v B>Yes.</v>"), [("A", "Hi."), ("B", "Yes.")]),
        ("ruby.vtt", cues("<ruby>犯人<rt>はんにん</rt></ruby>だ。"), [(None, "犯人だ。")]),
        (
            "rolling.srt",
            cues("One.", "One.\nTwo.", "Two.", "Two.\nSix.", "Six."),
            [(None, t) for t in ("One.", "Two.", "Six.")],
        ),
        ("quick.ctm", "x A 0 1 who\nx B 1.1 0.2 Tom\nx A 1.4 1 him", [("A", "who"), ("B", "Tom"), ("A", "him")]),
        (
            "names.TextGrid",
            textgrid(Kanako=[("Oh no.", 6e-05, 1)], Taro=[("Yes.", 1, 2)]),
            [("Kanako", "Oh no."), ("Taro", "Yes.")],
        ),
        (
            "elan.TextGrid",
            textgrid(**{"utt@A": [("Oh no", 0, 2)], "words@A": [("Oh", 0, 1), ("no", 1, 2)]}),
            [("A", "Oh no")],
        ),
        ("api.json", '{"text": "Hi, Ann.", "words": [{"word": "Hi"}, {"word": "Ann"}]}', [(None, "Hi, Ann.")]),
        ("de.conllu", "1-2\tzum" + "\t_" * 8 + "\n1\tzu" + "\t_" * 8 + "\n2\tdem" + "\t_" * 8, [(None, "zu dem")]),
        ("empty.ctm", "", []),
    ],
)
def test_what_real_tools_write(run, tmp_path, name, content, expected):
    assert speakers_and_texts(run, tmp_path / name, content) == expected


def test_each_recording_is_read_once_and_never_with_anothers_audio(tmp_path):
    files = {"a/1.json": TIMED["whisper.json"], "b/1.json": TIMED["whisper.json"], "c/2.jsonl": '{"audio": "2.ogg"}'}
    for name in [*files, "a/1.ogg", "a/1.mp3", "a/1.txt", "a/1.tsv", "b/1.vtt", "c/2.ogg", "c/3.ogg", "c/3.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(files.get(name, ""))
    found, _ = find_inputs([str(tmp_path)], "elsewhere", ReadOptions())
    assert [
        (file.name.removeprefix(f"{tmp_path}/"), [audio[-7:] for audio in file.audio.values()]) for file in found
    ] == [*(("a/1.json", ["a/1.mp3"]), ("b/1.json", []), ("c/2.jsonl", []), ("c/3.ogg", []), ("c/3.txt", []))]

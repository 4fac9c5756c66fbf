import json
import shutil
from itertools import pairwise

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
    ("name", "content"),
    [("a.ctm", "a 1 x"), ("a.TextGrid", TIMED["a.TextGrid"][:-30]), ("a.vtt", "x"), ("a.TextGrid", "x")],
)
def test_a_malformed_transcript_gets_a_row(heard, name, content):
    assert "Malformed transcript" in heard(name, content).error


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


def said(item):
    """Return each run of units that must start a sentence or starts a line, with its speaker."""
    assert item.error is None
    if item.speech is None:
        return item.text
    spans = item.speech.offsets.tolist()
    firsts = [at for at, (start, _) in enumerate(spans) if item.speech.cuts[at] or item.text[start - 1] == "\n"]
    edges = pairwise([*(spans[at][0] for at in firsts), len(item.text)])
    return [(item.speech.speakers[at], item.text[a:b].strip()) for at, (a, b) in zip(firsts, edges, strict=True)]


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
def test_what_real_tools_write(heard, name, content, expected):
    assert said(heard(name, content)) == expected


def unvoiced(*texts):
    return [(None, text) for text in texts]


def srt(*texts):
    return "".join(f"{at}\n00:00:{at:02},000 --> 00:00:{at:02},900\n{text}\n\n" for at, text in enumerate(texts, 1))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (cues("NOTE the date.", "One.\n\nTwo.\n\nNOTE hidden\nhere"), unvoiced("NOTE the date.", "One.", "Two.")),
        (
            srt("red<br>coat", "<I think so>", '<font color="red">a < b</font>'),
            unvoiced("red coat", "<I think so>", "a < b"),
        ),
        (
            srt("10:00 --> 11:00 is free.", "A --> B.", "In\n2020"),
            unvoiced("10:00 --> 11:00 is free.", "A --> B.", "In 2020"),
        ),
        (srt("One.\n\nTwo.", "", "42"), unvoiced("One.", "Two.", "42")),
        (srt("No.", "No.", "- Why?\n- Because."), unvoiced("No.", "No.", "- Why?", "- Because.")),
        (srt("Tip: save often.", "Warning: it is hot."), unvoiced("Tip: save often.", "Warning: it is hot.")),
        (
            srt("He said: go.", "(laughs) Fine.", "[Music] La."),
            unvoiced("He said: go.", "(laughs) Fine.", "[Music] La."),
        ),
        (srt("ANN: Hi.", "Come in.", "Sit.", "Now."), [("ANN", text) for text in ("Hi.", "Come in.", "Sit.", "Now.")]),
        (srt("佐藤:行くよ", "鈴木：待って"), [("佐藤", "行くよ"), ("鈴木", "待って")]),
        (
            srt("（佐藤）\n行くよ", "（笑）そうだね", "また明日"),
            [("佐藤", t) for t in ("行くよ", "（笑）そうだね", "また明日")],
        ),
        (srt("父が", "魚を釣った", "はい そうです\n行きます"), unvoiced("父が魚を釣った", "はい そうです", "行きます")),
        (srt("姉 が Apple Watch を 2 個 買っ た"), unvoiced("姉が Apple Watch を2個買った")),
    ],
)
def test_subtitles_keep_all_their_text_and_only_speakers_leave_it(heard, content, expected):
    assert said(heard("a.vtt" if content.startswith("WEBVTT") else "a.srt", content)) == expected


def times(item):
    return [None if start != start else start for start in item.speech.times[:, 0].tolist()]


def test_a_bad_time_costs_only_itself(heard):
    subtitles = "1\n00:00:01 --> 00:00:02\nA.\n\n2\n00:00:0x,000 --> 00:00:04,000\nB.\n\n3\n0:0:5.5 --> 0:0:6.0\nC."
    assert times(heard("a.srt", subtitles)) == [1, None, 5.5]
    assert times(heard("a.csv", "speaker,text,start\nA,x,１．５\nB,y,n/a\nTotal,,9")) == [1.5, None]
    assert times(heard("a.ctm", "a 1 1 1 x\na 1 * * y\na 2 3 1 z")) == [1, None, 3]
    for starts, expected in [
        ([1, 2, 900, 4, 5], [1, 2, None, 4, 5]),
        ([5, 6, 0, 8], [5, 6, None, 8]),
        ([7, 8, 9, 1, 2], [7, 8, 9, 1, 2]),
        ([1, -3, 5], [1, None, 5]),
    ]:
        words = [{"text": "x", "start": start, "end": start + 0.5} for start in starts]
        assert times(heard("a.jsonl", json.dumps({"words": words}))) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("佐藤：私が書きます。\n鈴木：私は予約します。", [("佐藤", "私が書きます。"), ("鈴木", "私は予約します。")]),
        (
            "Call notes\n\nA: I can go\nif you do.\nB: Yes.\nA: Good.",
            [(None, "Call notes"), ("A", "I can go\nif you do."), ("B", "Yes."), ("A", "Good.")],
        ),
        ("[00:01] Ann: I left.\n[00:05] Bo: I stayed.", [("Ann", "I left."), ("Bo", "I stayed.")]),
        (
            "Speaker 1 (00:01):\nI left.\n\nSpeaker 2 (00:05):\nI stayed.",
            [("Speaker 1", "I left."), ("Speaker 2", "I stayed.")],
        ),
        ("Tip: save your work often.\nWarning: the lid gets hot.", None),
        ("Colour: red\nSize: large\nColour: blue\nSize: small", None),
        ("日時：明日の朝です。\n場所：駅の前です。", None),
        ("Ann had one rule: never run.\nShe told Bob: wait for me.", None),
        ("Breakfast 8:00\nLunch 12:00\nDinner 18:00\nAll are welcome.", None),
        ("（1）米を研ぐ。\n（2）土鍋で炊く。", None),
        ("The word\ttext is here.\nSo is this.", None),
    ],
)
def test_plain_text_is_a_conversation_only_if_it_names_speakers(heard, content, expected):
    assert said(heard("a.txt", content)) == (expected or content)


def test_a_table_of_speakers_is_a_conversation_for_each_of_its_conversations(read_as_items):
    table = "会話ID,話者,発言,開始,topic\n1,佐藤,行く。,0:01,旅\n2,森,雨だ。,0:02,空\n1,鈴木,待つ。,0:05,旅\n"
    table += "1,x,y,z,w,v\n合計,,,,\n"
    first, second, broken = read_as_items("a.csv", table)
    assert (said(first), times(first), said(second)) == (
        [("佐藤", "行く。"), ("鈴木", "待つ。")],
        [1, 5],
        [("森", "雨だ。")],
    )
    assert broken.error.startswith("a.csv:5: Too many cells")
    assert [item.text for item in read_as_items("a.csv", table, split="lines")[:3]] == ["行く。", "雨だ。", "待つ。"]
    assert len(read_as_items("a.tsv", "id\tspeaker\ttext\n1\tA\tHi.\n2\tB\tYes.")) == 1
    assert len(read_as_items("a.tsv", "id\tspeaker\ttext\n1\tA\tHi.\n1\tB\tYes.\n2\tA\tNo.")) == 2


def test_a_conversation_keeps_its_other_cells_and_is_never_cut_into_shards(run, tmp_path):
    (tmp_path / "a.csv").write_text("meeting,speaker,text,room,mood\nm1,A,Hi.,7,glad\nm1,B,Yes.,7,calm\n")
    (row,) = run("resolve", tmp_path / "a.csv").rows
    assert (row["id"], row["room"], [turn["mood"] for turn in row["turns"]]) == ("m1", "7", ["glad", "calm"])
    (file,), _ = find_inputs([str(tmp_path / "a.csv")], "elsewhere", ReadOptions())
    assert (ReadOptions().can_cut(file), ReadOptions(split="lines").can_cut(file)) == (False, True)


def amazon(text, start, **more):
    if start is None:
        return {"alternatives": [{"content": text}], "type": "punctuation"}
    return {"alternatives": [{"content": text}], "start_time": str(start), "end_time": str(start + 0.5)} | more


def deepgram(text, start, **more):
    return {"word": text.strip(".").lower(), "punctuated_word": text, "start": start, "end": start + 0.5} | more


TRANSCRIPT = {"transcripts": [{"transcript": "Hi. Yes."}]}
STOP = amazon(".", None)


@pytest.mark.parametrize(
    ("answer", "names"),
    [
        (
            {
                "results": TRANSCRIPT
                | {
                    "items": [
                        amazon("Hi", 1.0, speaker_label="spk_0"),
                        STOP,
                        amazon("Yes", 2.0, speaker_label="spk_1"),
                        STOP,
                    ]
                }
            },
            ["spk_0", "spk_1"],
        ),
        (
            {
                "results": TRANSCRIPT
                | {
                    "items": [amazon("Hi", 1.0), STOP, amazon("Yes", 2.0), STOP],
                    "speaker_labels": {
                        "segments": [
                            {"items": [{"start_time": f"{at + 1}.0", "speaker_label": f"spk_{at}"}]} for at in (0, 1)
                        ]
                    },
                }
            },
            ["spk_0", "spk_1"],
        ),
        (
            {
                "results": TRANSCRIPT
                | {
                    "channel_labels": {
                        "channels": [
                            {"channel_label": "ch_0", "items": [amazon("Yes", 2.0), STOP]},
                            {"channel_label": "ch_1", "items": [amazon("Hi", 1.0), STOP]},
                        ]
                    }
                }
            },
            ["ch_1", "ch_0"],
        ),
        (
            {
                "results": {
                    "channels": [
                        {"alternatives": [{"words": [deepgram("Hi.", 1, speaker=0), deepgram("Yes.", 2, speaker=1)]}]}
                    ]
                }
            },
            ["0", "1"],
        ),
        (
            {
                "results": {
                    "channels": [{"alternatives": [{"words": [deepgram(*word)]}]} for word in (("Hi.", 1), ("Yes.", 2))]
                }
            },
            ["channel 1", "channel 2"],
        ),
        (
            {
                "text": "Hi. Yes.",
                "words": None,
                "utterances": [
                    {"text": text, "speaker": name, "start": at, "end": at + 500.0}
                    for text, name, at in (("Hi.", "A", 1000), ("Yes.", "B", 2000))
                ],
            },
            ["A", "B"],
        ),
    ],
)
def test_the_services_json_keeps_speakers_and_times(heard, answer, names):
    item = heard("a.json", json.dumps(answer, indent=1))
    assert (said(item), times(item)) == (list(zip(names, ["Hi.", "Yes."], strict=True)), [1, 2])


@pytest.mark.parametrize("fields", [{"transcription": [{"value": "Hi."}]}, {"words": [], "parts": ["Hi."]}, {"a": 1}])
def test_json_of_an_unknown_layout_is_an_error_row(heard, fields):
    assert "Unknown JSON layout" in heard("a.json", json.dumps(fields, indent=1)).error


def segments(*texts):
    return [
        {"start": at, "end": at + 1, "text": text, "words": [{"word": f" {word}"} for word in text.split()]}
        for at, text in enumerate(texts)
    ]


def test_a_segment_is_a_sentence_unless_punctuation_says_otherwise(heard):
    assert said(heard("a.json", json.dumps({"segments": segments("ann left", "she ran")}))) == unvoiced(
        "ann left", "she ran"
    )
    assert heard("a.json", json.dumps({"segments": segments("Ann left the", "room.")})).text == "Ann left the room."
    assert heard("a.json", json.dumps({"segments": [], "language": "en"})).text == ""


def test_a_pitch_that_is_not_ours_is_not_taken_for_a_contour(heard):
    assert heard("a.jsonl", '{"words": [{"text": "Hi", "pitch": [[]]}]}').speech.pitch is None


def test_the_script_wins_over_a_stated_language(heard):
    assert heard("a.json", json.dumps({"segments": segments("Ann left the room."), "language": "ja"})).language == "en"
    assert heard("a.jsonl", '{"text": "姉が来た。", "language": "en"}').language == "ja"
    assert heard("a.jsonl", '{"text": "他来了。", "language": "zh"}').language == "zh"


def test_latin_words_in_japanese_keep_their_space(heard):
    ctm = "".join(f"a 1 {at} 1 {word}\n" for at, word in enumerate(["姉", "の", "Apple", "Watch", "だ"]))
    assert heard("a.ctm", ctm).text == "姉のApple Watchだ"


def test_only_tiers_of_speech_are_speakers(heard):
    kan = [("駅に着いた。", 0, 2), ("雨が降った。", 4, 6)]
    tiers = {
        "Kan": kan,
        "English": [(f"Line {start}.", start, end) for _, start, end in kan],
        "Mau": [("うん。", 0.5, 1)],
    }
    assert said(heard("a.TextGrid", textgrid(**tiers))) == [("Kan", kan[0][0]), ("Mau", "うん。"), ("Kan", kan[1][0])]


def test_every_form_of_textgrid_is_read_or_named(heard):
    label = 'She said ""item [2]"" twice! Really.'
    short = (
        f'File type = "ooTextFile short"\n"TextGrid"\n0\n3\n<exists>\n1\n"IntervalTier"\n"A"\n0\n3\n1\n0\n3\n"{label}"'
    )
    for content in (short, textgrid(A=[(label, 0, 3)])):
        assert heard("a.TextGrid", content).text == label.replace('""', '"')
    assert "it is binary" in heard("a.TextGrid", "ooBinaryFile\x08TextGrid").error


RTTM = "SPEAKER {0} 1 0.0 1.0 <NA> <NA> dana <NA> <NA>\nSPEAKER {0} 1 1.6 2.0 <NA> <NA> omar <NA> <NA>\n"


@pytest.mark.parametrize("name", ["talk", "waveform"])
@pytest.mark.parametrize(
    ("ending", "content"),
    [("json", TIMED["whisper.json"]), ("srt", CUES["a.srt"].replace("A: ", "").replace("[B]: ", ""))],
    ids=["json", "srt"],
)
def test_an_rttm_file_gives_the_transcript_beside_it_speakers(heard, tmp_path, name, ending, content):
    (tmp_path / "talk.rttm").write_text(RTTM.format(name))
    assert said(heard(f"talk.{ending}", content)) == [("dana", "Ann left."), ("omar", "She ran.")]


def test_an_rttm_file_goes_with_a_recording_and_its_faults_are_named(heard, tmp_path):
    (tmp_path / "talk.rttm").write_text(RTTM.format("talk"))
    assert heard("talk.m4a", "").diarisation == [(0, 1, "dana"), (1.6, 3.6, "omar")]
    (tmp_path / "talk.rttm").write_text("SPEAKER talk 1")
    assert "Malformed RTTM" in heard("talk.m4a", "").error
    (tmp_path / "talk.rttm").write_text(RTTM.format("x") + RTTM.format("y"))
    assert "lacks 'talk'" in heard("talk.m4a", "").error


def test_each_recording_is_read_once_and_never_with_anothers_audio(tmp_path):
    files = {"a/1.json": TIMED["whisper.json"], "b/1.json": TIMED["whisper.json"], "c/2.jsonl": '{"audio": "2.ogg"}'}
    for name in [*files, "a/1.ogg", "a/1.mp3", "a/1.txt", "a/1.tsv", "b/1.vtt", "c/2.ogg", "c/3.ogg", "c/3.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(files.get(name, ""))
    found, _ = find_inputs([str(tmp_path)], "elsewhere", ReadOptions())
    assert [
        (file.name.removeprefix(f"{tmp_path}/"), [audio[-7:] for audio in file.audio.values()]) for file in found
    ] == [*(("a/1.json", ["a/1.mp3"]), ("b/1.json", []), ("c/2.jsonl", []), ("c/3.ogg", []), ("c/3.txt", []))]


def test_pairing_goes_by_folder_and_stem_or_by_a_parsed_field(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "a/m.jsonl": '{"audio": "1.wav"}\n' + json.dumps({"audio": "会議.wav"}),
        "a/n.csv": "audio\n2.wav",
        "c/a.json": '{"words": 120}',
        "d/9.ctm": TIMED["a.ctm"],
    }
    for name in [*files, "a/1.wav", "a/会議.wav", "a/2.wav", "b/1.wav", "c/a.txt", "d/8.wav", "b/9.wav", "b/7.rttm"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(files.get(name, ""))
    found, skipped = find_inputs(list("abcd"), "elsewhere", ReadOptions())
    assert [file.name for file in found] == [
        "a/m.jsonl",
        "a/n.csv",
        "b/1.wav",
        "b/9.wav",
        "c/a.json",
        "c/a.txt",
        "d/8.wav",
        "d/9.ctm",
    ]
    assert not any(file.audio for file in found)
    assert list(skipped) == ["a/1.wav", "a/2.wav", "a/会議.wav", "b/7.rttm"]


def test_substation_subtitles_have_their_actors_as_speakers(heard):
    events = [
        r"Dialogue: 0,0:00:04.00,0:00:05.00,Default,母,0,0,0,,焼いた, 食べた",
        r"Dialogue: 0,0:00:02.00,0:00:03.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9",
        r"Comment: 0,0:00:02.00,0:00:03.00,Default,,0,0,0,,要確認",
        r"Dialogue: 0,0:00:01.00,0:00:03.50,Default,父,0,0,0,,{\i1}魚を\N釣った",
    ]
    item = heard("a.ass", "\r\n".join(["[Script Info]", "ScriptType: v4.00+", "[Events]", *events]))
    assert (said(item), times(item)) == ([("父", "魚を釣った"), ("母", "焼いた, 食べた")], [1, 4])

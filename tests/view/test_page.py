import re

import pytest
from playwright.sync_api import expect

ROW = {
    "id": "a",
    "text": "😀姉は本を買った。読んだ。彼女だ。",
    "sentences": [{"start": 0, "end": 9}, {"start": 9, "end": 13}, {"start": 13, "end": 17}],
    "predicates": [
        {"text": "買った", "arguments": [{"case": "ga", "kind": "overt", "text": "姉", "score": 0.9}]},
        {"text": "読んだ", "arguments": [{"case": "o", "kind": "inter", "text": "本", "score": 0.6}]},
    ],
    "clusters": [{"mentions": [{"text": "姉"}, {"text": "彼女", "score": 0.7}]}],
}
ENGLISH = {
    "id": "e",
    "text": "Ann met her brother. She smiled. He left.",
    "clusters": [
        {"mentions": [{"text": "Ann"}, {"start": 8, "end": 11, "score": 0.9}, {"text": "She", "score": 0.5}]},
        {"mentions": [{"text": "her brother"}, {"text": "He", "score": 0.8}]},
    ],
}


def word(page, text, nth=0):
    return page.locator(".block p > span", has_text=re.compile(f"^{text}$")).nth(nth)


def labels(page, selector):
    page.wait_for_selector(".block p > span")
    return page.locator(f"main {selector}").evaluate_all("marks => marks.map(mark => mark.dataset.label)")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def answers(row):
    return [(p["text"], a["case"], a["text"] or a["referent"]) for p in row["predicates"] for a in p["arguments"]]


def chains(row):
    return [[mention["text"] for mention in cluster["mentions"]] for cluster in row["clusters"]]


def checked(row):
    return [(row["text"][label["start"] : label["end"]], label["relation"]) for label in row["checked"]]


# Looking


def test_pointing_and_the_slider_leave_nothing_stale(show, jsonl):
    page = show(jsonl([ROW]))
    assert labels(page, ".omitted") == ["本を"]
    word(page, "読んだ").hover()
    expect(page.locator("main .lit")).to_have_text(["本", ""])
    expect(page.locator("#status")).to_have_text("読んだ: 本を (omitted; in an earlier sentence, score 0.60)")
    word(page, "読んだ").click()
    expect(page.locator("[data-relation=o] b")).to_have_text("本")
    page.locator("#threshold").fill("0.65")
    expect(page.locator("#value")).to_have_text("0.65")
    expect(page.locator("[data-relation=o] b, main .omitted, main .lit")).to_have_count(0)
    expect(page.locator("#status")).not_to_contain_text("本")
    expect(page.locator("main .mention")).to_have_count(2)
    press(page, "End")
    expect(page.locator("main .mention")).to_have_count(0)
    page.reload()
    expect(page.locator("#value")).to_have_text("0.00")
    expect(page.locator("#threshold")).to_have_value("0")


def test_a_click_pins_a_chain_with_its_name_and_keys_step_along_it(show, jsonl):
    ann, brother = ENGLISH["clusters"]
    they = {"mentions": [{"text": "They"}], "parts": [{"text": "Ann"}, {"text": "her brother"}]}
    row = {"text": ENGLISH["text"] + " They parted.", "clusters": [ann | {"name": "Ann Lee"}, brother, they]}
    page = show(jsonl([row]))
    assert labels(page, ".number") == ["1", "1", "2", "1", "2", "3"]
    word(page, "her").click()
    page.mouse.move(0, 0)
    expect(page.locator("main .lit")).to_have_text(["Ann", "her", "She"])
    expect(page.locator("#panel")).to_contain_text("Chain 1: Ann Lee")
    press(page, "] ]")
    expect(page.locator(".selected")).to_have_text("Ann")
    word(page, "They").click()
    expect(page.locator("#panel")).to_contain_text("stands for Ann + her brother together")


def test_a_word_that_is_a_predicate_and_a_mention_shows_both(show, jsonl):
    arguments = [{"case": "o", "kind": "inter", "text": "彼", "entity": "森川", "score": 0.8}]
    arguments.append({"case": "ga", "referent": "author", "person": "we"})
    row = {
        "text": "彼の調査は長い。再び調査した。",
        "predicates": [{"text": "調査した", "arguments": arguments}],
        "clusters": [{"mentions": [{"start": 2, "end": 4}, {"start": 10, "end": 12}]}],
    }
    page = show(jsonl([row]))
    assert labels(page, ".omitted") == ["私たちが", "森川を"]
    page.click("main .predicate.mention")
    expect(page.locator("#panel .answer b")).to_have_text(["the writer or speaker", "彼 = 森川", "Chain 1: 調査"])
    page.click("#language")
    expect(page.locator("#panel .answer b").first).to_have_text("書き手・話し手")
    press(page, "Escape")
    expect(page.locator("#panel")).to_contain_text("橋渡し照応")


def test_search_filters_and_j_among_many_documents(show, jsonl):
    rows = [ROW | {"id": f"d{number}"} for number in range(200)]
    rows[150] = {"id": "d150", "text": "ｶﾞｽを止めた。", "predicates": []}
    page = show(jsonl(rows))
    assert 0 < len(labels(page, ".omitted")) < 30
    assert page.evaluate("window.find('ｶﾞｽ')")  # the browser's own search, which scrolls there
    page.locator("section").nth(100).evaluate("section => section.scrollIntoView()")
    press(page, "j ArrowRight ArrowRight")
    expect(page.locator(".reading h2")).to_have_text("d101")
    expect(page.locator(".reading .selected")).to_have_text("本")
    expect(page.locator("#filters button")).to_have_text(["All", "Unsure199", "Unchecked597", "Checked0"])
    page.click("[name=unsure]")
    expect(page.locator("#listed")).to_have_text("Documents: 199 of 200")
    page.click("[name=all]")
    page.fill("#search", "ガス")
    expect(page.locator("section h2, .hit")).to_have_text(["d150", "ｶﾞｽ"])
    page.fill("#search", "カ")
    expect(page.locator("main")).to_have_text("No document matches.")
    page.fill("#search", "D199")
    expect(page.locator("section h2")).to_have_text(["d199"])


def test_a_long_document_is_drawn_only_where_it_is_read(show, jsonl):
    page = show(jsonl([ROW | {"text": ROW["text"] + "雨が降る。" * 6000 + "虹が出た。"}]))
    page.fill("#search", "虹")
    press(page, "Enter")
    expect(page.locator(".selected")).to_be_in_viewport()
    assert page.locator(".block:has(span)").count() < page.locator(".block").count() / 3


def test_a_wrong_label_is_refused_by_name(run, jsonl, tmp_path):
    row = ROW | {"checked": [{"text": "読んだ", "relation": "wo"}]}
    assert "the checked relation 'wo' is none of" in run("view", jsonl([row]), "-o", tmp_path / "page.html").err


def test_users_text_stays_text(show, jsonl, resolver):
    nasty = '</script><img src="x" onerror="document.title=1"><!--<script> {data} {0} $& &amp; "'
    page = show(jsonl([{"id": nasty, "text": nasty, "predicates": [], "error": nasty}]))
    expect(page.locator("section > *")).to_have_text([nasty] * 3)
    page.goto("about:blank")
    page.set_content(resolver("姉は本を買った。" + nasty)._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator("section p")).to_contain_text(nasty)
    assert page.locator("img").count() == frame.locator("img").count() == 0
    # A notebook's frame has no storage.
    word(frame, "本").click()
    frame.locator("[name=acceptOne]").first.click()
    expect(frame.locator("#warning")).to_contain_text("Save before you leave")
    with page.expect_download():
        frame.locator("#save").click()


def test_speech_shows_accents_over_the_contour(show, jsonl):
    plain = {"text": "a", "offset": 0, "accent": False, "boundary": False, "pitch": [0, 100]}
    stressed = {"text": "shed", "offset": 2, "start": 1.25, "accent": True, "nuclear": True, "pitch": [120, 180]}
    page = show(jsonl([{"text": "a shed", "words": [plain, stressed]}]))
    page.hover(".word.nuclear")
    expect(page.locator("#status")).to_have_text("shed · 1.3 s · accent · main accent")
    expect(page.locator("#panel")).to_contain_text("pitch of the voice")
    assert "L" in page.locator(".word.accent path").get_attribute("d")


GOLD = ROW | {
    "predicates": [
        {"text": "買った", "arguments": [{"case": "ga", "text": "姉"}, {"case": "o", "text": "本"}]},
        {"text": "読んだ", "arguments": [{"case": "ga", "referent": "author"}]},
    ]
}


def test_misses_and_false_alarms_follow_the_slider(show, jsonl):
    bought = {"text": "買った", "arguments": [*ROW["predicates"][0]["arguments"], {"case": "ni", "text": "本"}]}
    rows = [ROW | {"predicates": [bought, ROW["predicates"][1]]}, {"text": "雨だ。", "predicates": []}]
    page = show(jsonl(rows), "--gold", jsonl([GOLD], "gold.jsonl"))
    counts = page.locator("[name=misses] b, [name=falseAlarms] b")
    assert labels(page, ".missed") == ["本を", "私が"]
    assert (labels(page, ".omitted.wrong"), labels(page, ".stated.wrong")) == (["本を"], ["本に"])
    expect(counts).to_have_text(["2", "2"])
    expect(page.locator(".remark")).to_have_text(["", "no gold for this document"])
    page.locator("#threshold").fill("0.95")
    assert labels(page, ".missed") == ["姉が", "本を", "私が", "= 姉"]
    expect(counts).to_have_text(["4", "1"])


def test_a_right_mention_inside_a_wrong_one_is_not_struck_through(show, jsonl, tmp_path):
    misc = {"Ann": "Entity=(e1)", "her": "Entity=(e1)", "She": "Entity=(e1)"}
    lines = [
        f"{n}\t{form}" + "\t_" * 7 + f"\t{misc.get(form, '_')}" for n, form in enumerate(ENGLISH["text"].split(), 1)
    ]
    (tmp_path / "gold.conllu").write_text("\n".join(lines) + "\n")
    page = show(jsonl([ENGLISH]), "--gold", tmp_path / "gold.conllu")
    expect(page.locator("main .mention.wrong")).to_have_text([" ", "brother", "He"])
    assert labels(page, ".missed") == []
    page.locator("#threshold").fill("0.85")
    expect(page.locator("main .wrong")).to_have_count(0)
    assert labels(page, ".missed") == ["= Ann"]


WORST_CONTRAST = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, at) => sum + value * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll("*")].map((node) => {
    const ratio = luminance(getComputedStyle(node).color) / luminance(behind(node));
    return node.textContent || node.dataset.label ? Math.max(ratio, 1 / ratio) : 21;
  });
  return Math.min(...ratios);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_phone_shows_everything_legibly(show, jsonl, scheme):
    wide = {"id": "x" * 200, "text": "y" * 200 + " z", "clusters": [{"mentions": [{"text": "y" * 200}, {"text": "z"}]}]}
    page = show(jsonl([wide, *[ENGLISH] * 5, ROW]), "--gold", jsonl([GOLD], "gold.jsonl"))
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme=scheme)
    for step in ("#options", "#key", "[name=start]", "[name=falseAlarms]", "main .omitted", "[name=change]"):
        page.click(step)
        overflow = "nodes => Math.max(...nodes.map(node => node.scrollWidth - node.clientWidth))"
        assert page.locator("html, header, main, aside, section").evaluate_all(overflow) == 0
        assert page.evaluate(WORST_CONTRAST) >= 4.5
    header, selected, panel = (page.locator(name).first.bounding_box() for name in ("header", ".selected", "aside"))
    assert header["height"] <= selected["y"] <= panel["y"] - selected["height"]


# Correcting


def test_the_mouse_accepts_removes_adds_and_repoints_arguments(show, save, jsonl):
    page = show(jsonl([ROW | {"title": "読書", "private": 1}, ENGLISH]))
    word(page, "買った").click()
    page.click("[data-relation=ga] [name=acceptOne]")
    page.click("[data-relation=o] [name=add]")
    word(page, "彼女").click()
    expect(page.locator("#status")).to_contain_text("this sentence or an earlier one")
    word(page, "本").click()
    word(page, "読んだ").click()
    page.click("[data-relation=o] [name=remove]")
    page.click("[data-relation=ga] [name=add]")
    page.click("[name=author]")
    page.click("[data-relation=ga] [name=change]")
    word(page, "姉").click()
    (row,) = save()
    assert answers(row) == [("買った", "ga", "姉"), ("買った", "o", "本"), ("読んだ", "ga", "姉")]
    assert [argument["kind"] for p in row["predicates"] for argument in p["arguments"]] == ["overt", "overt", "inter"]
    assert checked(row) == [("買った", "ga"), ("買った", "o"), ("読んだ", "ga"), ("読んだ", "o")]
    assert (chains(row), row["title"]) == ([["姉", "彼女"]], "読書")
    assert "private" not in page.content()


def test_the_keyboard_takes_the_least_sure_first_and_work_survives_a_reload(show, save, jsonl, tmp_path):
    page = show(jsonl([ROW, ENGLISH]))
    page.check("#order")
    expect(page.locator("section h2")).to_have_text(["e", "a"])
    press(page, "n")
    expect(page.locator(".selected")).to_have_text("She")
    press(page, "a")
    expect(page.locator(".selected")).to_have_text("読んだ")
    press(page, "1 ArrowLeft ArrowLeft ArrowLeft Enter 2 x")
    page.reload()
    assert labels(page, ".omitted") == ["姉が"]
    press(page, "u")
    assert labels(page, ".omitted") == ["姉が", "本を"]
    english, japanese = save(files=2)
    assert (checked(english), checked(japanese)) == ([("She", "coreference")], [("読んだ", "ga")])
    show(tmp_path / "corrected-ja.jsonl")
    assert save() == [japanese]


def test_hidden_answers_are_never_taken_for_right(show, save, jsonl):
    page = show(jsonl([ROW, ENGLISH]))
    page.locator("#threshold").fill("0.65")
    word(page, "読んだ").click()
    page.click("[data-relation=o] [name=acceptOne]")
    word(page, "Ann").click()
    page.click("[name=acceptDocument]")
    english, japanese = save(files=2)
    assert (answers(japanese), checked(japanese)) == ([("買った", "ga", "姉")], [("読んだ", "o")])
    assert (chains(english), "checked" in english) == ([["Ann", "her"], ["her brother", "He"]], False)


def test_mentions_are_added_moved_split_and_removed(show, save, run, jsonl, tmp_path):
    results = jsonl([ENGLISH | {"text": ENGLISH["text"] + " The tall boy ran."}])
    page = show(results)
    word(page, "The").click()
    press(page, "Shift+ArrowRight Shift+ArrowRight 6")
    word(page, "He").click()
    assert chains(save()[0]) == [["Ann", "her", "She"], ["her brother", "He", "The tall boy"]]
    word(page, "He").click()
    page.click("[name=split]")
    word(page, "She").click()
    page.click("[name=change]")
    first, last = word(page, "tall").bounding_box(), word(page, "boy").bounding_box()
    page.mouse.move(first["x"] + first["width"] / 2, first["y"] + 9)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] / 2, last["y"] + 9)
    page.mouse.up()
    word(page, "Ann").click()
    page.click("[name=unlink]")
    (row,) = save()
    assert chains(row) == [["He", "The tall boy"], ["She", "tall boy"]]
    assert [text for text, _ in checked(row)] == ["Ann", "her", "He", "The tall boy", "tall boy"]
    # The saved file is gold for what was checked, and only for that: "She" was moved, but it is no label.
    corrected = tmp_path / "corrected.jsonl"
    page.evaluate("localStorage.clear()")
    show(results, "--gold", corrected)
    expect(page.locator("main .mention.wrong")).to_have_text(["her", "He"])
    assert labels(page, ".missed") == ["= He", "= She"]
    assert run("evaluate", corrected, "--predicted", corrected, "--json").rows[0]["conll"]["f1"] == 100


def test_the_whole_round(show, save, run, trained, jsonl, tmp_path):
    """The tiny model has learnt that whoever bought a thing dropped it. The corrections say that the writer did."""
    texts = [f"{person}が{thing}を買った。駅で落とした。" for person in ("姉", "兄") for thing in ("本", "皿")]
    source = jsonl({"text": text} for text in [*texts, "先生が切符を買った。"])
    run("resolve", source, "--model", trained, "-o", tmp_path / "before.jsonl")
    page = show(tmp_path / "before.jsonl")
    assert "私が" not in labels(page, ".omitted")
    page.fill("#search", "落とし")
    for _ in texts:
        press(page, "Enter Escape 1 i /")
    page.reload()
    assert [checked(row) for row in save()] == [[("落とした", "ga")]] * 4

    corrected, model = tmp_path / "corrected.jsonl", tmp_path / "model"
    before = run("evaluate", corrected, "--model", trained, "--json").rows[0]["all_arguments"]
    assert (before["gold"], before["f1"]) == (4, 0)
    settings = [f"encoder.name={trained}", f"data.train={corrected}", f"data.dev={corrected}", f"output={model}"]
    finetuned = run("train", "finetune", *settings, "optimiser.rate=2e-3", "optimiser.head_rate=2e-2")
    assert finetuned.status == 0, finetuned.err
    run("resolve", source, "--model", model, "-o", tmp_path / "after.jsonl")
    show(tmp_path / "after.jsonl", "--gold", corrected)
    assert "私が" in labels(page, ".omitted")
    expect(page.locator("[name=checked] b, [name=misses] b, [name=falseAlarms] b")).to_have_text(["0"] * 3)

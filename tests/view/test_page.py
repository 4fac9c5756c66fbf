import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
ROW = {
    "id": "a",
    "text": "😀姉は本を買った。読んだ。彼女だ。",
    "predicates": [
        {"text": "買った", "arguments": [{"case": "ga", "kind": "overt", "text": "姉", "score": 0.9}]},
        {"text": "読んだ", "arguments": [{"case": "o", "kind": "inter", "text": "本", "score": 0.6}]},
    ],
    "clusters": [{"mentions": [{"text": "姉"}, {"text": "彼女", "score": 0.7}]}],
}


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, run, tmp_path):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))

    def open_page(results, *options):
        assert run("view", results, "-o", tmp_path / "page.html", *options).status == 0
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []


def test_pointing_the_keyboard_and_the_slider(show, jsonl):
    page = show(jsonl([ROW, ROW]))
    first = page.locator("section").first
    expect(first.locator("p")).to_have_text("😀姉は本を買った。本を読んだ。彼女だ。")
    first.locator(".predicate", has_text="読んだ").hover()
    expect(page.locator(".lit")).to_have_text(["本", "本を"])
    page.mouse.move(0, 0)
    for key in ("j", "j", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("section").last.locator(".lit")).to_have_text(["姉", "彼女"])
    page.keyboard.press("Tab")
    expect(page.locator("#detail")).to_contain_text("買った: 姉が")
    page.locator("#threshold").fill("0.65")
    expect(first.locator(".omitted")).to_be_hidden()
    expect(first.locator(".mention")).to_have_count(2)
    page.keyboard.press("End")
    expect(first.locator(".mention")).to_have_count(0)


def test_users_text_stays_text(show, jsonl, resolver):
    nasty = '</script><img src="x" onerror="document.title=1"><!--<script> {data} &amp; "'
    page = show(jsonl([{"id": nasty, "text": nasty, "predicates": [], "error": nasty}]))
    expect(page.locator("section > *")).to_have_text([nasty] * 3)
    page.goto("about:blank")
    page.set_content(resolver("姉は本を買った。" + nasty)._repr_html_())
    expect(page.frame_locator("iframe").locator("section p")).to_contain_text(nasty)
    assert page.locator("img").count() == page.frame_locator("iframe").locator("img").count() == 0


def test_of_a_thousand_documents_only_those_in_sight_are_drawn(show, jsonl):
    page = show(jsonl([ROW] * 1000))
    assert page.locator("section").count() == 1000
    assert page.locator("section p").count() < 50
    page.locator("section").last.scroll_into_view_if_needed()
    expect(page.locator("section").last.locator(".omitted")).to_be_visible()


def test_speech_shows_accents_over_the_contour(show, run, recordings, tmp_path):
    run("resolve", recordings / "new.ogg", "-o", tmp_path / "results.parquet")
    page = show(tmp_path / "results.parquet")
    expect(page.locator(".word.nuclear.boundary")).to_have_text(["cottage.", "shed."])
    assert "L" in page.locator(".word.accent path").first.get_attribute("d")


def test_a_gold_file_shows_misses_and_false_alarms(show, jsonl):
    gold = ROW | {
        "predicates": [ROW["predicates"][0], {"text": "読んだ", "arguments": [{"case": "ga", "referent": "author"}]}]
    }
    page = show(jsonl([ROW]), "--gold", jsonl([gold], "gold.jsonl"))
    expect(page.locator("main .missed:visible")).to_have_text(["authorが"])
    expect(page.locator("main .wrong")).to_have_text(["本を"])
    page.locator("#threshold").fill("0.95")
    expect(page.locator("main .missed:visible")).to_have_text(["姉が", "authorが"])

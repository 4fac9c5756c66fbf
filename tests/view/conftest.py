import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def tab():
    """One tab of one Chromium for all tests, since a new one takes longer than most tests do."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET).new_context(locale="en").new_page()


@pytest.fixture
def show(tab, run, tmp_path):
    """Run `zarengine view` and open the page. The test fails if the page has an error or asks the network."""
    faults = []

    def on_error(error):
        faults.append(error.stack)

    def on_request(request):
        if not request.url.startswith("file:"):
            faults.append(request.url)

    def open_page(results, *options):
        made = run("view", results, "-o", tmp_path / "page.html", *options)
        assert made.status == 0, made.err
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    tab.on("pageerror", on_error)
    tab.on("request", on_request)
    tab.set_viewport_size({"width": 1100, "height": 700})
    tab.emulate_media(color_scheme="light")
    tab.mouse.move(0, 0)
    yield open_page
    if tab.url.startswith("file:"):
        tab.evaluate("localStorage.clear()")
    tab.remove_listener("pageerror", on_error)
    tab.remove_listener("request", on_request)
    assert faults == []


@pytest.fixture
def save(tab, tmp_path):
    """Press Save, put so many files into the test's folder, and return their rows in the order of their names."""

    def press(files=1):
        downloads = {}

        def has_all(download):
            downloads[download.suggested_filename] = download
            return len(downloads) == files

        with tab.expect_download(has_all):
            tab.click("#save")
        rows = []
        for name, download in sorted(downloads.items()):
            download.save_as(tmp_path / name)
            rows += map(json.loads, (tmp_path / name).read_text("utf-8").splitlines())
        return rows

    return press

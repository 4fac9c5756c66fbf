"""Times the viewer in Chromium, which must be on the PATH: python benchmarks/viewer.py PAGE.html WORD"""

import shutil
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
DRAWN = "document.querySelector('.block p > span') && performance.now()"
SEARCH = """async (word) => {
  const box = document.getElementById("search");
  const started = performance.now();
  box.value = word;
  box.dispatchEvent(new Event("input"));
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  return performance.now() - started;
}"""


def measure(browser: Browser, path: Path, word: str) -> dict[str, float]:
    """Open the page in a new tab and search it. Return the times in seconds."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(path.resolve().as_uri())
    opened = page.wait_for_function(DRAWN).json_value() / 1000
    metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    searched = page.evaluate(SEARCH, word) / 1000
    page.close()
    return {"open": opened, "open, the page's CPU time": metrics["TaskDuration"], "search": searched}


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        runs = [measure(chromium, Path(sys.argv[1]), sys.argv[2]) for _ in range(5)]
    for name in runs[0]:
        print(f"{name}: {median(run[name] for run in runs):.2f} s")

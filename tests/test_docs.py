import re
import shlex
import shutil
from pathlib import Path

import pytest

from zarengine.japanese.corpora import read_labelled

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "name", ["README.md", "docs/resolving.md", "docs/mining.md", "docs/using.md", "docs/speech.md"]
)
def test_python_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (code,) = blocks(ROOT / name, "python")
    exec(code, names := {})
    assert names["document"].error is None if "document" in names else len(names["masks"]) > 0


def test_the_corrected_example_is_a_gold_document(tmp_path):
    (tmp_path / "a.jsonl").write_text(blocks(ROOT / "docs/formats.md", "json")[0], "utf-8")
    assert read_labelled([str(tmp_path / "a.jsonl")])[0].phrases[-1].answers.keys() == {"ga", "o"}


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", ["README.md", "README.ja.md", "docs/using.md", "docs/speech.md"])
def test_commands_on_the_examples_run(name, run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (block,) = (block for block in blocks(ROOT / name, "sh") if " examples/" in block and "zarengine " in block)
    for line in block.splitlines():
        assert run(*shlex.split(line, comments=True)[1:]).status == 0, line


def test_the_readme_shows_what_the_command_prints(run):
    (block,) = blocks(ROOT / "README.md", "console")
    command, _, shown = block.strip().split("\n")
    assert run(*shlex.split(command)[2:]).rows[0]["restored"] == shown

"""The manual covers every public name, the contributors' examples work, and each module has a name of its own."""

import dataclasses
import inspect
import re
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType

import zarengine
from zarengine import cli
from zarengine.api import document
from zarengine.augment.augmenting import AugmentOptions
from zarengine.corpus import formats
from zarengine.mine.shard_format import MineOptions
from zarengine.schema.restore_options import RestoreOptions

ROOT = Path(__file__).parent.parent
API = (ROOT / "docs/api.md").read_text("utf-8")


def public(names):
    return {name for name in names if not name.startswith("_")}


def in_code_spans(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))


def test_the_api_page_has_every_public_name_with_its_members_and_keywords():
    assert [name for name in zarengine.__all__ if f"`zarengine.{name}" not in API] == []
    wanted = set()
    for found in (getattr(zarengine, name) for name in zarengine.__all__ if name != "ZarError"):
        members = {name: vars(found)[name] for name in public(vars(found))} if inspect.isclass(found) else {}
        wanted |= members.keys()
        for function in filter(callable, [found, *members.values()]):
            wanted |= public(inspect.signature(function).parameters)
    for options in (AugmentOptions, MineOptions, RestoreOptions):
        wanted |= {field.name for field in dataclasses.fields(options)}
    assert wanted - in_code_spans(API) == {"self", "row", "excluded"}  # `excluded` is given as `exclude`


def test_the_api_page_has_every_field_of_a_documents_parts():
    classes = [found for found in vars(document).values() if getattr(found, "__module__", "") == document.__name__]
    for found in filter(inspect.isclass, classes):
        if found is not document.Document:
            (row,) = re.findall(rf"^\| `{found.__name__}` .*", API, re.MULTILINE)
            assert set(found.__annotations__) <= in_code_spans(row)


def test_the_examples_for_contributors_work(run, tmp_path, monkeypatch):
    module = ModuleType("zarengine.corpus.formats.lrc")
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.DOTALL):
        exec(code, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(formats.FORMATS, "lrc", formats.Format("lrc.LrcReader", (".lrc",)))
    monkeypatch.setitem(formats.ENDINGS, ".lrc", "lrc")
    monkeypatch.setattr(cli.app, "registered_commands", [*cli.app.registered_commands])
    cli.app.command()(cli.with_groups(module.count))

    (tmp_path / "a.lrc").write_text("[00:01.00]雨が降る\n[01:02.50]傘がない\n", "utf-8")
    (tmp_path / "b.lrc").write_text("雨が降る", "utf-8")
    song, broken = run("count", tmp_path).rows
    assert (song["text"], song["sentence_count"]) == ("雨が降る\n傘がない", 2)
    assert "no line has a time" in broken["error"]


def test_no_two_modules_share_a_name():
    names = Counter(path.name for path in (ROOT / "zarengine").rglob("[!_]*.py"))
    assert [name for name, count in names.items() if count > 1] == []

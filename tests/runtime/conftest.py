import pytest

from zarengine.runtime import shards


@pytest.fixture
def corpus(jsonl, stories, tmp_path, monkeypatch):
    """Five small files, which make several shards. A field appears only in the later ones."""
    monkeypatch.setattr(shards, "_SMALLEST", 200)
    for number, text in enumerate(stories):
        jsonl([{"text": text, **({"late": number} if number > 2 else {})}] * 2, f"in/{number}.jsonl")
    return tmp_path / "in"

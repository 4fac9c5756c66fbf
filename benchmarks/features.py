"""Every feature through each interface, on small and large input: python benchmarks/features.py DATA.

DATA holds japanese/kyoto-wikipedia/, english/gum.train.conllu.gz and prosody/bestiary/. The table goes to standard
output as Markdown, in seconds. The command's and Ray's times include their start; Python's leave out loading.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import zarengine
from zarengine.bench.base import Bench, timed
from zarengine.bench.speech import long_recording
from zarengine.corpus.reader import ReadOptions

SIZE = 300_000  # characters of Japanese; English gets three times as many, and speech an hour


def table(data: Path, scratch: Path) -> None:
    """Time and print each row."""
    places = ("japanese/kyoto-wikipedia", "english/gum.train.conllu.gz", "prosody/bestiary/words.jsonl")
    japanese, english, spoken = (
        Bench([str(data / place)], ReadOptions(), None, None, None, 0, scratch) for place in places
    )
    articles, texts, resolver = japanese.sample(SIZE), english.sample(3 * SIZE), zarengine.load()

    def save(records: list[dict]) -> Path:
        (path := japanese.new_path(".jsonl")).write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def row(
        name: str, command: str, inputs: list[Path], python: Callable[[], object] | None, ending: str = ""
    ) -> list[Path]:
        outputs = [japanese.new_path(ending) for _ in inputs]
        one, many, huge = (
            f"{japanese.command(command, i, '-o', o)[0]:.1f}" for i, o in zip(inputs, outputs, strict=True)
        )
        on_ray = (
            ""
            if ending
            else f"{japanese.command(command, inputs[1], '-o', japanese.new_path(), '--address', 'local')[0]:.1f}"
        )
        print(
            f"| {name} | {one} | {many} | {f'{timed(python):.1f}' if python else ''} | {on_ray} | {huge} |", flush=True
        )
        return outputs

    print(f"Japanese {sum(map(len, articles)):,} characters, English {sum(map(len, texts)):,}\n")
    print("| Feature | One sentence | Corpus: command | Python | Ray | As one document |\n" + "| --- " * 6 + "|")
    raw = [japanese.save(part) for part in (["姉は切符を買った。"], articles, ["\n".join(articles)])]
    results = row("`resolve`, Japanese", "resolve", raw, lambda: [d.predicates for d in resolver.pipe(articles)])
    row("`restore`", "restore", raw, lambda: [document.restore() for document in resolver.pipe(articles)])
    row("`restore`, from results", "restore", results, None)
    row("`view`", "view", results, lambda: zarengine.to_html(results[1]), ".html")
    row("`flatten`", "flatten", results, lambda: zarengine.flatten(results[1]), ".parquet")
    row("`mine`", "mine", raw, lambda: zarengine.mine_corpus(raw[1], japanese.new_path()))
    inputs = [english.save(part) for part in (["Tom ran and he fell."], texts, ["\n".join(texts)])]
    row("`resolve`, English", "resolve", inputs, lambda: [document.clusters for document in resolver.pipe(texts)])

    def recorded(seconds: float) -> dict:
        return dict(zip(("audio", "words"), long_recording(spoken, seconds), strict=False))

    minutes = [recorded(60)] * 60
    heard = [save(part) for part in ([recorded(1)], minutes, [recorded(3600)])]
    row("`prosody`", "prosody", heard, None)
    row("`resolve`, English with audio", "resolve", heard, lambda: list(resolver.pipe(minutes)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    with TemporaryDirectory() as folder:
        table(parser.parse_args().data, Path(folder))

"""Every feature through each interface, on small and large input: python benchmarks/features.py DATA.

DATA holds japanese/kyoto-wikipedia/, english/gum.train.conllu.gz and prosody/bestiary/. The table goes to standard
output as Markdown, in seconds. The command's and Ray's times include their start; Python's leave out loading.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import zarengine
from zarengine.bench.base import Bench, timed
from zarengine.bench.speech_suites import long_recording

SIZE = 300_000  # characters of Japanese; English gets three times as many, and speech an hour


def table(data: Path, scratch: Path) -> None:
    """Time and print each row."""
    japanese = Bench([str(data / "japanese/kyoto-wikipedia")], scratch=scratch)
    english = Bench([str(data / "english/gum.train.conllu.gz")], scratch=scratch)
    spoken = Bench([str(data / "prosody/bestiary/words.jsonl")], scratch=scratch)
    articles = japanese.sample(SIZE)
    texts = english.sample(3 * SIZE)
    resolver = zarengine.load()

    def row(
        name: str, command: str, inputs: list[Path], python: Callable[[], object] | None, ending: str = ""
    ) -> list[Path]:
        """Time a command on one sentence, a corpus and one long document, and return its three outputs."""

        def seconds(source: Path, output: Path, *options: str) -> str:
            return f"{japanese.command(command, source, '-o', output, *options).seconds:.1f}"

        outputs = [japanese.new_path(ending) for _ in inputs]
        one, many, huge = map(seconds, inputs, outputs)
        on_ray = "" if ending else seconds(inputs[1], japanese.new_path(), "--address", "local")
        in_python = f"{timed(python):.1f}" if python else ""
        print(f"| {name} | {one} | {many} | {in_python} | {on_ray} | {huge} |", flush=True)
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
        audio, words, _ = long_recording(spoken, seconds)
        return {"audio": audio, "words": words}

    minutes = [recorded(60)] * 60
    heard = [spoken.save_records(part) for part in ([recorded(1)], minutes, [recorded(3600)])]
    row("`prosody`", "prosody", heard, None)
    row("`resolve`, English with audio", "resolve", heard, lambda: list(resolver.pipe(minutes)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    with TemporaryDirectory() as folder:
        table(parser.parse_args().data, Path(folder))

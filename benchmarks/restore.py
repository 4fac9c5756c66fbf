"""How well `zarengine restore` writes: python benchmarks/restore.py FILE... [--model M].

Whole documents with what each sentence leaves unsaid (.jsonl) give precision and recall at each threshold, from one run
of the model. An insertion is right if its sentence needs that subject or object and has not been given it yet. Labels
that are optional count neither way, and insertions with に are not judged.

KNP and CoNLL corpora give the share of the names beside pronouns that are right, and how many pronouns get one. A name
is right if it holds the head of a mention, other than a pronoun, that the corpus puts in the pronoun's entity.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any

import fsspec

import zarengine
from zarengine.corpus.chain_files import is_conll, read_chains
from zarengine.japanese.corpora import read_labelled
from zarengine.japanese.metrics.cohesion import Counts
from zarengine.japanese.metrics.unsaid_scores import count_written
from zarengine.japanese.unsaid import unsaid_from_row
from zarengine.restore.writing import PROPOSERS, restore_rows
from zarengine.schema.chains import ChainDocument
from zarengine.schema.edits import Naming
from zarengine.schema.gold import GoldDocument
from zarengine.schema.restore_options import RestoreOptions
from zarengine.text.markup import prose_of

Row = Mapping[str, Any]
THRESHOLDS = [step / 100 for step in range(20, 95, 5)]
JAPANESE_PRONOUNS = re.compile("彼女?(?:ら|たち)?|同[社氏年月日県市町村国寺校駅線党省署]")
ENGLISH_PRONOUNS = {"he", "him", "his", "she", "her", "hers", "it", "its", "they", "them", "their", "theirs"}
SPEAKER = {"i", "me", "my", "mine"}
ADDRESSEE = {"you", "your", "yours"}


def print_curve(path: str, model: str | None) -> None:
    """Print precision, recall and F1 at each threshold, and F1 for each genre that has 100 labels or more."""
    with fsspec.open(path, "rt", encoding="utf-8", compression="infer") as lines:
        labelled = [json.loads(line) for line in lines]
    documents = [unsaid_from_row(row) for row in labelled]
    records = [{name: row[name] for name in ("text", "turns", "title") if name in row} for row in labelled]
    rows = [found.to_dict() for found in zarengine.load(model, language="ja").pipe(records)]
    labels = Counter(document.genre for document in documents for _ in document.omitted)
    genres = sorted(str(genre) for genre, count in labels.items() if count >= 100)
    print(f"| Threshold | Precision | Recall | F1 | {' | '.join(genres)} |\n|{' --- |' * (4 + len(genres))}")
    for threshold in [*THRESHOLDS, None]:
        restored = restore_rows(rows, RestoreOptions(threshold, names=False))
        tallies = count_written(documents, [{"insertions": found.insertions} for found in restored])
        total, *by_genre = (Counts(*tallies[name].sum(0).tolist()) for name in ("all", *genres))
        figures = [total.precision, total.recall, total.f1, *(counts.f1 for counts in by_genre)]
        name = "default" if threshold is None else f"{threshold:.2f}"
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")


def names_beside(rows: Sequence[Row], language: str) -> Iterator[list[Naming]]:
    """Yield the names that each row gets by default."""
    for proposed in resolve_name(PROPOSERS[language])(rows, [prose_of(row) for row in rows], RestoreOptions()):
        yield [found for found in proposed if isinstance(found, Naming) and found.fits_beside]


def judge_japanese(document: GoldDocument, namings: Sequence[Naming]) -> Iterator[tuple[Naming, bool]]:
    """Yield each name, and whether it is right. A word that the corpus links to nothing has no right name."""
    for naming in namings:
        phrase = document.phrases[document.phrase_of({"end": naming.end})]
        answers = phrase.answers.get("coreference")
        antecedents = [document.phrases[target] for target in (answers.accepted if answers else ()) if target >= 0]
        spelt = re.finditer(r"\s?".join(map(re.escape, naming.name)), document.text)
        yield naming, any(name.start() < other.head_end <= name.end() for name in spelt for other in antecedents)


def judge_english(document: ChainDocument, namings: Sequence[Naming]) -> Iterator[tuple[Naming, bool]]:
    """Yield each name, and whether it is right. A speaker's name is right for the entity that they call "I"."""
    tokens = document.tokens
    starts = document.speech().offsets[:, 0].tolist()
    entity_at = {}
    names = defaultdict(set)
    for mention in document.mentions:
        inside = range(mention.first, mention.last + 1)
        head = next((at for at in inside if tokens[at].head not in inside or tokens[at].head == at), mention.last)
        word = tokens[head].text.lower()
        if len(inside) == 1:
            entity_at[starts[head]] = mention.entity
        if word in SPEAKER:
            names[mention.entity].update(re.findall(r"\w+", (tokens[head].speaker or "").lower()))
        elif word not in ENGLISH_PRONOUNS | ADDRESSEE:
            names[mention.entity].add(word)
    for naming in namings:
        words = re.findall(r"\w+", naming.name.lower()) + naming.name.lower().split()
        yield naming, not names[entity_at.get(naming.start, "")].isdisjoint(words)


def judged_names(path: str, model: str | None) -> tuple[list[tuple[str, Naming, bool]], int]:
    """Return each name with its text and its verdict, and the number of pronouns in a corpus."""
    if is_conll(path):
        language, judge_names, documents = "en", judge_english, read_chains([path])
        records = [document.record() for document in documents]
        words = (token.text.lower() for document in documents for token in document.tokens)
        count = sum(word in ENGLISH_PRONOUNS | SPEAKER | ADDRESSEE for word in words)
    else:
        language, judge_names, documents = "ja", judge_japanese, read_labelled([path], cached=True)
        records = [{"text": document.text} for document in documents]
        count = sum(len(JAPANESE_PRONOUNS.findall(document.text)) for document in documents)
    rows = [found.to_dict() for found in zarengine.load(model, language=language).pipe(records)]
    judged = []
    for document, row, namings in zip(documents, rows, names_beside(rows, language), strict=True):
        judged += [(row["text"], naming, is_right) for naming, is_right in judge_names(document, namings)]
    return judged, count


def print_names(path: str, model: str | None) -> None:
    """Print how many words get a name, and how many of those are right."""
    judged, count = judged_names(path, model)
    print(f"{path} has {count:,} pronouns.")
    is_speaker = re.compile(rf"(?i:{'|'.join(SPEAKER | ADDRESSEE)})\b").match
    groups = {
        "All names": [is_right for _, _, is_right in judged],
        'Without "I" and "you"': [is_right for text, found, is_right in judged if not is_speaker(text, found.start)],
    }
    for name, verdicts in groups.items():
        share = 100 * sum(verdicts) / max(len(verdicts), 1)
        print(f"  {name}: {sum(verdicts):,} of {len(verdicts):,} are right ({share:.1f}%).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--model")
    given = parser.parse_args()
    for file in given.files:
        (print_curve if ".jsonl" in file else print_names)(file, given.model)

"""Mining as it is usually written, and the paper's noun phrases from gold bunsetsu."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fugashi import Tagger
from rhoknp import Document
from unidic_lite import DICDIR

from zarengine.mine.shard_format import EXCLUDED, MineOptions

_JAPANESE = re.compile("[々ぁ-ヺー-鿿]")
_SENTENCE = re.compile("[^。\n]{1,500}。?")
_DEPENDENT = ("助詞", "助動詞", "接尾辞", "補助記号")

Span = tuple[int, int]


class _Sentence(NamedTuple):
    """Token ids, and each noun phrase's surface with its start and end in them."""

    ids: list[int]
    phrases: list[tuple[str, int, int]]


def plain_miner(texts: Iterable[str], tokenizer: Any, output: Path) -> None:
    """Write PZERO instances as JSON Lines, with fugashi's nodes, a transformers tokenizer and Python loops."""
    tagger = Tagger(f'-r "{DICDIR}/mecabrc" -d "{DICDIR}"')
    separator = tokenizer.sep_token_id
    mask = tokenizer.mask_token_id
    with output.open("w") as file:
        for text in texts:
            window: list[_Sentence] = []
            for sentence in _SENTENCE.findall(text):
                nodes = tagger(sentence)
                spans = [(start, end) for start, end in _noun_phrases(nodes) if _is_wanted(sentence[start:end])]
                ids, ranges = _tokenise(tokenizer, sentence, nodes, spans)
                phrases = [(sentence[start:end], *tokens) for (start, end), tokens in zip(spans, ranges, strict=True)]
                window = [*window, _Sentence([*ids, separator], phrases)][-MineOptions.window :]
                for instance in _instances(window, mask):
                    print(json.dumps(instance), file=file)


def _is_wanted(phrase: str) -> bool:
    return phrase not in EXCLUDED and _JAPANESE.search(phrase) is not None


def _noun_phrases(nodes: list[Any]) -> Iterator[Span]:
    """Group MeCab's words into bunsetsu, and yield the noun phrase of each that has one."""
    bunsetsu: list[list[tuple[int, int, str]]] = []
    end = 0
    before = ""
    for node in nodes:
        start = end + len(node.white_space)
        end = start + len(node.surface)
        part = node.feature.pos1
        continues = part in _DEPENDENT or before == "接頭辞" or (before == "名詞" and part in ("名詞", "動詞"))
        if not bunsetsu or not continues:
            bunsetsu.append([])
        bunsetsu[-1].append((start, end, part))
        before = part
    for words in bunsetsu:
        noun_ends = [end for _, end, part in words if part in ("名詞", "代名詞", "接尾辞")]
        if noun_ends and not any(part == "動詞" for _, _, part in words):
            yield next(start for start, _, part in words if part != "補助記号"), noun_ends[-1]


def _tokenise(tokenizer: Any, sentence: str, nodes: list[Any], spans: list[Span]) -> tuple[list[int], list[Span]]:
    """Return a sentence's ids, and each span's range in them."""
    if tokenizer.is_fast:
        found = tokenizer(sentence, add_special_tokens=False)
        edges = [(found.char_to_token(start), found.char_to_token(end - 1)) for start, end in spans]
        return found["input_ids"], [(first or 0, (last or 0) + 1) for first, last in edges]
    # Such a tokenizer gives no offsets, so its WordPiece is fed our words.
    pieces: list[str] = []
    starts, ends = {}, {}
    offset = 0
    for node in nodes:
        offset += len(node.white_space)
        starts[offset] = len(pieces)
        pieces += tokenizer.subword_tokenizer.tokenize(node.surface)
        offset += len(node.surface)
        ends[offset] = len(pieces)
    return tokenizer.convert_tokens_to_ids(pieces), [(starts[start], ends[end]) for start, end in spans]


def _instances(window: list[_Sentence], mask: int) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the tokens and the targets for each phrase of the last sentence that recurs in the window."""
    tokens: list[int] = []
    phrases = []
    for sentence in window:
        phrases += [(surface, len(tokens) + start, len(tokens) + end) for surface, start, end in sentence.phrases]
        tokens += sentence.ids
    for surface, start, end in phrases[len(phrases) - len(window[-1].phrases) :]:
        others = [last - 1 for other, first, last in phrases if other == surface and first != start]
        if others:
            removed = end - start - 1
            yield [*tokens[:start], mask, *tokens[end:]], [at if at < start else at - removed for at in others]


def gold_phrases(block: str) -> tuple[str, set[Span]]:
    """Return a KNP document's text, and the spans that the paper's rule yields from its bunsetsu."""
    text = ""
    spans = set()
    for sentence in Document.from_knp(block + "\n").sentences:
        for bunsetsu in sentence.phrases:
            words = []
            for morpheme in bunsetsu.morphemes:
                words.append((len(text), len(text) + len(morpheme.text), morpheme.pos, morpheme.subpos))
                text += morpheme.text
            nouns = [end for _, end, part, kind in words if part == "名詞" or kind.startswith(("名詞性", "名詞形態"))]
            if nouns and not any(part == "動詞" or kind == "動詞性接尾辞" for _, _, part, kind in words):
                spans.add((next(start for start, _, part, _ in words if part != "特殊"), nouns[-1]))
        text += "\n"
    return text, {(start, end) for start, end in spans if _is_wanted(text[start:end])}

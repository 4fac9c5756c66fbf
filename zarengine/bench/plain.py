"""Mining as it is usually written, and the paper's noun phrases from gold bunsetsu."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fugashi import Tagger
from rhoknp import Document
from unidic_lite import DICDIR

from zarengine.mine.shard_format import EXCLUDED, MineOptions

JAPANESE = re.compile("[々ぁ-ヺー-鿿]")
_DEPENDENT = ("助詞", "助動詞", "接尾辞", "補助記号")


def _noun_phrases(nodes: list[Any]) -> Iterator[tuple[int, int]]:
    bunsetsu: list[list[tuple[int, int, str]]] = []
    offset, before = 0, ""
    for node in nodes:
        start, part = offset + len(node.white_space), node.feature.pos1
        offset = start + len(node.surface)
        if not bunsetsu or not (
            part in _DEPENDENT or before == "接頭辞" or (before == "名詞" and part in ("名詞", "動詞"))
        ):
            bunsetsu.append([])
        bunsetsu[-1].append((start, offset, before := part))
    for words in bunsetsu:
        nouns = [word for word in words if word[2] in ("名詞", "代名詞", "接尾辞")]
        if nouns and not any(word[2] == "動詞" for word in words):
            yield next(word[0] for word in words if word[2] != "補助記号"), nouns[-1][1]


def _tokenise(
    tokenizer: Any, sentence: str, nodes: list[Any], spans: list[tuple[int, int]]
) -> tuple[list[int], list[tuple[int, int]]]:
    """Return a sentence's ids, and each span's range in them."""
    if tokenizer.is_fast:
        found = tokenizer(sentence, add_special_tokens=False)
        edges = [(found.char_to_token(start), found.char_to_token(end - 1)) for start, end in spans]
        return found["input_ids"], [(first or 0, (last or 0) + 1) for first, last in edges]
    pieces, starts, ends, offset = list[str](), {}, {}, 0
    for node in nodes:  # it gives no offsets, so its WordPiece is fed our words
        starts[offset := offset + len(node.white_space)] = len(pieces)
        pieces += tokenizer.subword_tokenizer.tokenize(node.surface)
        ends[offset := offset + len(node.surface)] = len(pieces)
    return tokenizer.convert_tokens_to_ids(pieces), [(starts[start], ends[end]) for start, end in spans]


def plain_miner(texts: Iterable[str], tokenizer: Any, output: Path) -> None:
    """Write PZERO instances as JSON Lines, with fugashi's nodes, a transformers tokenizer and Python loops."""
    tagger, separator, mask = (
        Tagger(f'-r "{DICDIR}/mecabrc" -d "{DICDIR}"'),
        tokenizer.sep_token_id,
        tokenizer.mask_token_id,
    )
    with output.open("w") as file:
        for text in texts:
            window: list[tuple[list[int], list[tuple[str, int, int]]]] = []
            for sentence in re.findall("[^。\n]{1,500}。?", text):
                found = list(_noun_phrases(nodes := tagger(sentence)))
                found = [(a, b) for a, b in found if sentence[a:b] not in EXCLUDED and JAPANESE.search(sentence[a:b])]
                ids, ranges = _tokenise(tokenizer, sentence, nodes, found)
                own = [(sentence[start:end], *span) for (start, end), span in zip(found, ranges, strict=True)]
                window = [*window, ([*ids, separator], own)][-MineOptions.window :]
                tokens, phrases = list[int](), []
                for ids, spans in window:
                    phrases += [(surface, len(tokens) + start, len(tokens) + end) for surface, start, end in spans]
                    tokens += ids
                for surface, start, end in phrases[len(phrases) - len(own) :]:
                    others = [last - 1 for other, first, last in phrases if other == surface and first != start]
                    if targets := [at if at < start else at - (end - start - 1) for at in others]:
                        print(json.dumps([[*tokens[:start], mask, *tokens[end:]], targets]), file=file)


def gold_phrases(block: str) -> tuple[str, set[tuple[int, int]]]:
    """Return a KNP document's text, and the spans that the paper's rule yields from its bunsetsu."""
    text, spans = "", set()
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
    return text, spans

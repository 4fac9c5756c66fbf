"""From any Hugging Face tokenizer to one that runs without transformers, and its trimming to one language."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from zarengine.models.folder import is_own_model, open_model
from zarengine.schema.errors import ZarError, require_extra
from zarengine.text.subwords import Splitter, Vocabulary

# The special tokens, by their names in a `Vocabulary` and in transformers.
_ROLES = {
    "start": "cls_token",
    "separator": "sep_token",
    "padding": "pad_token",
    "unknown": "unk_token",
    "mask": "mask_token",
}
_KANA_OR_KANJI = re.compile("[\u3001-\u9fff]")


def load_splitter(name: str) -> Splitter:
    """Return the splitter for an encoder's name on the Hugging Face Hub, or its folder, or for one of our models."""
    if is_own_model(name):
        return open_model(name).splitter
    require_extra("train", "A Hugging Face tokenizer")
    from transformers import AutoTokenizer

    try:
        source = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ZarError(f"Cannot load the tokenizer of {name}: {cause} Check the encoder's name or folder.") from error
    ids = {role: getattr(source, f"{token}_id") for role, token in _ROLES.items()}
    missing = [role for role, index in ids.items() if index is None]
    if missing:
        raise ZarError(f"{name} has no {' or '.join(missing)} token. Name an encoder trained as a masked LM.")
    backend = getattr(source, "backend_tokenizer", None)
    if backend is None:
        return Splitter(_word_tokenizer(source, name), Vocabulary(**ids, by_word=True))
    return Splitter(backend, Vocabulary(**ids, by_word=False))


def save_tokenizer(name: str, folder: Path) -> None:
    """Write the tokenizer of an encoder, or of one of our models, as transformers reads it."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    if not is_own_model(name):
        AutoTokenizer.from_pretrained(name).save_pretrained(folder)
        return
    splitter = load_splitter(name)
    tokenizer = splitter.tokenizer
    ids = splitter.vocabulary
    tokens: dict[str, Any] = {token: tokenizer.id_to_token(getattr(ids, role)) for role, token in _ROLES.items()}
    tokenizer.post_processor = processors.BertProcessing(
        (tokens["sep_token"], ids.separator), (tokens["cls_token"], ids.start)
    )
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **tokens).save_pretrained(folder)


def _word_tokenizer(source: Any, name: str) -> Tokenizer:
    """Rebuild the second half of a BertJapaneseTokenizer. Our MeCab is the first half."""
    kind = getattr(source, "subword_tokenizer_type", None)
    if kind == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(source.get_vocab(), unk_token=source.unk_token))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    elif kind == "character":
        tokenizer = Tokenizer(models.WordLevel(source.get_vocab(), unk_token=source.unk_token))
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    else:
        raise ZarError(f"{name} has no tokenizer.json, WordPiece or character vocabulary. Name an encoder that has.")
    lower = [normalizers.Lowercase()] if source.do_lower_case else []
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), *lower])
    tokenizer.add_special_tokens(source.all_special_tokens)
    return tokenizer


def trim(splitter: Splitter, used: Collection[int], needed: Callable[[str], bool]) -> tuple[Splitter, np.ndarray]:
    """Keep the pieces that are `needed`, and those in `used`. Return the new splitter and their old ids.

    Only Unigram and WordPiece vocabularies can lose pieces; others are returned whole.
    """
    spec = json.loads(splitter.tokenizer.to_str())
    model = spec["model"]
    pieces = splitter.tokenizer.get_vocab()
    if model["type"] not in ("Unigram", "WordPiece"):
        return splitter, np.arange(splitter.size)
    wanted = {*used, *(token["id"] for token in spec["added_tokens"])}
    wanted |= {index for piece, index in pieces.items() if needed(piece.removeprefix("##").lstrip("▁"))}
    kept = sorted((index, piece) for piece, index in pieces.items() if index in wanted)
    renumbered = {old: new for new, (old, _) in enumerate(kept)}
    if model["type"] == "Unigram":
        model["vocab"] = [model["vocab"][old] for old in renumbered if old < len(model["vocab"])]
        model["unk_id"] = renumbered[model["unk_id"]]
    else:
        model["vocab"] = {piece: renumbered[old] for old, piece in kept}
    for token in spec["added_tokens"]:
        token["id"] = renumbered[token["id"]]
    spec["post_processor"] = None
    roles: dict[str, Any] = {role: renumbered[getattr(splitter.vocabulary, role)] for role in _ROLES}
    trimmed = Splitter(Tokenizer.from_str(json.dumps(spec)), replace(splitter.vocabulary, **roles))
    return trimmed, np.array(list(renumbered))


def suits_japanese(piece: str) -> bool:
    """Say whether Japanese needs a piece: it is in Shift_JIS, unlike most Chinese, and short if it is alphabetic."""
    if piece.encode("cp932", "ignore").decode("cp932") != piece:
        return False
    is_short = len(piece) <= (2 if piece.isascii() else 1)
    return is_short or _KANA_OR_KANJI.search(piece) is not None

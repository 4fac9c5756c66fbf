"""Writes what each language's rules propose into the texts of results, keeping their markup whole."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple

from zarengine.schema.edits import Naming, Omission
from zarengine.schema.restore_options import RestoreOptions
from zarengine.text.language import word_separator
from zarengine.text.markup import prose_of
from zarengine.text.markup.prose import Prose

Row = Mapping[str, Any]
Proposer = Callable[[Sequence[Row], Sequence[Prose], RestoreOptions], Iterable[Sequence[Omission | Naming]]]
"""Takes a batch of results in one language, with their prose, and gives for each what could be written."""
PROPOSERS = {
    "ja": "zarengine.japanese.restoration.proposing:propose",
    "en": "zarengine.coreference.pronoun_names:propose",
}
"""By language. Text in any other stays as it is."""


class RestoredText(NamedTuple):
    """A text with words written in, and the record of each insertion."""

    text: str | None
    insertions: list[dict[str, Any]]


class _Edit(NamedTuple):
    """Words that take the place of `offset:end` of the original, which is empty unless they replace a pronoun."""

    offset: int
    end: int
    text: str
    case: str | None
    score: float | None
    predicate: int | None


def restore_rows(rows: Sequence[Row], options: RestoreOptions) -> list[RestoredText]:
    """Return the restored text of each row of results."""
    restored = [RestoredText(row["text"], []) for row in rows]
    by_language = defaultdict(list)
    for at, row in enumerate(rows):
        language = "ja" if row["predicates"] else row.get("language")
        if language in PROPOSERS and row["text"] and not row.get("error"):
            by_language[language].append(at)
    for language, members in by_language.items():
        own = [rows[at] for at in members]
        texts = [prose_of(row) for row in own]
        proposals = resolve_name(PROPOSERS[language])(own, texts, options)
        for at, prose, proposed in zip(members, texts, proposals, strict=True):
            restored[at] = _write(prose, list(_edits(proposed, prose, options, word_separator(language))))
    return restored


def _edits(proposed: Iterable[Omission | Naming], prose: Prose, options: RestoreOptions, space: str) -> Iterator[_Edit]:
    """Spell out proposals, and drop those for which the markup has no place."""
    for found in proposed:
        if isinstance(found, Omission):
            offset = prose.before(found.offset)
            written = options.brackets[:1] + found.words + found.particle + options.brackets[1:]
            needed = found.argument.get("needed")
            score = found.argument["score"] if needed is None else needed
            if offset is not None:
                yield _Edit(offset, offset, prose.escape(written), found.case, score, found.predicate)
        elif options.replace and found.replacement and prose.can_replace(found.start, found.replaced_end):
            yield _Edit(found.start, found.replaced_end, prose.escape(found.replacement), None, found.score, None)
        elif found.fits_beside:
            offset = prose.after(found.end)
            # Without brackets, a name would run into its pronoun.
            opening, closing = tuple(options.brackets or RestoreOptions.brackets)
            if space:
                opening, closing = (unicodedata.normalize("NFKC", mark) for mark in (opening, closing))
            if offset is not None:
                yield _Edit(
                    offset, offset, prose.escape(space + opening + found.name + closing), None, found.score, None
                )


def _write(prose: Prose, edits: Sequence[_Edit]) -> RestoredText:
    """Make the edits, less any that would change what the markup means. Only those that touch a mark can."""
    source = prose.source
    restored = _apply(source, edits)
    if not edits or prose.has_same_structure(restored.text or ""):
        return restored
    clear = [edit for edit in edits if not _touches_mark(source, edit)]
    restored = _apply(source, clear)
    return restored if prose.has_same_structure(restored.text or "") else RestoredText(source, [])


def _touches_mark(source: str, edit: _Edit) -> bool:
    neighbours = source[max(edit.offset - 1, 0) : edit.offset] + source[edit.end : edit.end + 1]
    return any(character in "*_~[]()<>!\\`&" for character in neighbours)


def _apply(source: str, edits: Sequence[_Edit]) -> RestoredText:
    pieces = []
    insertions = []
    done = 0
    length = 0
    # At one offset, the name for the word before it comes first, and a replacement of the word after it last.
    for edit in sorted(edits, key=lambda edit: (edit.offset, edit.end, edit.case is not None)):
        if edit.offset < done:
            continue
        start = length + edit.offset - done
        length = start + len(edit.text)
        pieces += [source[done : edit.offset], edit.text]
        done = edit.end
        insertions.append(
            {
                "offset": edit.offset,
                "start": start,
                "end": length,
                "text": edit.text,
                "case": edit.case,
                "score": edit.score,
                "predicate": edit.predicate,
                "replaced": source[edit.offset : edit.end] or None,
            }
        )
    return RestoredText("".join([*pieces, source[done:]]), insertions)

"""Reads coreference corpora: CoNLL-U with CorefUD's `Entity=`, and CoNLL-2012."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from zarengine.corpus.formats.interface import Entry, LineReader
from zarengine.corpus.lines import Line, problem_in
from zarengine.schema.chains import ChainDocument, Mention, Token
from zarengine.schema.speech import NO, UNKNOWN, YES, to_seconds

_BEGINS = re.compile(r"#\s*newdoc\b(?:\s+id\s*=\s*(.*))?|#\s*begin document\s*(.*)")
_BRACKET = re.compile(
    r"\((?P<opened>[^-()|]+)(?:-(?P<kind>[^-()]*)[^()]*)?(?P<alone>\))?|(?<![^-()|])(?P<closed>[^-()|]+)\)"
)
_PART = re.compile(r"\[\d+/\d+\]")
_ABSENT = ("-", "_", "*", "0", "no", "none", "false", "")
_ESCAPED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "/.": ".", "/?": "?"}
_CLITIC = re.compile(r"[,.;:!?%)\]]+|(?i:'s|n't|'re|'ve|'ll|'d|'m)")


@dataclass(frozen=True)
class ProsodyColumns:
    """Where accents and boundaries are: under a key in CoNLL-U's MISC, or in a column with this number, from 1."""

    accent: str = "Accent"
    boundary: str = "Boundary"


class _Fused(NamedTuple):
    """A multiword token of CoNLL-U, such as "don't" for the words "do" and "n't"."""

    last: int = 0
    """The number of its last word."""
    spaced: bool = True
    unspelt: str = ""
    """What its words have not spelt yet."""


class _Builder:
    """One document, as far as it has been read."""

    def __init__(self, name: str, line: int, columns: ProsodyColumns, is_2012: bool) -> None:
        self.name = name
        self.line = line
        self.columns = columns
        self.is_2012 = is_2012
        self.problem: str | None = None
        self.tokens: list[Token] = []
        self.mentions: list[Mention] = []
        """In the order in which they open."""
        self.opened: dict[str, list[int]] = defaultdict(list)
        self.accents: list[str | None] = []
        self.boundaries: list[str | None] = []
        self.sentence = 0
        self._start_sentence()

    def _start_sentence(self) -> None:
        self.first = len(self.tokens)
        self.speaker: str | None = None
        self.fused = _Fused()

    def _end_sentence(self) -> None:
        if len(self.tokens) > self.first:
            if any((token.head or 0) >= len(self.tokens) for token in self.tokens[self.first :]):
                raise ValueError("a head lies outside its sentence")
            self.sentence += 1
            self._start_sentence()

    def add_line(self, number: int, line: str) -> None:
        """Take a line. After the first one that is malformed, the others are passed over."""
        if self.problem:
            return
        try:
            if not line.strip():
                self._end_sentence()
            elif line.startswith("#"):
                key, _, value = line[1:].partition("=")
                if key.strip() == "speaker":
                    self.speaker = value.strip()
            elif self.is_2012:
                self._add_conll2012(line.split())
            else:
                self._add_conllu(line.split("\t"))
        except (ValueError, IndexError) as error:
            self.problem = f"line {number}: {error}"

    def _add_conllu(self, cells: list[str]) -> None:
        if len(cells) != 10:
            raise ValueError(f"it has {len(cells)} columns between tabs, not 10")
        number, form, _, upos, xpos, _, head, relation, _, notes = cells
        misc = {key: value for key, _, value in (item.partition("=") for item in notes.split("|"))}
        spaced = misc.get("SpaceAfter") != "No"
        first = len(self.tokens)
        if "-" in number:
            self.fused = _Fused(int(number.partition("-")[2]), spaced, form)
            return
        if "." not in number:  # which marks an empty node
            if int(number) <= self.fused.last:
                spaced = self._spell(int(number), form)
            token = Token(
                form,
                spaced,
                self.sentence,
                self.speaker,
                tag=upos if xpos == "_" else xpos,
                head=None if head == "_" else self.first + (int(head) or int(number)) - 1,
                relation=relation.partition(":")[0],
                start=_seconds(misc["AlignBegin"]) if "AlignBegin" in misc else None,
                end=_seconds(misc["AlignEnd"]) if "AlignEnd" in misc else None,
            )
            self._add(token, cells, misc)
        if "Entity" in misc:
            self._brackets(misc["Entity"], first)

    def _spell(self, number: int, form: str) -> bool:
        """Take a word of a multiword token, and say whether a space follows it.

        The parts of "zum" are "zu" and "dem", which do not spell it, and so stay apart.
        """
        last, spaced, unspelt = self.fused
        is_spelt = unspelt.startswith(form) and number < last
        self.fused = _Fused(last, spaced, unspelt[len(form) :] if is_spelt else "")
        if number < last:
            return not is_spelt
        if unspelt != form:
            self.tokens[-1] = self.tokens[-1]._replace(spaced=True)
        return spaced

    def _add_conll2012(self, cells: list[str]) -> None:
        if len(cells) < 2:
            raise ValueError("it has only one column")
        form = cells[3 if len(cells) > 4 else -2]
        form = _ESCAPED.get(form, form)
        first = len(self.tokens)
        if first > self.first and _CLITIC.fullmatch(form):
            self.tokens[-1] = self.tokens[-1]._replace(spaced=False)
        tag = cells[4] if len(cells) > 5 else None
        speaker = cells[9] if len(cells) > 10 and cells[9] not in ("-", "_") else None
        self._add(Token(form, form not in "([", self.sentence, speaker, tag), cells, {})
        self._brackets(cells[-1].replace("_", "|"), first)

    def _add(self, token: Token, cells: list[str], misc: dict[str, str]) -> None:
        for labels, place in ((self.accents, self.columns.accent), (self.boundaries, self.columns.boundary)):
            labels.append(cells[int(place) - 1] if place.isdigit() else misc.get(place))
        self.tokens.append(token)

    def _brackets(self, brackets: str, start: int) -> None:
        for found in _BRACKET.finditer(brackets):
            entity = found["opened"] or found["closed"]
            if found["opened"]:
                self.opened[entity].append(len(self.mentions))
                self.mentions.append(Mention(start, -1, entity, found["kind"]))
            if found["alone"] or found["closed"]:
                if not self.opened[entity]:
                    raise ValueError(f"mention {entity} closes but was not opened")
                number = self.opened[entity].pop()
                self.mentions[number] = self.mentions[number]._replace(last=len(self.tokens) - 1)

    def finish(self) -> ChainDocument | str:
        """Return the document, or its problem."""
        try:
            if self.problem:
                raise ValueError(self.problem)
            self._end_sentence()
            for entity, starts in self.opened.items():
                if starts:
                    raise ValueError(f"mention {entity} is never closed")
        except ValueError as cause:
            return f"Not a CoNLL document ({cause}). Give CoNLL-U, or CoNLL-2012 with its #begin document lines."
        labelled = zip(self.tokens, _labels(self.accents), _labels(self.boundaries), strict=True)
        tokens = [token._replace(accent=accent, boundary=boundary) for token, accent, boundary in labelled]
        # Mentions of empty nodes alone are dropped, and so are discontinuous ones.
        kept = [found for found in self.mentions if found.first <= found.last and not _PART.search(found.entity)]
        return ChainDocument(self.name, tokens, kept)


def _seconds(milliseconds: str) -> float | None:
    number = to_seconds(milliseconds)
    return None if number is None else number / 1000


def _labels(values: list[str | None]) -> list[int]:
    """Return a prosodic label per token. A document that has it anywhere is taken to have it wherever it applies."""
    if all(value is None for value in values):
        return [UNKNOWN] * len(values)
    return [NO if (value or "").lower() in _ABSENT else YES for value in values]


def parse_conll(
    lines: Iterable[tuple[int, str]], name: str, columns: ProsodyColumns
) -> Iterator[tuple[int, ChainDocument | str]]:
    """Yield each document's first line number, and the document or its problem. Unnamed ones take the file's `name`."""
    for builder in _builders(lines, name, columns):
        if builder.problem or builder.tokens:
            yield builder.line, builder.finish()


def _builders(lines: Iterable[tuple[int, str]], name: str, columns: ProsodyColumns) -> Iterator[_Builder]:
    """Yield a builder for each document, when it has all its lines."""
    builder = _Builder(name, 1, columns, is_2012=False)
    count = 0
    for number, text in lines:
        line = text.strip("\r\n ")
        begins = _BEGINS.match(line)
        if begins:
            yield builder
            count += 1
            conllu_id, id_2012 = begins.groups()
            builder = _Builder(
                (conllu_id or id_2012 or f"{name}-{count}").strip(), number, columns, id_2012 is not None
            )
        else:
            builder.add_line(number, line)
    yield builder


class ConllReader(LineReader):
    """Reads the documents of a coreference corpus, without their chains."""

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield an entry for each document."""
        for number, document in parse_conll(lines, self.file.stem, ProsodyColumns()):
            if isinstance(document, str):
                yield Entry(number, {}, document)
            else:
                text = "".join(token.text for token in document.tokens)
                yield Entry(number, document.record(), problem_in(text, self.encoding), len(text))

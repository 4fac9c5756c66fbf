"""Reads coreference corpora: CoNLL-U with CorefUD's `Entity=`, and CoNLL-2012."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from zarengine.corpus.formats.interface import Entry, LineReader
from zarengine.corpus.lines import Line, problem_in
from zarengine.schema.chains import ChainDocument, Mention, Token
from zarengine.schema.speech import NO, UNKNOWN, YES

_BEGINS = re.compile(r"#\s*newdoc\b(?:\s+id\s*=\s*(.*))?|#\s*begin document\s*(.*)")
_BRACKET = re.compile(r"\((?P<opened>[^-()|]+)(?:-(?P<kind>[^-()]*)[^()]*)?(?P<alone>\))?|(?P<closed>[^-()|]+)\)")
_PART = re.compile(r"\[\d+/\d+\]")
_ABSENT = ("-", "_", "*", "0", "no", "none", "false", "")
_ESCAPED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "/.": ".", "/?": "?"}
_CLITIC = re.compile(r"[,.;:!?%)\]]+|(?i:'s|n't|'re|'ve|'ll|'d|'m)")


@dataclass(frozen=True)
class ProsodyColumns:
    """Where accents and boundaries are: under a key in CoNLL-U's MISC, or in a column with this number, from 1."""

    accent: str = "Accent"
    boundary: str = "Boundary"


class _Builder:
    """One document, as far as it has been read."""

    def __init__(self, name: str, columns: ProsodyColumns) -> None:
        self.name, self.columns = name, columns
        self.tokens, self.mentions = list[Token](), list[Mention]()  # in the order in which they open
        self.opened: dict[str, list[int]] = defaultdict(list)
        self.sentence, self.first, self.speaker = 0, 0, None
        self.fused: tuple[int, bool, str] = (0, True, "")
        """The last word of a multiword token, whether a space follows that, and how it is written."""
        self.labels: list[list[str | None]] = []

    def end_sentence(self) -> None:
        if len(self.tokens) > self.first:
            if any((token.head or 0) >= len(self.tokens) for token in self.tokens[self.first :]):
                raise ValueError("a head lies outside its sentence")
            self.sentence, self.first, self.speaker, self.fused = (
                self.sentence + 1,
                len(self.tokens),
                None,
                (0, True, ""),
            )

    def add_conllu(self, cells: list[str]) -> None:
        number, form, _, upos, xpos, _, head, relation, _, notes = cells
        misc = {key: value for key, _, value in (item.partition("=") for item in notes.split("|"))}
        spaced, start = misc.get("SpaceAfter") != "No", len(self.tokens)
        if "-" in number:
            self.fused = int(number.partition("-")[2]), spaced, form
            return
        if "." not in number:
            if int(number) <= self.fused[0]:
                # The parts of "zum" are "zu" and "dem", which do not spell it, and so stay apart.
                last, after, written = self.fused
                is_spelt = written.startswith(form) and int(number) < last
                spaced = after if int(number) == last else not is_spelt
                self.fused = last, after, written[len(form) :] if is_spelt else ""
                if int(number) == last and written != form:
                    self.tokens[-1] = self.tokens[-1]._replace(spaced=True)
            parent = None if head == "_" else self.first + (int(head) or int(number)) - 1
            times = [float(misc[key]) / 1000 if key in misc else None for key in ("AlignBegin", "AlignEnd")]
            syntax = (upos if xpos == "_" else xpos, parent, relation.partition(":")[0])
            self._add(Token(form, spaced, self.sentence, self.speaker, *syntax, UNKNOWN, UNKNOWN, *times), cells, misc)  # type: ignore[call-arg]
        self._brackets(misc.get("Entity", ""), start)

    def add_conll2012(self, cells: list[str]) -> None:
        if len(cells) < 2:
            raise ValueError("it has only one column")
        form = cells[3 if len(cells) > 4 else -2]
        form, start = _ESCAPED.get(form, form), len(self.tokens)
        if start > self.first and _CLITIC.fullmatch(form):
            self.tokens[-1] = self.tokens[-1]._replace(spaced=False)
        speaker = cells[9] if len(cells) > 10 and cells[9] not in ("-", "_") else None
        self._add(Token(form, form not in "([", self.sentence, speaker, cells[4] if cells[5:] else None), cells, {})
        self._brackets(cells[-1].replace("_", "|"), start)

    def _add(self, token: Token, cells: list[str], misc: dict[str, str]) -> None:
        places = (self.columns.accent, self.columns.boundary)
        self.labels.append([cells[int(place) - 1] if place.isdigit() else misc.get(place) for place in places])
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

    def finish(self) -> ChainDocument:
        self.end_sentence()
        if unclosed := [entity for entity, starts in self.opened.items() if starts]:
            raise ValueError(f"mention {unclosed[0]} is never closed")
        # A document that has a label anywhere is taken to have it wherever it applies.
        accents, boundaries = (
            [NO if (value or "").lower() in _ABSENT else YES for value in values]
            if any(value is not None for value in values)
            else [UNKNOWN] * len(values)
            for values in zip(*self.labels, strict=True)
        )
        pairs = zip(self.tokens, accents, boundaries, strict=True)
        tokens = [token._replace(accent=accent, boundary=boundary) for token, accent, boundary in pairs]
        # Mentions of empty nodes alone are dropped, and so are discontinuous ones.
        return ChainDocument(
            self.name, tokens, [m for m in self.mentions if m.first <= m.last and not _PART.search(m.entity)]
        )


def parse_conll(
    lines: Iterable[tuple[int, str]], name: str, columns: ProsodyColumns
) -> Iterator[tuple[int, ChainDocument | str]]:
    """Yield each document's first line number, and the document or its problem. Unnamed ones take the file's `name`."""
    first, builder, problem, is_2012, count = 1, _Builder(name, columns), None, False, 0
    for number, raw in chain(lines, [(0, "# newdoc")]):
        line = raw.strip("\r\n ")
        try:
            if begins := _BEGINS.match(line):
                ended, at, cause, count = builder, first, problem, count + 1
                is_2012, problem, first = begins[2] is not None, None, number
                builder = _Builder((begins[1] or begins[2] or f"{name}-{count}").strip(), columns)
                if cause or ended.tokens:
                    yield at, cause or _finished(ended)
            elif problem:
                continue
            elif not line.strip():
                builder.end_sentence()
            elif line.startswith("#"):
                key, _, value = line[1:].partition("=")
                if key.strip() == "speaker":
                    builder.speaker = value.strip()  # type: ignore[assignment]
            elif is_2012:
                builder.add_conll2012(line.split())
            elif len(cells := line.split("\t")) == 10:
                builder.add_conllu(cells)
            else:
                raise ValueError(f"it has {len(cells)} columns between tabs, not 10")
        except (ValueError, IndexError) as error:
            problem = _problem(f"line {number}: {error}")


def _finished(builder: _Builder) -> ChainDocument | str:
    try:
        return builder.finish()
    except ValueError as error:
        return _problem(str(error))


def _problem(cause: str) -> str:
    return f"Not a CoNLL document ({cause}). Give CoNLL-U, or CoNLL-2012 with its #begin document lines."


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

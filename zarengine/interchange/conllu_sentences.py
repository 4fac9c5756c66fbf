"""The sentences and tokens that a CoNLL-U file gets: those of a CoNLL-U input, MeCab's, or words between spaces."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

from zarengine.corpus.files import InputFile
from zarengine.corpus.formats import CONLL_ENDINGS
from zarengine.corpus.lines import read_lines
from zarengine.interchange.analysed_rows import Analysed, Row, convert_pos, one_line

_WORD = re.compile(r"(?i)\w+(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b|\w+|\S")
NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")
_OLD_DECLARATION = re.compile(r"#\s*global\.Entity\b")
_OLD_COREFERENCE = ("Entity=", "Bridge=", "SplitAnte=", "Split=")
_COLUMNS = 10
_UNIVERSAL_POS = {
    "名詞": "NOUN",
    "名詞-固有名詞": "PROPN",
    "名詞-数詞": "NUM",
    "名詞-助動詞語幹": "AUX",
    "代名詞": "PRON",
    "動詞": "VERB",
    "形容詞": "ADJ",
    "形状詞": "ADJ",
    "形状詞-助動詞語幹": "AUX",
    "助動詞": "AUX",
    "副詞": "ADV",
    "助詞": "ADP",
    "助詞-接続助詞": "SCONJ",
    "助詞-準体助詞": "SCONJ",
    "助詞-終助詞": "PART",
    "接続詞": "CCONJ",
    "連体詞": "DET",
    "感動詞": "INTJ",
    "接頭辞": "NOUN",
    "接尾辞": "PART",
    "接尾辞-名詞的": "NOUN",
    "補助記号": "PUNCT",
    "補助記号-一般": "SYM",
    "": "SYM",
}
"""The nearest universal part of speech to each of UniDic's."""


@dataclass(eq=False)
class Node:
    """A line of CoNLL-U: a word, a range of words that are written as one, or an empty node."""

    id: str
    form: str
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    feats: str = "_"
    head: str = "_"
    deprel: str = "_"
    deps: str = "_"
    misc: list[str] = field(default_factory=list)
    start: int = 0
    """With `end`, where a word is in the result's text."""
    end: int = 0

    @property
    def is_word(self) -> bool:
        """Whether it is neither a range nor an empty node."""
        return self.id.isdecimal()

    def line(self) -> str:
        """Return its ten columns."""
        columns = (self.id, self.form, self.lemma, self.upos, self.xpos, self.feats, self.head, self.deprel, self.deps)
        return "\t".join([*columns, "|".join(self.misc) or "_"])


@dataclass
class Sentence:
    """A sentence's comment lines and its nodes."""

    comments: list[str] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)


class GivenSentences:
    """The documents of a job's CoNLL-U inputs, read again so that the output can keep their tokens and columns."""

    def __init__(self, inputs: Sequence[InputFile]) -> None:
        files = [file for file in inputs if file.suffix in CONLL_ENDINGS and file.store is not None]
        self._unread = chain.from_iterable(map(_read_documents, files))
        self._waiting: dict[str, deque[list[Sentence]]] = defaultdict(deque)

    def take(self, text: str) -> list[Sentence] | None:
        """Return the next document that spells a text, less its coreference, with its words' offsets in that text."""
        letters = _without_spaces(text)
        while letters not in self._waiting:
            document = next(self._unread, None)
            if document is None:
                return None
            self._waiting[_without_spaces("".join(word.form for word in words_of(document)))].append(document)
        sentences = self._waiting[letters].popleft()
        if not self._waiting[letters]:
            del self._waiting[letters]
        offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
        offsets.append(len(text))
        done = 0
        for word in words_of(sentences):
            length = len(_without_spaces(word.form))
            word.start = offsets[done]
            word.end = offsets[done + length - 1] + 1 if length else word.start
            done += length
        return sentences


def words_of(sentences: Iterable[Sentence]) -> list[Node]:
    """Return the words of some sentences, in order."""
    return [node for sentence in sentences for node in sentence.nodes if node.is_word]


def own_sentences(document: Analysed, name: str) -> list[Sentence]:
    """Return sentences for a result that came from no CoNLL-U, with speakers, times and prosody where it has them."""
    row = document.row
    words = _japanese_words(document) if document.sentences else _spaced_words(row)
    starts = [word.start for word in words]
    opening = {bisect_left(starts, sentence["start"]): sentence for sentence in row["sentences"]}
    # A mention may not run over a sentence's end, so such sentences are joined.
    for cluster in row["clusters"]:
        for mention in cluster["mentions"]:
            for inside in range(bisect_left(starts, mention["start"]) + 1, bisect_left(starts, mention["end"])):
                opening.pop(inside, None)
    _add_speech(words, row["words"])
    sentences = []
    for number, (low, high) in enumerate(pairwise(sorted({0, len(words), *opening})), 1):
        comments = [f"# newdoc id = {one_line(row['id'])}"] if number == 1 else []
        comments.append(f"# sent_id = {name}-{number}")
        if opening.get(low, {}).get("speaker"):
            comments.append(f"# speaker = {one_line(opening[low]['speaker'])}")
        comments.append(f"# text = {_number_and_join(words[low:high], row['text'])}")
        sentences.append(Sentence(comments, words[low:high]))
    return sentences


def _japanese_words(document: Analysed) -> list[Node]:
    words = []
    for start, end, pos, base_form, _reading in chain.from_iterable(document.sentences):
        form = _without_spaces(document.row["text"][start:end])
        words.append(Node("", form, base_form or form, convert_pos(pos, _UNIVERSAL_POS), pos, start=start, end=end))
    return words


def _spaced_words(row: Row) -> list[Node]:
    """Cut a text at spaces and punctuation, before clitics, and at the edges of its spoken words and mentions."""
    text = row["text"]
    spans = [*row["sentences"], *(mention for cluster in row["clusters"] for mention in cluster["mentions"])]
    cuts = {0, len(text), *(word["offset"] for word in row["words"])}
    cuts.update(span[side] for span in spans for side in ("start", "end"))
    found = (word for start, end in pairwise(sorted(cuts)) for word in _WORD.finditer(text, start, end))
    return [Node("", word.group(), start=word.start(), end=word.end()) for word in found]


def _number_and_join(words: Sequence[Node], text: str) -> str:
    """Number a sentence's words, note where no space follows one, and return the text that they then spell."""
    pieces = []
    for number, word in enumerate(words, 1):
        word.id = str(number)
        is_spaced = number == len(words) or any(map(str.isspace, text[word.end : words[number].start]))
        if not is_spaced:
            word.misc.append("SpaceAfter=No")
        pieces.append(f"{word.form} " if is_spaced else word.form)
    return "".join(pieces).rstrip()


def _add_speech(words: Sequence[Node], spoken: Sequence[Row]) -> None:
    """Give each word the times and the prosodic labels of the spoken word that it is in."""
    offsets = [unit["offset"] for unit in spoken]
    for word in words:
        place = bisect_right(offsets, word.start) - 1
        if place < 0:
            continue
        for key, name in (("AlignBegin", "start"), ("AlignEnd", "end")):
            if spoken[place][name] is not None:
                word.misc.append(f"{key}={round(1000 * spoken[place][name])}")
        for label in ("accent", "boundary", "nuclear"):
            if spoken[place][label] is not None:
                word.misc.append(f"{label.capitalize()}={'Yes' if spoken[place][label] else 'No'}")


def _read_documents(file: InputFile) -> Iterator[list[Sentence]]:
    """Yield a file's documents, without their coreference. A line that is not CoNLL-U is passed over."""
    sentences: list[Sentence] = []
    sentence = Sentence()
    with file.raw() as raw:
        lines = (line.text.strip("\r\n ") for line in read_lines(file.decompress(raw), "utf-8"))
        for line in chain(lines, [""]):
            columns = line.split("\t")
            if NEW_DOCUMENT.match(line) and sentences:
                yield sentences
                sentences = []
            if NEW_DOCUMENT.match(line) and any(map(NEW_DOCUMENT.match, sentence.comments)):
                sentence = Sentence()  # the document before had no word
            if line.startswith("#") and not _OLD_DECLARATION.match(line):
                sentence.comments.append(line)
            elif len(columns) == _COLUMNS:
                misc = [
                    note for note in columns.pop().split("|") if note != "_" and not note.startswith(_OLD_COREFERENCE)
                ]
                sentence.nodes.append(Node(*columns, misc=misc))  # type: ignore[misc,arg-type]
            elif not line.strip() and sentence.nodes:
                sentences.append(sentence)
                sentence = Sentence()
    if sentences:
        yield sentences


def _without_spaces(text: str) -> str:
    return "".join(text.split())
